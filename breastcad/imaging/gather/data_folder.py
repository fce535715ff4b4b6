"""The user's own copy of the public data sets, for examples and similar cases."""

import functools
import os
from pathlib import Path


@functools.cache
def images_under(folder: Path | None) -> dict[str, Path]:
    """Images by stem, as the publishers ship PNG and some copies JPEG."""
    images: dict[str, Path] = {}
    if not folder:
        return images
    for parent, subfolders, files in os.walk(folder, followlinks=True):
        # CDD-CESM's masks bear the same names as its images.
        subfolders[:] = sorted(set(subfolders) - {"recombined_masks", "low_energy_masks"})
        for path in (Path(parent, name) for name in files):
            if path.suffix.lower() in (".png", ".jpg", ".jpeg"):
                images.setdefault(path.stem.strip(), path)
    return images

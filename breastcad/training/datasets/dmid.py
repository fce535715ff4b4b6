"""DMID's ordinary digital mammograms, found anywhere under a folder. Only the guard uses them."""

import re
from pathlib import Path

from breastcad.imaging.kinds import Kind
from breastcad.training.datasets.sample import IMAGE_SUFFIXES, Sample, files_under

DMID = "DMID"
UNLABELLED = "unlabelled"
_BLOCK = 34  # no patient is named, but one woman's views have neighbouring numbers


def load_dmid(folder: Path) -> list[Sample]:
    """Empty where the set is absent."""
    return [
        Sample(
            DMID,
            path.stem,
            path,
            Kind.LOW_ENERGY,
            UNLABELLED,
            f"{DMID}/{int(path.stem[3:]) // _BLOCK}",
        )
        for path in files_under(folder)
        if re.fullmatch(r"IMG\d{3}", path.stem)
        and path.suffix.lower() in IMAGE_SUFFIXES
        and "images" in path.parent.name.lower()
    ]

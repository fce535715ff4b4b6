"""Read one lesion or one breast."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from breastcad.api.arguments import Images, listed
from breastcad.errors import ModelError
from breastcad.imaging.gather.in_memory import GivenImage, source_of
from breastcad.imaging.kinds import Modality
from breastcad.imaging.load import PathLike
from breastcad.imaging.scan import Labels, View
from breastcad.models.bundles.catalogue import chosen
from breastcad.reading.pipeline import Boxes, read_together
from breastcad.reading.result.reading import Reading
from breastcad.settings import Settings


def read_ultrasound(
    *paths: GivenImage, frame: int | None = None, box: Boxes = None, model: PathLike | None = None
) -> Reading:
    """Read one lesion from the ultrasound images that show it.

    Args:
        *paths: One or more images or clips. Each is a path, a NumPy array, a PIL image, a pydicom
            data set, a file object or bytes.
        frame: The frame to read from a clip, counting from 1. The default is the one that shows a
            lesion most clearly.
        box: `(x0, y0, x1, y1)` round a lesion, in the upright original's pixels. That place is
            outlined and judged, whatever the model finds. With several images, give a list with a
            box or None for each.
        model: A name that `breastcad models` lists, or a bundle's folder. The default is our best.

    Returns:
        The reading. If any file can't be read, its `status` is "refused" and its `message` says
        why.

    Raises:
        BreastCADError: A model, the site calibration or a setting is missing or unfit.
    """
    given = [(image, Labels(Modality.ULTRASOUND)) for image in listed(paths)]
    return _read(given, Modality.ULTRASOUND, frame, box, model)


def read_cesm(
    cc: Images = None, mlo: Images = None, *, box: Boxes = None, model: PathLike | None = None
) -> Reading:
    """Read one breast from its contrast-enhanced mammograms.

    Args:
        cc: The craniocaudal view: one image, or a list with its low-energy and recombined images.
        mlo: The mediolateral oblique view, likewise. Either view may be left out.
        box: As for `read_ultrasound`, with the CC files first. That place is outlined and ranked.
        model: As for `read_ultrasound`.

    Returns:
        The reading. If any file can't be read, its `status` is "refused" and its `message` says
        why.

    Raises:
        BreastCADError: A model, the site calibration or a setting is missing or unfit.
    """
    views = ((View.CC, listed(cc)), (View.MLO, listed(mlo)))
    given = [(image, Labels(Modality.CESM, view=view)) for view, own in views for image in own]
    return _read(given, Modality.CESM, None, box, model)


def _read(
    given: Sequence[tuple[GivenImage, Labels]],
    modality: Modality,
    frame: int | None,
    box: Boxes,
    model: PathLike | None,
) -> Reading:
    settings = Settings.from_environment()
    if model and modality not in chosen(Settings(weights=settings.weights).with_models(model)):
        raise ModelError(f"The model {model} does not read {modality.traits.heading} images.")
    with tempfile.TemporaryDirectory(prefix="breastcad-") as folder:
        sources = [
            replace(source_of(image, number, Path(folder)), given=labels, frame=frame)
            for number, (image, labels) in enumerate(given, 1)
        ]
        return read_together(sources, modality, settings.with_models(model), box)

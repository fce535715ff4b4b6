"""Images to try the calls on."""

from pathlib import Path

from breastcad.cases.examples import phantoms
from breastcad.imaging.kinds import Modality
from breastcad.imaging.load import PathLike


def save_phantoms(folder: PathLike) -> list[Path]:
    """Draw the app's phantoms, to try the calls on where there is no real image.

    Args:
        folder: Where to write the PNG files. It is made if it is not there.

    Returns:
        Their paths: two ultrasound images, and both kinds and views of two breasts.
    """
    examples = (each for modality in Modality for each in phantoms(modality, Path(folder)))
    return list(dict.fromkeys(path for example in examples for path in example.paths))

"""Scans that are not of a breast, for the guard: each set is a folder of images."""

from pathlib import Path

from breastcad.imaging.kinds import Kind
from breastcad.training.datasets.sample import IMAGE_SUFFIXES, DataError, Sample, files_under

FETAL, CAROTID, CHEST = "HC18", "Carotid", "Chest X-ray"
NOT_A_BREAST = "not a breast"
# Each set's folder, and the kind of breast image that it is most like.
_SETS = {
    FETAL: ("fetal-ultrasound", Kind.ULTRASOUND),
    CAROTID: ("carotid-ultrasound", Kind.ULTRASOUND),
    CHEST: ("chest-xray", Kind.LOW_ENERGY),
}
_CAROTID_RUN = 5


def load_other_organs(folder: Path) -> list[Sample]:
    images = [path for path in files_under(folder) if path.suffix.lower() in IMAGE_SUFFIXES]
    samples = []
    for source, (subfolder, kind) in _SETS.items():
        paths = [path for path in images if subfolder in path.relative_to(folder).parts]
        if not paths:
            raise DataError(f"The guard needs the {source} images, in {subfolder}/ under {folder}.")
        samples += [
            Sample(source, path.stem, path, kind, NOT_A_BREAST, _group(source, path, place))
            for place, path in enumerate(paths)
        ]
    return samples


def _group(source: str, path: Path, place: int) -> str:
    if source == CAROTID:  # no volunteer is named, but neighbouring files show the same neck
        return f"{source}/{place // _CAROTID_RUN}"
    return f"{source}/{path.stem.split('_')[0]}"  # HC18's 10_HC and 10_2HC are one examination

"""Any other ultrasound set, such as BUSI_WHU: a folder for each class, or a manifest."""

from pathlib import Path

from breastcad.batch.manifest import read_manifest
from breastcad.imaging.kinds import Kind
from breastcad.training.datasets.sample import IMAGE_SUFFIXES, DataError, Sample, files_under


def load_own(path: Path) -> list[Sample]:
    return _from_manifest(path) if path.is_file() else _from_folders(path)


def _from_folders(folder: Path) -> list[Sample]:
    print("Class folders name no patients, so each image is its own group; a manifest can.")
    return [
        Sample(
            folder.name, name.as_posix(), path, Kind.ULTRASOUND, name.parts[0].lower(), str(name)
        )
        for path in files_under(folder)
        if len((name := path.relative_to(folder)).parts) > 1
        and path.suffix.lower() in IMAGE_SUFFIXES
        and "mask" not in name.as_posix().lower()
    ]


def _from_manifest(path: Path) -> list[Sample]:
    samples = []
    for case in read_manifest(path):
        if case.problem:
            raise DataError(f"{path.name}: {case.problem}")
        for source in case.sources:
            cells = case.facts[source.name]
            if not cells["label"]:
                raise DataError(f"{path.name}: {source.name} has no label.")
            group = source.given.patient or str(case.name)
            samples.append(
                Sample(
                    path.stem,
                    source.name,
                    source.path,
                    Kind.ULTRASOUND,
                    cells["label"],
                    group,
                    facts=cells,
                )
            )
    return samples

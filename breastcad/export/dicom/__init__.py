"""An Examination as DICOM objects in its study: a report, overlays and presentation states.

Results are UTF-8, whatever the source's character set. The patient's name and ID, the accession
number and the UIDs are copied as they are. Other malformed values are mended, or left empty. A
source with no study UID gets one that is made from its pixels.
"""

import io
import logging
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from pydicom import Dataset

from breastcad import __version__, disk
from breastcad.errors import BreastCADError, MissingExtraError
from breastcad.export.signing import as_text, versions_of
from breastcad.imaging.scan import Scan
from breastcad.preprocessing.reload import reloaded
from breastcad.reading.examination.examination import Examination
from breastcad.reading.result.reading import Picture, Reading
from breastcad.reading.result.renaming import common_name

try:
    from breastcad.export.dicom.capture import capture
    from breastcad.export.dicom.not_read import not_read
    from breastcad.export.dicom.presentation import presentation_state
    from breastcad.export.dicom.report import report
    from breastcad.export.dicom.source import SourceHeader, SourceImage, patient_of, restore_classes
    from breastcad.export.dicom.uids import Uids
except ModuleNotFoundError as error:
    raise MissingExtraError(error.name, "pacs") from error

_Maker = Callable[[Uids], Dataset]

# highdicom quotes the patient's name when it warns that the name looks odd, and logs UIDs.
warnings.filterwarnings("ignore", module=r"highdicom(\.|$)")
logging.getLogger("highdicom").propagate = False
logging.getLogger("highdicom").addHandler(logging.NullHandler())


def write_dicom(
    examination: Examination, folder: Path, pictures: Mapping[str, Picture] | None = None
) -> list[Path]:
    """Writes every object that can be made, and only then raises for any that could not.

    `pictures`, by file, are for an examination whose readings have none.
    """
    failures: list[str] = []
    results, paths = dicom_results(examination, failures.append, pictures), []
    # The headers were read just now, and the pixels perhaps long ago.
    if not all(_is_unchanged(each.scan) for each in _pictures(examination, pictures).values()):
        raise BreastCADError(
            f"{_name(examination)}: a file has changed since it was read. Read it again."
        )
    for result in results:
        paths.append(folder / f"{result.Modality}.{result.SOPInstanceUID}.dcm")
        with disk.writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            with disk.replacing(paths[-1]) as path:
                path.write_bytes(encoded(result))
    if failures:
        raise BreastCADError(f"{_name(examination)}: {' '.join(failures)}")
    return paths


def encoded(result: Dataset) -> bytes:
    stream = io.BytesIO()
    result.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def dicom_results(
    examination: Examination,
    failed: Callable[[str], None] | None = None,
    pictures: Mapping[str, Picture] | None = None,
) -> list[Dataset]:
    """One report, and each DICOM image's overlay and presentation state.

    The same result always has the same UIDs, so a PACS keeps one copy. The images' files must be as
    they were when they were read; `write_dicom` checks that. Given `failed`, an object that can't
    be made is told to it, and the others are still made.
    """
    name = _name(examination)
    shown = _pictures(examination, pictures)
    if not shown:
        raise BreastCADError(f"{name}: DICOM results need DICOM input, to join its study.")
    sources = {file: SourceImage(picture) for file, picture in shown.items()}
    stated = zip(*(patient_of(source.stored) for source in sources.values()), strict=True)
    if examination.facts.conflict or any(len(set(values) - {""}) > 1 for values in stated):
        raise BreastCADError(f"{name}: its images' headers name different patients.")

    def made(makers: Mapping[str, _Maker], own: list[SourceImage], model: str) -> list[Dataset]:
        results, uids = [], Uids()
        for what, make in makers.items():
            try:
                results.append(_finished(make(uids), own, model))
            except MemoryError:
                raise  # passing, and better tried again than sent in part
            except Exception as error:  # highdicom and pydicom raise many types on an odd header
                message = f"The DICOM {what} could not be made from this header."
                if failed is None:
                    raise BreastCADError(f"{name}: {message}") from error
                failed(message)
        uids.settle(results, [source.origin for source in own])
        return results

    read = [result for result in examination.results if result.images]
    whole = {"report": partial(report, examination, sources, as_text(versions_of(examination)))}
    results = made(whole, list(sources.values()), read[0].model)
    for reading in read:  # each has UIDs of its own, which a later image does not change
        own = [sources[image.file] for image in reading.images if image.file in sources]
        results += made(_overlays(reading, own), own, reading.model)
    return results


def _overlays(reading: Reading, sources: Sequence[SourceImage]) -> dict[str, _Maker]:
    makers: dict[str, _Maker] = {}
    for number, source in enumerate(sources, 1):
        makers[f"overlay of image {number}"] = partial(capture, reading, source, number)
    for number, source in enumerate(sources, 1):
        # A model that only marks does so on every image, so its marks are no findings.
        if not reading.only_marks and reading.numbered_marks(source.picture.scan.name):
            make = partial(presentation_state, reading, source, number)
            makers[f"presentation state of image {number}"] = make
    return makers


def _pictures(examination: Examination, given: Mapping[str, Picture] | None) -> dict[str, Picture]:
    own = given or {p.scan.name: p for reading in examination.readings for p in reading.pictures}
    return {file: picture for file, picture in own.items() if picture.scan.is_dicom}


def _name(examination: Examination) -> str:
    return common_name([reading.case for reading in examination.readings])


def not_read_report(sources: list[SourceHeader], cause: str) -> Dataset:
    """For images of one patient and study. The cause must name no file."""
    uids = Uids()
    result = _finished(not_read(sources, cause, uids), sources, None)
    uids.settle([result])
    return result


def _is_unchanged(scan: Scan) -> bool:
    now = reloaded(scan.path, scan.name, scan.frame, scan.restored)
    same = (now.tags, now.turn, now.spacing) == (scan.tags, scan.turn, scan.spacing)
    return same and np.array_equal(now.shown, scan.shown)


def _finished(result: Dataset, sources: Sequence[SourceHeader], model: str | None) -> Dataset:
    result.SpecificCharacterSet = "ISO_IR 192"
    result.ManufacturerModelName, result.SoftwareVersions = model, __version__
    if result.get("PatientIdentityRemoved") == "YES":  # then a method must be stated
        method = sources[0].header.get("DeidentificationMethod")
        result.DeidentificationMethod = method or "As in the source image"
    restore_classes(result, sources)
    encoded(result)  # a value that can't be written fails here, and costs only this object
    return result

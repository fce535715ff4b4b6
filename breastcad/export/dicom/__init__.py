"""A Reading as DICOM objects in its source's study: a report, overlays and presentation states."""

import io
import logging
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from pydicom import Dataset

from breastcad import __version__, disk
from breastcad.errors import BreastCADError, MissingExtraError
from breastcad.export.text import report_text
from breastcad.imaging.load import load_scan
from breastcad.imaging.restore import restored
from breastcad.imaging.scan import Scan
from breastcad.reading.result.headline import CONSPICUOUS
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.renaming import with_file_names

try:
    from breastcad.export.dicom.capture import capture
    from breastcad.export.dicom.not_read import not_read
    from breastcad.export.dicom.presentation import presentation_state
    from breastcad.export.dicom.report import report
    from breastcad.export.dicom.source import SourceHeader, SourceImage, patient_of, restore_classes
    from breastcad.export.dicom.uids import Uids
except ModuleNotFoundError as error:
    raise MissingExtraError(error.name, "pacs") from error

# highdicom quotes the patient's name when it warns that the name looks odd, and logs UIDs.
warnings.filterwarnings("ignore", module=r"highdicom(\.|$)")
logging.getLogger("highdicom").propagate = False
logging.getLogger("highdicom").addHandler(logging.NullHandler())


def has_dicom(reading: Reading) -> bool:
    return bool(reading.pictures) and all(picture.scan.is_dicom for picture in reading.pictures)


def write_dicom(reading: Reading, folder: Path) -> list[Path]:
    """Writes every object that can be made, and only then raises for any that could not."""
    failures: list[str] = []
    results, paths = dicom_results(reading, failures.append), []
    # The headers were read just now, and the pixels perhaps long ago.
    if not all(_is_unchanged(picture.scan) for picture in reading.pictures):
        raise BreastCADError(
            f"{reading.case}: a file has changed since it was read. Read it again."
        )
    for result in results:
        paths.append(folder / f"{result.Modality}.{result.SOPInstanceUID}.dcm")
        with disk.writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            with disk.replacing(paths[-1]) as path:
                path.write_bytes(encoded(result))
    if failures:
        raise BreastCADError(f"{reading.case}: {' '.join(failures)}")
    return paths


def encoded(result: Dataset) -> bytes:
    result.save_as(stream := io.BytesIO(), enforce_file_format=True)
    return stream.getvalue()


def dicom_results(reading: Reading, failed: Callable[[str], None] | None = None) -> list[Dataset]:
    """The same reading of the same images always has the same UIDs, so a PACS keeps one copy.

    The images' files must be as they were when they were read; `write_dicom` checks that.
    Given `failed`, an object that can't be made is told to it, and the others are still made.
    """
    if not has_dicom(reading):
        raise BreastCADError(f"{reading.case}: DICOM results need DICOM input, to join its study.")
    sources = [SourceImage(picture) for picture in reading.pictures]
    stated = zip(*(patient_of(source.stored) for source in sources), strict=True)
    if any(len(set(values) - {""}) > 1 for values in stated):
        raise BreastCADError(f"{reading.case}: its images' headers name different patients.")
    uids = Uids()
    makers = {"report": partial(report, reading, sources, _text(reading), uids)}
    for number, source in enumerate(sources, 1):
        makers[f"overlay of image {number}"] = partial(capture, reading, source, number, uids)
    for number, source in enumerate(sources, 1):
        # See `report` on low-energy marks.
        if reading.probabilities and reading.numbered_marks(source.picture.scan.name):
            makers[f"presentation state of image {number}"] = partial(
                presentation_state, reading, source, number, uids
            )
    results = []
    for what, make in makers.items():
        try:
            results.append(_finished(make(), sources, reading.model))
        except MemoryError:
            raise  # passing, and better tried again than sent in part
        except Exception as error:  # highdicom and pydicom raise many types on an odd header
            message = f"The DICOM {what} could not be made from this header."
            if failed is None:
                raise BreastCADError(f"{reading.case}: {message}") from error
            failed(message)
    uids.settle(results, [source.origin for source in sources])
    return results


def not_read_report(sources: list[SourceHeader], cause: str) -> Dataset:
    """For images of one patient and study. The cause must name no file."""
    uids = Uids()
    result = _finished(not_read(sources, cause, uids), sources, None)
    uids.settle([result])
    return result


def _is_unchanged(scan: Scan) -> bool:
    now = restored(load_scan(scan.path, scan.name, scan.frame), scan.restored)
    same = (now.tags, now.turn, now.spacing) == (scan.tags, scan.turn, scan.spacing)
    return same and np.array_equal(now.shown, scan.shown)


def _text(reading: Reading) -> str:
    """File names mean nothing in a PACS, and would make one image give two different results."""
    numbered = {image.file: f"image {number}" for number, image in enumerate(reading.images, 1)}
    lines = report_text(with_file_names(reading, numbered)).splitlines()[1:]
    if reading.probabilities is None:
        lines = [line for line in lines if CONSPICUOUS not in line]
    return "\n".join(lines)


def _finished(result: Dataset, sources: Sequence[SourceHeader], model: str | None) -> Dataset:
    result.SpecificCharacterSet = "ISO_IR 192"
    result.ManufacturerModelName, result.SoftwareVersions = model, __version__
    if result.get("PatientIdentityRemoved") == "YES":  # then a method must be stated
        method = sources[0].header.get("DeidentificationMethod")
        result.DeidentificationMethod = method or "As in the source image"
    restore_classes(result, sources)
    encoded(result)  # a value that can't be written fails here, and costs only this object
    return result

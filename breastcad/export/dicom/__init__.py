"""A Reading as DICOM objects in its source's study: a report, overlays and presentation states."""

import io
import logging
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pydicom import Dataset

from breastcad import __version__, disk
from breastcad.errors import BreastCADError, MissingExtraError
from breastcad.export.text import report_text
from breastcad.reading.headline import CONSPICUOUS
from breastcad.reading.renaming import with_file_names
from breastcad.reading.result import Reading

try:
    from breastcad.export.dicom.capture import capture
    from breastcad.export.dicom.presentation import presentation_state
    from breastcad.export.dicom.report import report
    from breastcad.export.dicom.source import SourceImage, Uids
except ModuleNotFoundError as error:
    raise MissingExtraError(error.name, "pacs") from error

# highdicom quotes the patient's name when it warns that the name looks odd, and logs UIDs.
warnings.filterwarnings("ignore", module=r"highdicom(\.|$)")
logging.getLogger("highdicom").propagate = False
logging.getLogger("highdicom").addHandler(logging.NullHandler())

_LAYOUT = "2"  # part of every UID, since objects that differ may never share one


def has_dicom(reading: Reading) -> bool:
    return bool(reading.pictures) and all(picture.scan.is_dicom for picture in reading.pictures)


def write_dicom(reading: Reading, folder: Path) -> list[Path]:
    """Writes every object that can be made, and only then raises for any that could not."""
    failures: list[str] = []
    paths = []
    for result in dicom_results(reading, failures.append):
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

    Given `failed`, an object that can't be made is told to it, and the others are still made.
    """
    if not has_dicom(reading):
        raise BreastCADError(f"{reading.case}: DICOM results need DICOM input, to join its study.")
    sources = [SourceImage(picture) for picture in reading.pictures]
    text = _text(reading)
    uids = Uids((*sorted(source.header.SOPInstanceUID for source in sources), text, _LAYOUT))
    makers = {"report": partial(report, reading, sources, text, uids)}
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
            results.append(_finished(make(), reading, sources))
        except MemoryError:
            raise  # passing, and better tried again than sent in part
        except Exception as error:  # highdicom and pydicom raise many types on an odd header
            message = f"The DICOM {what} could not be made from this header."
            if failed is None:
                raise BreastCADError(f"{reading.case}: {message}") from error
            failed(message)
    return results


def _text(reading: Reading) -> str:
    """File names mean nothing in a PACS, and would make one image give two different results."""
    numbered = {image.file: f"image {number}" for number, image in enumerate(reading.images, 1)}
    lines = report_text(with_file_names(reading, numbered)).splitlines()[1:]
    if reading.probabilities is None:
        lines = [line for line in lines if CONSPICUOUS not in line]
    return "\n".join(lines)


def _finished(result: Dataset, reading: Reading, sources: list[SourceImage]) -> Dataset:
    result.SpecificCharacterSet = "ISO_IR 192"
    result.ManufacturerModelName, result.SoftwareVersions = reading.model, __version__
    if result.get("PatientIdentityRemoved") == "YES":  # then a method must be stated
        method = sources[0].header.get("DeidentificationMethod")
        result.DeidentificationMethod = method or "As in the source image"
    for source in sources:
        source.restore_class(result)
    encoded(result)  # a value that can't be written fails here, and costs only this object
    return result

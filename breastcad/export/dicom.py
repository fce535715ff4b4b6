"""A Reading as a TID 1500 report and Secondary Capture overlays, in the source's study."""

import warnings
from pathlib import Path

import cv2
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

from breastcad import __version__
from breastcad.errors import BreastCADError, MissingExtraError
from breastcad.export.overlay import OUTLINE, draw_overlay
from breastcad.export.text import percent, report_text
from breastcad.imaging.dicom import read_header
from breastcad.imaging.scan import Modality
from breastcad.imaging.tags import OWN_MANUFACTURER
from breastcad.reading.headline import CONSPICUOUS
from breastcad.reading.record import Mark
from breastcad.reading.result import NOTICE, Picture, Reading

try:
    import highdicom as hd
except ModuleNotFoundError as error:
    raise MissingExtraError(error.name, "pacs") from error

# highdicom quotes the patient's name when it warns that the name looks odd.
warnings.filterwarnings("ignore", module=r"highdicom(\.|$)")

_SCHEME = "99BREASTCAD"  # for the two notions that no standard scheme has a code for
_ABNORMAL = Code("ABNORMAL", _SCHEME, "Probability of an abnormal finding")
_UNCERTAINTY = Code("UNCERTAINTY", _SCHEME, "MC-dropout standard deviation")
_PERCENT = Code("%", "UCUM", "percent")
# Type 2 attributes: they may be empty, and anonymisers often drop them altogether.
_MAY_BE_EMPTY = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID",
    "StudyDate", "StudyTime", "ReferringPhysicianName",
)  # fmt: skip


def has_dicom(reading: Reading) -> bool:
    return bool(reading.pictures) and all(picture.scan.is_dicom for picture in reading.pictures)


def write_dicom(reading: Reading, folder: Path) -> list[Path]:
    results = dicom_results(reading)
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{result.Modality}.{result.SOPInstanceUID}.dcm" for result in results]
    for result, path in zip(results, paths, strict=True):
        result.save_as(path, enforce_file_format=True)
    return paths


def dicom_results(reading: Reading) -> list[Dataset]:
    """The same reading of the same images always has the same UIDs, so a PACS keeps one copy."""
    if not has_dicom(reading):
        raise BreastCADError(f"{reading.case}: DICOM results need DICOM input, to join its study.")
    sources = {picture.scan.name: _source(picture) for picture in reading.pictures}
    # File names mean nothing in a PACS, and would make one image give two different results.
    text = "\n".join(report_text(reading).splitlines()[1:])
    for number, name in enumerate(sources, 1):
        text = text.replace(name, f"image {number}")
    seed = [*sorted(source.SOPInstanceUID for source in sources.values()), text]
    results = [_report(reading, sources, text, seed)]
    for number, picture in enumerate(reading.pictures, 1):
        results.append(_capture(reading, picture, sources[picture.scan.name], number, seed))
    for result in results:
        result.SpecificCharacterSet = "ISO_IR 192"
        result.ManufacturerModelName, result.SoftwareVersions = reading.model, __version__
        if result.get("PatientIdentityRemoved") == "YES":  # then a method must be stated
            method = next(iter(sources.values())).get("DeidentificationMethod")
            result.DeidentificationMethod = method or "As in the source image"
    return results


def _source(picture: Picture) -> Dataset:
    header = read_header(picture.scan.path)
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID"):
        if not header.get(keyword):
            raise BreastCADError(f"{picture.scan.name} has no {keyword} for a result to refer to.")
    header.decode()
    for keyword in _MAY_BE_EMPTY:
        header.setdefault(keyword, None)
    if header.PatientSex not in ("M", "F", "O"):
        header.PatientSex = None
    return header


def _uid(seed: list[str], role: str) -> str:
    return generate_uid(entropy_srcs=[*seed, role])


def _report(reading: Reading, sources: dict[str, Dataset], text: str, seed: list[str]) -> Dataset:
    algorithm = hd.sr.AlgorithmIdentification(
        name="BreastCAD", version=f"{__version__}, {reading.model}"
    )
    whole = hd.sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=hd.sr.TrackingIdentifier(_uid(seed, "reading"), "Reading"),
        algorithm_id=algorithm,
        finding_sites=[_site(reading)],
        measurements=_probabilities(reading),
        source_images=[
            hd.sr.SourceImageForMeasurementGroup.from_source_image(source)
            for source in sources.values()
        ],
    )
    if reading.probabilities is None:
        # The low-energy localiser marks every image, so its marks are no findings to report.
        marks: tuple[Mark, ...] = ()
        text = "\n".join(line for line in text.splitlines() if CONSPICUOUS not in line)
    else:
        marks = reading.marks
    whole[0].ContentSequence.append(
        hd.sr.TextContentItem(codes.DCM.Comment, text.replace("\n", "\r\n"), "CONTAINS")
    )
    regions = [
        _region(reading, mark, sources[mark.file], algorithm, f"Mark {number}", seed)
        for number, mark in enumerate(marks, 1)
    ]
    device = hd.sr.DeviceObserverIdentifyingAttributes(_uid([], "BreastCAD"), name="BreastCAD")
    ultrasound = reading.modality is Modality.ULTRASOUND
    content = hd.sr.MeasurementReport(
        observation_context=hd.sr.ObservationContext(
            observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device)
        ),
        procedure_reported=Code("47079000", "SCT", "Ultrasonography of breast")
        if ultrasound
        else Code("71651007", "SCT", "Mammography"),
        imaging_measurements=[whole, *regions],
    )
    return hd.sr.ComprehensiveSR(
        evidence=list(sources.values()),
        content=content,
        series_instance_uid=_uid(seed, "report series"),
        series_number=9001,
        sop_instance_uid=_uid(seed, "report"),
        instance_number=1,
        manufacturer=OWN_MANUFACTURER,
        is_complete=True,
        series_description="BreastCAD report (research use only)",
    )


def _probabilities(reading: Reading) -> list[hd.sr.Measurement]:
    if not reading.probabilities or not reading.uncertainty:
        return []
    values = (
        (codes.DCM.ProbabilityOfCancer, reading.probabilities["malignant"]),
        (_UNCERTAINTY, reading.uncertainty["malignant"]),
        (_ABNORMAL, reading.probabilities["abnormal"]),
    )
    return [hd.sr.Measurement(name, round(100 * value, 2), _PERCENT) for name, value in values]


def _site(reading: Reading) -> hd.sr.FindingSite:
    sides = {"L": codes.SCT.Left, "R": codes.SCT.Right}
    return hd.sr.FindingSite(codes.SCT.Breast, laterality=sides.get(reading.side or ""))


def _region(
    reading: Reading,
    mark: Mark,
    source: Dataset,
    algorithm: hd.sr.AlgorithmIdentification,
    title: str,
    seed: list[str],
) -> hd.sr.PlanarROIMeasurementsAndQualitativeEvaluations:
    frame = next(p.scan.frame for p in reading.pictures if p.scan.name == mark.file)
    image = hd.sr.SourceImageForRegion.from_source_image(source, [frame] if frame else None)
    closed = np.array([*mark.outline, mark.outline[0]])
    axes = (codes.SCT.LongAxis, codes.SCT.ShortAxis)
    return hd.sr.PlanarROIMeasurementsAndQualitativeEvaluations(
        tracking_identifier=hd.sr.TrackingIdentifier(_uid(seed, title), title),
        referenced_region=hd.sr.ImageRegion(hd.sr.GraphicTypeValues.POLYLINE, closed, image),
        finding_type=Code("52988006", "SCT", "Lesion"),
        algorithm_id=algorithm,
        finding_sites=[_site(reading)],
        measurements=[
            hd.sr.Measurement(axis, length, codes.UCUM.Millimeter)
            for axis, length in zip(axes, mark.size_mm or (), strict=False)
        ],
    )


def _capture(
    reading: Reading, picture: Picture, source: Dataset, number: int, seed: list[str]
) -> Dataset:
    pixels = draw_overlay(reading, picture)
    first = CONSPICUOUS.capitalize()
    if reading.probabilities:
        first = f"Malignant {percent(reading.probabilities['malignant'])}"
        first += " - do not rely on the model here" * reading.defer
    scale = pixels.shape[1] / 900
    for row, words in enumerate((f"BreastCAD: {NOTICE}", first), 1):
        place = (round(12 * scale), pixels.shape[0] - round((30 * row - 16) * scale))
        for colour, weight in (((0, 0, 0), 5), (OUTLINE, 1.5)):
            thickness = max(1, round(weight * scale))
            cv2.putText(
                pixels,
                words,
                place,
                cv2.FONT_HERSHEY_SIMPLEX,
                0.7 * scale,
                colour,
                thickness,
                cv2.LINE_AA,
            )
    capture = hd.sc.SCImage.from_ref_dataset(
        source,
        pixels,
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        series_instance_uid=_uid(seed, "overlay series"),
        series_number=9002,
        sop_instance_uid=_uid(seed, f"overlay {number}"),
        instance_number=number,
        manufacturer=OWN_MANUFACTURER,
        patient_orientation=("L", "F"),
        series_description="BreastCAD overlay (research use only)",
    )
    # highdicom insists on an orientation; the source's own, or none, is the true one.
    capture.PatientOrientation = source.get("PatientOrientation")
    capture.BodyPartExamined, capture.Laterality = "BREAST", str(reading.side or "")
    capture.BurnedInAnnotation = "YES"  # any text in the source's pixels is still there
    return capture

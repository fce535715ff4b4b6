"""The TID 1500 structured report.

Viewers take every measurement group for something to draw, and OHIF throws on one that has no
coordinates. So only marks are groups, and what speaks for the whole reading stands beside them.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from breastcad import __version__
from breastcad.export.dicom.source import SourceHeader, SourceImage
from breastcad.export.dicom.uids import Uids, uid_of
from breastcad.imaging.dicom.tags import OWN_MANUFACTURER
from breastcad.imaging.kinds import Modality
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.record import Mark

_SCHEME = "99BREASTCAD"  # for the two notions that no standard scheme has a code for
_ABNORMAL = Code("ABNORMAL", _SCHEME, "Probability of an abnormal finding")
_UNCERTAINTY = Code("UNCERTAINTY", _SCHEME, "MC-dropout standard deviation")
_PERCENT = Code("%", "UCUM", "percent")
_ULTRASOUND = Code("47079000", "SCT", "Ultrasonography of breast")
_MAMMOGRAPHY = Code("71651007", "SCT", "Mammography")
_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
TEXT_TITLE = Code("18748-4", "LN", "Diagnostic Imaging Report")


def report(reading: Reading, sources: list[SourceImage], text: str, uids: Uids) -> Dataset:
    by_name = {source.picture.scan.name: source for source in sources}
    # A model that only marks does so on every image, so its marks are no findings to report.
    marks = reading.marks if reading.probabilities else ()
    groups = [
        _group(reading, mark, by_name[mark.file], f"Mark {number}", uids)[0]
        for number, mark in enumerate(marks, 1)
    ]
    comment = hd.sr.TextContentItem(codes.DCM.Comment, text.replace("\n", "\r\n"), "CONTAINS")
    parts = (
        (codes.DCM.ImagingMeasurements, groups),
        (codes.DCM.DerivedImagingMeasurements, _probabilities(reading)),
        (_EVALUATIONS, [comment]),
    )
    # With nothing to draw, OHIF shows a measurement report as a blank, and any other as text.
    title = codes.DCM.ImagingMeasurementReport if groups else TEXT_TITLE
    root = hd.sr.ContainerContentItem(title, is_content_continuous=False, template_id="1500")
    filled = [_container(name, items) for name, items in parts if items]
    root.ContentSequence = hd.sr.ContentSequence(
        [*observer(), _procedure(reading), image_library(sources), *filled]
    )
    return document(root, sources, "BreastCAD report (research use only)", uids)


def document(
    root: hd.sr.ContentItem, sources: Sequence[SourceHeader], description: str, uids: Uids
) -> Dataset:
    return hd.sr.ComprehensiveSR(
        evidence=[source.header for source in sources],
        content=root,
        series_instance_uid=uids("report series"),
        series_number=9001,
        sop_instance_uid=uids("report"),
        instance_number=1,
        manufacturer=OWN_MANUFACTURER,
        is_complete=True,
        series_description=description,
    )


def _container(name: Code, items: Iterable[Any]) -> hd.sr.ContentItem:
    container = hd.sr.ContainerContentItem(name, False, relationship_type="CONTAINS")
    container.ContentSequence = hd.sr.ContentSequence(list(items))
    return container


def observer() -> list[hd.sr.ContentItem]:
    device = hd.sr.DeviceObserverIdentifyingAttributes(uid_of("BreastCAD"), name="BreastCAD")
    context = hd.sr.ObserverContext(codes.DCM.Device, device)
    english = hd.sr.CodedConcept("en-US", "RFC5646", "English (United States)")
    return [
        *hd.sr.LanguageOfContentItemAndDescendants(english),
        *hd.sr.ObservationContext(observer_device_context=context),
    ]


def _procedure(reading: Reading) -> hd.sr.ContentItem:
    assert reading.modality is not None
    procedure = {Modality.ULTRASOUND: _ULTRASOUND, Modality.CESM: _MAMMOGRAPHY}[reading.modality]
    return hd.sr.CodeContentItem(codes.DCM.ProcedureReported, procedure, "HAS CONCEPT MOD")


def image_library(sources: Sequence[SourceHeader]) -> hd.sr.ContentItem:
    group = _container(codes.DCM.ImageLibraryGroup, map(_entry, sources))
    return _container(codes.DCM.ImageLibrary, [group])


def _entry(source: SourceHeader) -> hd.sr.ContentItem:
    image = source.header
    return hd.sr.ImageContentItem(
        codes.SCT.Source,
        image.SOPClassUID,
        image.SOPInstanceUID,
        source.frames,
        relationship_type="CONTAINS",
    )


def _algorithm(reading: Reading) -> hd.sr.AlgorithmIdentification:
    return hd.sr.AlgorithmIdentification("BreastCAD", f"{__version__}, {reading.model}")


def _site(reading: Reading) -> hd.sr.FindingSite:
    sides = {"L": codes.SCT.Left, "R": codes.SCT.Right}
    return hd.sr.FindingSite(codes.SCT.Breast, laterality=sides.get(reading.side or ""))


def _probabilities(reading: Reading) -> list[Dataset]:
    values: list[tuple[Code, float]] = []
    if reading.probabilities and reading.uncertainty:
        values += [
            (codes.DCM.ProbabilityOfCancer, reading.probabilities["malignant"]),
            (_UNCERTAINTY, reading.uncertainty["malignant"]),
            (_ABNORMAL, reading.probabilities["abnormal"]),
        ]
    elif reading.classes and "tumorous" in reading.classes:
        values.append((_ABNORMAL, reading.classes["tumorous"]))
    return [
        hd.sr.Measurement(
            name,
            round(100 * value, 2),
            _PERCENT,
            algorithm_id=_algorithm(reading),
            finding_sites=[_site(reading)],
        )[0]
        for name, value in values
    ]


def _group(
    reading: Reading, mark: Mark, source: SourceImage, title: str, uids: Uids
) -> hd.sr.PlanarROIMeasurementsAndQualitativeEvaluations:
    image = hd.sr.SourceImageForRegion.from_source_image(source.header, source.frames)
    outline = source.closed_outline(mark.outline)
    axes = (codes.SCT.LongAxis, codes.SCT.ShortAxis)
    return hd.sr.PlanarROIMeasurementsAndQualitativeEvaluations(
        tracking_identifier=hd.sr.TrackingIdentifier(uids(title), title),
        referenced_region=hd.sr.ImageRegion(hd.sr.GraphicTypeValues.POLYLINE, outline, image),
        finding_type=Code("52988006", "SCT", "Lesion"),
        algorithm_id=_algorithm(reading),
        finding_sites=[_site(reading)],
        measurements=[
            hd.sr.Measurement(axis, length, codes.UCUM.Millimeter)
            for axis, length in zip(axes, mark.size_mm or (), strict=False)
        ],
    )

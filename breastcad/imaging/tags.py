"""What a DICOM header says about a breast image. No value that could identify anyone is quoted."""

import hashlib
import math
import re
from typing import Any

from pydicom import Dataset
from pydicom.multival import MultiValue

from breastcad.errors import RefusedError
from breastcad.imaging.scan import Box, Kind, Labels, Modality, Side, View

OWN_MANUFACTURER = "BreastCAD"
_MODALITIES = {"US": Modality.ULTRASOUND, "MG": Modality.CESM}
_UNSTATED = ("", "OT", "SC")  # a secondary capture: the pixels must decide
_OTHER_MODALITIES = {
    "CT": "a CT image",
    "MR": "an MR image",
    "CR": "a radiograph (CR)",
    "DX": "a radiograph (DX)",
    "NM": "a nuclear medicine image",
    "PT": "a PET image",
    "XC": "a photograph",
    "SR": "a structured report",
    "DOC": "a document",
}
_VIEWS = {"399162004": View.CC, "R-10242": View.CC, "399368009": View.MLO, "R-10226": View.MLO}
_MODIFIERS = {
    "399055006": "spot compression",
    "R-102D7": "spot compression",
    "399163009": "magnification",
    "R-102D6": "magnification",
}
_BREAST_PARTS = ("", "BREAST", "SMALLPARTS", "SMALLPART", "CHEST")
# PS3.3 C.8.5.5.1: the codes of an ultrasound region.
_TWO_DIMENSIONAL, _TISSUE, _COLOUR_FLOW, _CENTIMETRES = 1, 1, 2, 3
_SPECTRAL = (3, 4)


def check_supported(header: Dataset) -> None:
    modality, words = _text(header, "Modality"), _image_type(header)
    if header.get("Manufacturer") == OWN_MANUFACTURER:
        raise RefusedError("it is one of BreastCAD's own results, not an original image")
    if modality not in (*_MODALITIES, *_UNSTATED):
        what = _OTHER_MODALITIES.get(modality, "from another modality")
        raise RefusedError(f"it is {what}; the models read only breast ultrasound and CESM")
    if _text(header, "PresentationIntentType") == "FOR PROCESSING" or (
        header.get("SOPClassUID") == "1.2.840.10008.5.1.4.1.1.1.2.1"
    ):
        raise RefusedError("it is a raw FOR PROCESSING image; send the FOR PRESENTATION one")
    if "HIGH_ENERGY" in words:
        raise RefusedError("it is a high-energy image; send the low-energy or recombined one")


def labels(header: Dataset) -> Labels:
    modality, words = _MODALITIES.get(_text(header, "Modality")), _image_type(header)
    kind = None
    if modality is Modality.ULTRASOUND:
        kind = Kind.ULTRASOUND
    elif words & {"RECOMBINED", "SUBTRACTION"}:
        kind = Kind.RECOMBINED
    elif words & {"LOW_ENERGY", "GENERATED_2D"}:
        kind = Kind.LOW_ENERGY
    side = _text(header, "ImageLaterality") or _text(header, "Laterality")
    identity = _text(header, "PatientID") or _text(header, "PatientName")
    return Labels(
        modality,
        kind,
        _view(header)[0],
        Side(side) if side in ("L", "R") else None,
        _digest(identity),
        _digest(_text(header, "StudyInstanceUID")),
    )


def may_be_plain_mammogram(header: Dataset) -> bool:
    """A mammogram whose tags speak of neither contrast nor energy, or a synthetic 2D image."""
    words = _image_type(header)
    silent = not words & {"LOW_ENERGY", "RECOMBINED", "SUBTRACTION"}
    return _text(header, "Modality") == "MG" and (silent or "GENERATED_2D" in words)


def cautions(header: Dataset) -> list[str]:
    """Ways in which the image is unlike the training data, each to follow its file's name."""
    found = [
        f"is a {_MODIFIERS[code]} view"
        for holder in (header, *(header.get("ViewCodeSequence") or ()))
        for code in _codes(holder, "ViewModifierCodeSequence")
        if code in _MODIFIERS
    ]
    if _text(header, "Modality") == "MG" and _view(header)[1]:
        found.append("is a view other than CC or MLO")
    regions = header.get("SequenceOfUltrasoundRegions") or ()
    if any(region.get("RegionDataType") in (_COLOUR_FLOW, *_SPECTRAL) for region in regions):
        found.append("is a Doppler image")
    if len({_box(region) for region in _tissue_regions(header)}) > 1:
        found.append("is a split screen")
    described = f"{_text(header, 'SeriesDescription')} {' '.join(_image_type(header))}"
    if re.search(r"ELASTO|SHEAR|STRAIN|\bSWE\b", described):
        found.append("is an elastography image")
    if _text(header, "BodyPartExamined").replace(" ", "") not in _BREAST_PARTS and (
        "BREAST" not in _text(header, "BodyPartExamined")
    ):
        found.append("is tagged as a body part other than the breast")
    return found


def spacing(header: Dataset) -> tuple[float, float] | None:
    """Millimetres per pixel, across and down."""
    candidates: list[list[float]] = [
        [10 * abs(region.get(f"PhysicalDelta{axis}") or 0) for axis in "XY"]
        for region in _tissue_regions(header)
        if region.get("PhysicalUnitsXDirection") == _CENTIMETRES
    ]
    # These two give the distance between rows first.
    candidates += [_numbers(header, name)[::-1] for name in ("PixelSpacing", "ImagerPixelSpacing")]
    return next(((mm[0], mm[1]) for mm in candidates if len(mm) == 2 and min(mm) > 0), None)


def ultrasound_region(header: Dataset) -> Box | None:
    """The tissue region, unless it runs off the image: then the image was cropped after tagging."""
    boxes = {_box(region) for region in _tissue_regions(header)}
    if len(boxes) != 1:
        return None
    box = boxes.pop()
    # Some scanners write the exclusive end, one past the last pixel.
    fits = box.x1 <= header.Columns + 1 and box.y1 <= header.Rows + 1
    box = Box(box.x0, box.y0, min(box.x1, header.Columns), min(box.y1, header.Rows))
    return box if fits and min(box.width, box.height) >= 64 else None


def first_window(header: Dataset) -> tuple[float, float] | None:
    centres, widths = _numbers(header, "WindowCenter"), _numbers(header, "WindowWidth")
    return (centres[0], widths[0]) if centres and widths and widths[0] > 0 else None


def _view(header: Dataset) -> tuple[View | None, bool]:
    """The view, and whether the header names some other one."""
    codes, position = _codes(header, "ViewCodeSequence"), _text(header, "ViewPosition")
    if codes:
        return _VIEWS.get(codes[0]), codes[0] not in _VIEWS
    match = re.fullmatch(r"[LR]?[ _-]?(CC|MLO)", position)
    return (View(match[1]), False) if match else (None, bool(position))


def _tissue_regions(header: Dataset) -> list[Dataset]:
    return [
        region
        for region in header.get("SequenceOfUltrasoundRegions") or ()
        if region.get("RegionSpatialFormat", _TWO_DIMENSIONAL) == _TWO_DIMENSIONAL
        and region.get("RegionDataType", _TISSUE) == _TISSUE
    ]


def _box(region: Dataset) -> Box:
    corners = ("MinX0", "MinY0", "MaxX1", "MaxY1")
    x0, y0, x1, y1 = (int(region.get(f"RegionLocation{corner}") or 0) for corner in corners)
    return Box(x0, y0, x1 + 1, y1 + 1)


def _codes(holder: Dataset, keyword: str) -> list[str]:
    return [code for item in holder.get(keyword) or () if (code := _text(item, "CodeValue"))]


def _image_type(header: Dataset) -> set[str]:
    # Every value is scanned, as vendors differ on the position.
    return {str(word).strip().upper().replace(" ", "_") for word in _values(header, "ImageType")}


def _numbers(header: Dataset, keyword: str) -> list[float]:
    try:
        numbers = [float(value) for value in _values(header, keyword)]
    except (TypeError, ValueError):
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


def _values(header: Dataset, keyword: str) -> list[Any]:
    value = header.get(keyword)
    return list(value) if isinstance(value, MultiValue | list) else [] if value is None else [value]


def _text(header: Dataset, keyword: str) -> str:
    return str(header.get(keyword) or "").strip().upper()


def _digest(text: str) -> str | None:
    """Enough to tell two patients apart, without carrying the identifier around."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16] if text else None

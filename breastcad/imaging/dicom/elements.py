"""A DICOM header's values, however loosely they were written."""

import copy
import math
import re
from typing import Any

from pydicom import Dataset
from pydicom.errors import BytesLengthException
from pydicom.multival import MultiValue

# The functional groups of an enhanced object that hold what an ordinary one has at its top level.
_FUNCTIONAL_GROUPS = (
    "FrameAnatomySequence",
    "FramePixelDataPropertiesSequence",
    "FrameVOILUTSequence",
    "PatientOrientationInFrameSequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
    "XRayGeometrySequence",
)
_RADIOGRAPHS = ("CR", "DX", "RG")  # from a cassette, a general detector, and film
_BREAST_CODES = ("76752008", "T-04000")  # PS3.16 CID 4013


def of_frame(header: Dataset, index: int) -> Dataset:
    """A copy of the header, with one frame's window, rescale, spacing and side at its top level."""
    header = copy.copy(header)
    header._dict = dict(header._dict)  # pydicom's shallow copy shares it; a deep one is slow
    shared = list(header.get("SharedFunctionalGroupsSequence") or ())[:1]
    own = list(header.get("PerFrameFunctionalGroupsSequence") or ())[index : index + 1]
    for groups in shared + own:
        for group in (groups[name][0] for name in _FUNCTIONAL_GROUPS if groups.get(name)):
            header.update({element.tag: element for element in group if not element.is_empty})
    return header


def values(holder: Dataset, keyword: str) -> list[Any]:
    try:
        value = holder.get(keyword)
    except (BytesLengthException, OverflowError, ValueError):
        return []
    if isinstance(value, MultiValue | list):
        return list(value)
    return [] if value is None else [value]


def numbers(holder: Dataset, keyword: str) -> list[float]:
    """An element's numbers, with a decimal point or comma; none if any is not a number."""
    written = [str(value).strip(" \0").replace(",", ".") for value in values(holder, keyword)]
    try:
        found = [float(number) for number in written if number]
    except ValueError:
        return []
    return found if all(map(math.isfinite, found)) else []


def number(holder: Dataset, keyword: str) -> float:
    """The first number; 0 if there is none, as devices write 0 and nothing for the same thing."""
    return next(iter(numbers(holder, keyword)), 0.0)


def text(holder: Dataset, keyword: str) -> str:
    return str(holder.get(keyword) or "").strip().upper()


def modality_of(header: Dataset) -> str:
    """The modality's code. A radiograph of a breast counts as MG, whatever device made it."""
    stated = text(header, "Modality")
    return "MG" if stated in _RADIOGRAPHS and _shows_a_breast(header) else stated


def _shows_a_breast(header: Dataset) -> bool:
    regions = header.get("AnatomicRegionSequence") or ()
    if any(text(region, "CodeValue") in _BREAST_CODES for region in regions):
        return True
    # A study's title is not asked, as a chest X-ray may be part of a breast cancer's staging.
    words = " ".join(text(header, key) for key in ("ViewPosition", "SeriesDescription"))
    part = text(header, "BodyPartExamined")
    return bool(
        re.search("BREAST|MAMM?[AO]", part) or re.search(r"\b([LR]?(CC|MLO)\b|MAMM?OGRA)", words)
    )

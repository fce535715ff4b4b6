"""The presentation state: outlines that a viewer lays on the original image, and can hide."""

import contextlib
import math
import struct
from fractions import Fraction
from typing import Any

import highdicom as hd
import numpy as np
from PIL import ImageCms
from pydicom import Dataset, uid, valuerep
from pydicom.multival import MultiValue

from breastcad import __version__
from breastcad.export.dicom.capture import legend
from breastcad.export.dicom.source import SourceImage
from breastcad.export.dicom.uids import Uids
from breastcad.imaging.dicom.tags import OWN_MANUFACTURER
from breastcad.reading.result.reading import Reading

_AMBER = (77.4, 18.0, 81.2)  # the overlay's colour, in CIELab
_LEGEND_BOXES = ((0.01, 0.90, 0.99, 0.945), (0.01, 0.945, 0.99, 0.99))  # as shares of the display
_PROFILE_DATE = struct.pack(">6H", 2000, 1, 1, 0, 0, 0)  # the clock's would change the UIDs


def presentation_state(reading: Reading, source: SourceImage, number: int, uids: Uids) -> Dataset:
    layer = hd.pr.GraphicLayer("BREASTCAD", 1, "BreastCAD marks", hd.color.CIELabColor(*_AMBER))
    outlines = [
        hd.pr.GraphicObject("POLYLINE", source.closed_outline(mark.outline), "PIXEL")
        for _, mark in reading.numbered_marks(source.picture.scan.name)
    ]
    words = [
        hd.pr.TextObject(line, "DISPLAY", box, text_justification="LEFT")
        for line, box in zip(legend(reading), _LEGEND_BOXES, strict=True)
    ]
    annotation = hd.pr.GraphicAnnotation(
        [source.header], layer, source.frames, graphic_objects=outlines, text_objects=words
    )
    grey = source.header.SamplesPerPixel == 1
    arguments: dict[str, Any] = {
        # As one frame: highdicom would look for a cine's windows in groups that it need not have.
        "referenced_images": [_as_still(source.header)],
        "series_instance_uid": uids("presentation series"),
        "series_number": 9003,
        "sop_instance_uid": uids(f"presentation {number}"),
        "instance_number": number,
        "manufacturer": OWN_MANUFACTURER,
        "manufacturer_model_name": reading.model,
        "software_versions": __version__,
        "device_serial_number": "0",
        "content_label": "BREASTCAD",
        "content_description": "BreastCAD marks (research use only)",
        "series_description": "BreastCAD marks (research use only)",
        "graphic_layers": [layer],
    }
    state: Dataset
    if grey:
        state = hd.pr.GrayscaleSoftcopyPresentationState(**arguments)
        _copy_grey_levels(source, state)
    else:
        state = hd.pr.ColorSoftcopyPresentationState(**arguments, icc_profile=_srgb())
    state.GraphicAnnotationSequence = [annotation]
    state.DisplayedAreaSelectionSequence[0].PresentationPixelAspectRatio = _pixel_shape(source)
    state.BodyPartExamined, state.Laterality = "BREAST", str(reading.side or "")
    return state


def _pixel_shape(source: SourceImage) -> list[int]:
    """A stored pixel's height and width. A state's ratio replaces the image's own."""
    scan = source.picture.scan
    shape = Fraction(scan.stretch).limit_denominator(100)
    sides = [shape.numerator, shape.denominator]
    return sides[::-1] if scan.turn.transposed else sides


def _srgb() -> bytes:
    """DICOM wants a profile of the input class, where Pillow's header says a monitor's."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile[:12] + b"scnr" + profile[16:24] + _PROFILE_DATE + profile[36:]


def _as_still(header: Dataset) -> Dataset:
    still = Dataset()
    still.update(header)
    still.add_new("SOPClassUID", "UI", uid.UltrasoundImageStorage)
    still.pop("NumberOfFrames", None)
    return still


def _copy_grey_levels(source: SourceImage, state: Dataset) -> None:
    """A state replaces the image's own rescale, window and inversion, so it must repeat them."""
    stored = source.stored
    rescale = _holder(source, "PixelValueTransformationSequence")
    if table := _table(stored, "ModalityLUTSequence", stored):
        table.ModalityLUTType = "US"
        state.ModalityLUTSequence = [table]
    elif slope := _number(rescale, "RescaleSlope"):
        state.RescaleSlope = _decimal(slope)
        state.RescaleIntercept = _decimal(_number(rescale, "RescaleIntercept") or 0)
        state.RescaleType = "US"  # unspecified

    holder = _holder(source, "FrameVOILUTSequence")
    window = Dataset()
    centre, width = _number(holder, "WindowCenter"), _number(holder, "WindowWidth")
    if table := _table(holder, "VOILUTSequence", stored):
        window.VOILUTSequence = [table]
    elif centre is not None and width is not None and width > 1:
        window.WindowCenter, window.WindowWidth = _decimal(centre), _decimal(width)
        if holder.get("VOILUTFunction") in ("SIGMOID", "LINEAR_EXACT"):
            window.VOILUTFunction = holder.VOILUTFunction
    if window:
        state.SoftcopyVOILUTSequence = [window]

    inverse = stored.get("PresentationLUTShape") == "INVERSE"
    if inverse or stored.get("PhotometricInterpretation") == "MONOCHROME1":
        state.PresentationLUTShape = "INVERSE"


def _holder(source: SourceImage, macro: str) -> Dataset:
    """Where the frame's values are: in its own functional group, the shared one, or the header."""
    places = {"PerFrame": (source.picture.scan.frame or 1) - 1, "Shared": 0}
    for scope, index in places.items():
        with contextlib.suppress(AttributeError, LookupError, TypeError):
            return getattr(source.stored, f"{scope}FunctionalGroupsSequence")[index][macro][0]
    return source.stored


def _number(holder: Dataset, keyword: str) -> float | None:
    """The first value. It is taken from the bytes, as pydicom raises on a decimal comma."""
    value = getattr(holder.get_item(keyword), "value", None)
    if isinstance(value, bytes):
        value = value.decode("ascii", "replace").split("\\")
    if isinstance(value, list | MultiValue):
        value = next(iter(value), None)
    try:
        number = float(str(value).replace(",", ".").strip("\0"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _decimal(number: float) -> str:
    return valuerep.format_number_as_ds(float(number))


def _table(holder: Dataset, keyword: str, stored: Dataset) -> Dataset | None:
    """The first lookup table, in little-endian words, declaring the depth that it really has."""
    try:
        given = holder[keyword][0]
        count, first, bits = given.LUTDescriptor
        data = given.LUTData
    except (AttributeError, LookupError, TypeError, ValueError):
        return None
    if isinstance(data, bytes):
        word = "<u2" if stored.file_meta.TransferSyntaxUID.is_little_endian else ">u2"
        data = np.frombuffer(data, "u1" if len(data) == count else word)
    entries = np.asarray(data).astype("<u2")
    table = Dataset()
    depth = max(8, int(entries.max()).bit_length())
    # A table that never reaches a quarter of its declared range would show a black picture.
    bits = bits if depth <= bits <= depth + 1 else depth
    table.add_new("LUTDescriptor", "SS" if first < 0 else "US", [len(entries) % 2**16, first, bits])
    table.add_new("LUTData", "OW", entries.tobytes())
    return table

"""Where a DICOM image's ultrasound regions lie, and how large a pixel is in the patient."""

from pydicom import Dataset

from breastcad.imaging import limits
from breastcad.imaging.dicom.elements import number, numbers, text
from breastcad.imaging.scan import Box, Spacing

GREATEST_MAGNIFICATION = 3
# PS3.3 C.8.5.5.1: the codes of an ultrasound region.
_TWO_DIMENSIONAL, _TISSUE, _CENTIMETRES = 1, 1, 3
# The least and greatest length, in mm, of the longer side of a picture of a breast.
_EXTENTS = {"US": (8, 300), "MG": (30, 500)}
_ANY_EXTENT = (8, 500)


def spacing(header: Dataset) -> Spacing | None:
    """Millimetres per pixel, across and down, of the largest picture; None if implausible."""
    regions = sorted(_measured_regions(header), key=lambda scale: -scale[0].width * scale[0].height)
    return (regions[0][1] if regions else None) or _whole_image_spacing(header)


def scales(header: Dataset) -> tuple[tuple[Box, Spacing | None], ...]:
    """Each region with its spacing, unless one spacing serves the whole image."""
    regions = _measured_regions(header)
    if len({spacing for _, spacing in regions}) < 2:
        return ()
    # In an image that was cropped after tagging, nothing says which region holds a point.
    placed = all(_fits(box, header) for box, _ in regions)
    return tuple((box, spacing if placed else None) for box, spacing in regions)


def magnification(header: Dataset) -> float:
    """How much larger the breast is at the detector than in life."""
    if factor := number(header, "EstimatedRadiographicMagnificationFactor"):
        return factor
    detector, patient = (number(header, f"DistanceSourceTo{to}") for to in ("Detector", "Patient"))
    return detector / patient if detector > patient > 0 else 1


def tissue_boxes(header: Dataset) -> set[Box]:
    return {_box(region) for region in _tissue_regions(header)}


def ultrasound_region(header: Dataset) -> Box | None:
    """The tissue region, unless it runs off the image: then the image was cropped after tagging."""
    boxes = tissue_boxes(header)
    if len(boxes) != 1 or not _fits(box := boxes.pop(), header):
        return None
    box = Box(box.x0, box.y0, min(box.x1, header.Columns), min(box.y1, header.Rows))
    return box if min(box.width, box.height) >= limits.SMALLEST_SIDE else None


def _whole_image_spacing(header: Dataset) -> Spacing | None:
    stated, at_detector = numbers(header, "PixelSpacing"), numbers(header, "ImagerPixelSpacing")
    # PS3.3 10.7.1: a pixel spacing that equals the detector's has not been corrected.
    candidates = [stated] if stated != at_detector else []
    factor = magnification(header)
    if 1 <= factor <= GREATEST_MAGNIFICATION and at_detector != [1, 1]:
        candidates.append([mm / factor for mm in at_detector])
    whole = Box(0, 0, header.Columns, header.Rows)
    # Both give the distance between rows first.
    found = (_if_plausible((mm[1], mm[0]), whole, header) for mm in candidates if len(mm) == 2)
    return next(filter(None, found), None)


def _measured_regions(header: Dataset) -> list[tuple[Box, Spacing | None]]:
    found = []
    for region in _tissue_regions(header):
        units = (number(region, f"PhysicalUnits{axis}Direction") for axis in "XY")
        across, down = (10 * abs(number(region, f"PhysicalDelta{axis}")) for axis in "XY")
        box = _box(region)
        if min(box.width, box.height) <= 1:  # a scale with no place
            box = Box(0, 0, header.Columns, header.Rows)
        in_centimetres = tuple(units) in ((_CENTIMETRES, _CENTIMETRES), (_CENTIMETRES, 0))
        found.append((box, _if_plausible((across, down), box, header) if in_centimetres else None))
    return found


def _if_plausible(spacing: Spacing, box: Box, header: Dataset) -> Spacing | None:
    """Placeholders such as 1 mm, and mistaken units, make a picture of an impossible size."""
    least, greatest = _EXTENTS.get(text(header, "Modality"), _ANY_EXTENT)
    extent = max(spacing[0] * box.width, spacing[1] * box.height)
    nearly_square = max(spacing) <= 4 * min(spacing)
    return spacing if least <= extent <= greatest and max(spacing) < 1 and nearly_square else None


def _tissue_regions(header: Dataset) -> list[Dataset]:
    return [
        region
        for region in header.get("SequenceOfUltrasoundRegions") or ()
        if region.get("RegionSpatialFormat", _TWO_DIMENSIONAL) == _TWO_DIMENSIONAL
        and region.get("RegionDataType", _TISSUE) == _TISSUE
    ]


def _box(region: Dataset) -> Box:
    corners = ("MinX0", "MinY0", "MaxX1", "MaxY1")
    x0, y0, x1, y1 = (max(0, int(number(region, f"RegionLocation{at}"))) for at in corners)
    return Box(x0, y0, x1 + 1, y1 + 1)


def _fits(box: Box, header: Dataset) -> bool:
    # Some scanners write the exclusive end, one past the last pixel.
    return box.x1 <= header.Columns + 1 and box.y1 <= header.Rows + 1

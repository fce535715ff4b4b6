"""Outlines, the model's or the reader's: their box, their size, and whether two are one thing."""

from dataclasses import replace

import cv2
import numpy as np

from breastcad.explainability.outline import Points, diameters
from breastcad.imaging.scan import Scan, Spacing
from breastcad.reading.result.record import Mark

_SAME = 0.3  # the overlap of two outlines of one thing, as a share of their union
_NEAR = 3  # pixels outside an outline, at which a click still lands on it


def measured_mark(scan: Scan, outline: Points, inside: tuple[int, int]) -> Mark:
    x, y = inside
    x0, y0 = np.minimum(outline.min(0), (x, y)).astype(int).tolist()
    x1, y1 = np.maximum(np.ceil(outline.max(0)), (x + 1, y + 1)).astype(int).tolist()
    spacing = scan.spacing_at(x, y)
    size = _size(outline, spacing) if spacing else None
    points = tuple((px, py) for px, py in outline.round(1).tolist())
    return Mark(scan.name, x, y, (x0, y0, x1, y1), 0.0, points, size)


def at_scale(mark: Mark, millimetres: float | None) -> Mark:
    """Measured again, with that length for a pixel's side."""
    if not (mark.outline and millimetres):
        return mark
    return replace(mark, size_mm=_size(np.array(mark.outline), (millimetres, millimetres)))


def is_under(mark: Mark, x: float, y: float) -> bool:
    outline = np.array(mark.outline, np.float32)
    return bool(mark.outline) and cv2.pointPolygonTest(outline, (x, y), True) >= -_NEAR


def overlap(one: Mark, other: Mark) -> tuple[float, float]:
    """What two outlines share, as a part of their union and as a part of the smaller."""
    if not (one.outline and other.outline):
        return 0, 0
    outlines = [np.array(mark.outline) for mark in (one, other)]
    both = np.concatenate(outlines)
    scale = 127 / max(np.ptp(both, axis=0).max(), 1)
    first, second = (
        cv2.fillPoly(
            np.zeros((128, 128), np.uint8), [((x - both.min(0)) * scale).astype(int)], (1,)
        )
        for x in outlines
    )
    shared, areas = int(np.minimum(first, second).sum()), (int(first.sum()), int(second.sum()))
    return shared / (sum(areas) - shared), shared / min(areas)


def same_place(one: Mark, other: Mark) -> bool:
    return one.file == other.file and overlap(one, other)[0] >= _SAME


def _size(outline: Points, spacing: Spacing) -> tuple[float, float]:
    length, width = diameters(outline, spacing)
    return round(length, 1), round(width, 1)

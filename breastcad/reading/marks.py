"""An outline, the model's or the reader's, as a Mark with its box and size."""

from dataclasses import replace

import numpy as np

from breastcad.explainability.outline import Points, diameters
from breastcad.imaging.scan import Scan, Spacing
from breastcad.reading.record import Mark
from breastcad.reading.result import Reading


def at_readers_scales(reading: Reading) -> Reading:
    """With every outline measured on the images whose scale the reader has set."""

    def measured(mark: Mark) -> Mark:
        if not (
            mark.outline and (scale := reading.reader_scales.get(reading.marked_image(mark.file)))
        ):
            return mark
        return replace(mark, size_mm=_size(np.array(mark.outline), (scale, scale)))

    findings = (replace(x, marks=tuple(map(measured, x.marks))) for x in reading.candidates)
    return replace(reading, candidates=tuple(findings))


def measured_mark(scan: Scan, outline: Points, inside: tuple[int, int]) -> Mark:
    x, y = inside
    x0, y0 = np.minimum(outline.min(0), (x, y)).astype(int).tolist()
    x1, y1 = np.maximum(np.ceil(outline.max(0)), (x + 1, y + 1)).astype(int).tolist()
    spacing = scan.spacing_at(x, y)
    size = _size(outline, spacing) if spacing else None
    points = tuple((px, py) for px, py in outline.round(1).tolist())
    return Mark(scan.name, x, y, (x0, y0, x1, y1), 0.0, points, size)


def _size(outline: Points, spacing: Spacing) -> tuple[float, float]:
    length, width = diameters(outline, spacing)
    return round(length, 1), round(width, 1)

"""An outline, the model's or the reader's, as a Mark with its box and size."""

import numpy as np

from breastcad.explainability.outline import Points, diameters
from breastcad.imaging.scan import Scan
from breastcad.reading.record import Mark


def measured_mark(scan: Scan, outline: Points, inside: tuple[int, int]) -> Mark:
    x, y = inside
    x0, y0 = np.minimum(outline.min(0), (x, y)).astype(int).tolist()
    x1, y1 = np.maximum(np.ceil(outline.max(0)), (x + 1, y + 1)).astype(int).tolist()
    size = None
    if spacing := scan.spacing_at(x, y):
        length, width = diameters(outline, spacing)
        size = round(length, 1), round(width, 1)
    points = tuple((px, py) for px, py in outline.round(1).tolist())
    return Mark(scan.name, x, y, (x0, y0, x1, y1), 0.0, points, size)

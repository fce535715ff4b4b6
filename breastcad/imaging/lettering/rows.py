"""Find the rows of a picture that may hold lettering, far more cheaply than by reading it.

Letters have sharp upright strokes, side by side. Tissue has few: the beam smears echoes sideways.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.imaging.masks import block
from breastcad.imaging.scan import Pixels

_WIDEST_STROKE, _SHORTEST_STROKE, _TALLEST_STROKE = 9, 5, 64  # pixels
_CONTRAST = 32  # grey levels, between a stroke and what lies on both sides of it
_DIMMEST_INK, _DARKEST_LABEL = 110, 170
_LEAST_MARGIN = 16
_LINE_ENDS = 6  # margins on either side, for letters that have no upright stroke


def lettered_rows(pixels: Pixels) -> tuple[NDArray[np.intp], slice]:
    """The rows that are in or near a line of lettering, and the columns that hold all of it."""
    across = block(1, _WIDEST_STROKE)
    light = (cv2.morphologyEx(pixels, cv2.MORPH_TOPHAT, across) > _CONTRAST) & (
        pixels > _DIMMEST_INK
    )
    label = cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, across)
    dark = (label > _DARKEST_LABEL) & (pixels < label // 2)
    rows, first, last = np.zeros(len(pixels), bool), pixels.shape[1], 0
    for ink in (light, dark):
        for left, top, height in _paired(_upright_strokes(ink)):
            margin = max(_LEAST_MARGIN, height)
            rows[max(0, top - margin) : top + height + margin] = True
            first = min(first, left - _LINE_ENDS * margin)
            last = max(last, left + _LINE_ENDS * margin)
    return np.flatnonzero(rows), slice(max(0, first), last)


def _upright_strokes(ink: NDArray[np.bool_]) -> NDArray[np.int32]:
    """A row of left, top, width and height for each."""
    down = block(_SHORTEST_STROKE, 1)
    strokes = cv2.morphologyEx(ink.astype(np.uint8), cv2.MORPH_OPEN, down)
    outlines, _ = cv2.findContours(strokes, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = np.array([cv2.boundingRect(each) for each in outlines], np.int32).reshape(-1, 4)
    return boxes[boxes[:, 3] <= _TALLEST_STROKE]


def _paired(strokes: NDArray[np.int32]) -> list[tuple[int, int, int]]:
    """Each slim stroke that has another beside it, level at its top or foot.

    A logo's parts and a bright echo are stout.
    """
    found = []
    lefts, tops, widths, heights = strokes.T
    for left, top, width, height in strokes[2 * widths < heights].tolist():
        level = (abs(tops - top) <= 1) | (abs(tops + heights - top - height) <= 1)
        if height > _WIDEST_STROKE:  # a bar that wide hides the foot of an L and the top of a T
            level |= (abs(heights - height) <= 1) & (abs(tops - top) <= width)
        if (level & (abs(lefts - left) <= 2 * height + 6)).sum() > 1:
            found.append((left, top, height))
    return found

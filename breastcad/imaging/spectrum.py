"""Know a spectral Doppler screen: a small picture over a trace of the heart's beats."""

import cv2
import numpy as np

from breastcad.imaging.masks import block
from breastcad.imaging.scan import Pixels

_WORKING_WIDTH = 240
_LIT = 24


def has_spectrum(pixels: Pixels) -> bool:
    height = max(1, round(_WORKING_WIDTH * pixels.shape[0] / pixels.shape[1]))
    step = max(1, pixels.shape[1] // (4 * _WORKING_WIDTH))
    lit = (
        cv2.resize(pixels[::step, ::step], (_WORKING_WIDTH, height), interpolation=cv2.INTER_AREA)
        > _LIT
    )
    # Closing joins the trace to its baseline, and opening drops lettering.
    solid = cv2.morphologyEx(lit.astype(np.uint8), cv2.MORPH_CLOSE, block(3, 1))
    solid = cv2.morphologyEx(solid, cv2.MORPH_OPEN, block(3, 2))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(solid)
    for label, (x, y, width, tall, _) in enumerate(stats[1:].tolist(), 1):
        is_low_and_long = y > 0.3 * height and width > max(0.5 * _WORKING_WIDTH, 2 * tall)
        # Deep tissue has a straight foot too, where the picture ends.
        if not is_low_and_long or tall < 0.08 * height or y + tall == height:
            continue
        # Above it there is a picture, and a dark gap between the two.
        above = solid[:y, x : x + width].mean(1)
        if above.mean() > 0.08 and above[y // 2 :].min() < 0.1:
            own = labels[y : y + tall, x : x + width] == label
            if _is_trace(own) or _is_trace(own[::-1]):
                return True
    return False


def _is_trace(lit: np.ndarray) -> bool:
    """Whether it stands on a straight line, and rises and falls at least twice."""
    tops, feet = lit.argmax(0), lit[::-1].argmax(0)
    if (abs(feet - np.median(feet)) <= 1).mean() < 0.7:
        return False
    heights = len(lit) - tops - np.median(feet)
    high, low = heights > 0.75 * heights.max(), heights < 0.55 * heights.max()
    return bool(np.count_nonzero(np.diff(high[high | low])) >= 4)

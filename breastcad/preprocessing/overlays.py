"""Paint out the calipers and lettering that a scanner draws over an ultrasound picture.

The beam smears every echo sideways, so a thin stroke that brightens steeply from one pixel to the
next is taken for ink. A calcification is seldom that steep, but a nearly white one on black can be.
Strokes that resizing has blurred, or that lie in coarse speckle, are left alone; training draws
such overlays in, so that the models learn to bear them.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from breastcad.imaging.masks import block
from breastcad.imaging.scan import Pixels

_DIMMEST_INK = 130
_STEP = 36  # grey levels, from one pixel to the next
_STEP_PER_ROUGHNESS = 5  # and so many times the usual step nearby, on top of that
_SAME_INK = 0.82  # of the level of a stroke that is certain
_PLACES_AT_ONCE = 4096


def without_overlays(pixels: Pixels) -> Pixels:
    ink = _ink(pixels)
    if not ink.any():
        return pixels
    with_fringe = cv2.dilate(ink, block(3))
    return np.asarray(cv2.inpaint(pixels, with_fringe, 2, cv2.INPAINT_NS), np.uint8)


def _ink(pixels: Pixels) -> Pixels:
    """1 on the certain strokes, and on what joins them in the same ink, such as a cross's bar."""
    width = 2 * min(max(round(min(pixels.shape) / 200), 2), 6) + 1  # more than any stroke's
    near = 4 * width + 1
    certain = _certain_strokes(pixels, width, near)
    if not certain.any():
        return certain.astype(np.uint8)

    level = cv2.dilate(pixels * certain, block(near))
    thin = cv2.morphologyEx(pixels, cv2.MORPH_TOPHAT, block(width)) >= _STEP // 3
    likely = certain | (thin & (level > 0) & (pixels >= _SAME_INK * level))
    _, strokes = cv2.connectedComponents(likely.astype(np.uint8))
    return np.isin(strokes, strokes[certain], kind="table").astype(np.uint8)


def _certain_strokes(pixels: Pixels, width: int, near: int) -> NDArray[np.bool_]:
    narrow = cv2.morphologyEx(pixels, cv2.MORPH_TOPHAT, block(1, width))
    steps = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, block(1, 2))
    steepness = np.minimum(narrow, cv2.dilate(steps, block(1, 3)))
    certain = (steepness > _STEP) & (pixels >= _DIMMEST_INK)
    # A median is slow, so it is taken only round the few pixels that are still in question.
    around = sliding_window_view(np.pad(steps, near // 2, "edge"), (near, near))
    places = np.flatnonzero(certain)
    for start in range(0, len(places), _PLACES_AT_ONCE):
        at = np.unravel_index(places[start : start + _PLACES_AT_ONCE], pixels.shape)
        rough = (steepness[at] - _STEP - 1) // _STEP_PER_ROUGHNESS  # the most that it may be
        certain[at] = (around[at] <= rough[:, None, None]).mean((1, 2)) > 0.5
    return certain

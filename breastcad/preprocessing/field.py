"""Find the ultrasound field or the breast among margins, labels and rulers.

Both searches give the same crop whether or not the picture has a margin round it, which is what
makes a scanner's screenshot and a tidy export read alike.
"""

import cv2
import numpy as np

from breastcad.imaging.masks import block
from breastcad.imaging.scan import Box, Pixels
from breastcad.preprocessing.margins import inside_margins

_WORKING_SIDE = 900  # larger pictures are searched on every n-th pixel


def ultrasound_field(pixels: Pixels) -> Box:
    inner = inside_margins(pixels)
    return _field(pixels[inner.slices]).moved_into(inner)


def breast(pixels: Pixels) -> tuple[Box, Pixels]:
    """The breast's bounding box, and its silhouette over that box (0 or 1, at any scale)."""
    inner = inside_margins(pixels)
    box, silhouette = _breast(pixels[inner.slices], framed=inner != _whole(pixels))
    return box.moved_into(inner), silhouette


def chest_wall_is_right(silhouette: Pixels) -> bool:
    quarter = max(1, silhouette.shape[1] // 4)
    return bool(silhouette[:, -quarter:].sum() > silhouette[:, :quarter].sum())


def is_breast_shaped(pixels: Pixels) -> bool:
    """A breast is cut straight at the chest wall and tapers away; a body's slice is even."""
    filled = breast(pixels)[1].mean(0)
    edge = max(1, len(filled) // 12)
    ends = sorted((filled[:edge].mean(), filled[-edge:].mean()))
    return bool(ends[1] > 0.75 and ends[0] < 0.6 and ends[1] - ends[0] > 0.3)


def lies_on_its_side(silhouette: Pixels) -> bool:
    """Whether a mammogram's chest wall is at its top or bottom, as after a quarter turn."""
    across, down = (_fuller_end(silhouette.mean(axis)) for axis in (0, 1))
    return down > 0.8 and down > across + 0.15


def _fuller_end(filled: np.ndarray) -> float:
    edge = max(1, len(filled) // 25)
    return float(max(filled[:edge].mean(), filled[-edge:].mean()))


def _field(pixels: Pixels) -> Box:
    small, step = _thinned(pixels)
    contrast = cv2.absdiff(small, np.full_like(small, _margin_level(small, share=0.6)))
    # Title bars are perfectly flat, which speckle never is; text and rulers are thin.
    level = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, block(3)) == 0
    flat = cv2.dilate(_opened(level.astype(np.uint8), 9), block(3))
    solid = _opened(((contrast > 2) & ((flat == 0) | (contrast < 24))).astype(np.uint8), 11)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(solid, connectivity=4)
    if len(stats) < 2:
        return _whole(pixels)
    left, _, width, height, area = stats[1:].T
    main = area.argmax()
    # A black shadow can cut the field in two, so every large piece counts, but for a status bar:
    # a thin strip that overhangs the field on both sides.
    overhang = np.minimum(left[main] - left, left + width - left[main] - width[main])
    bar = (height < 0.25 * height[main]) & (overhang > 0.1 * width[main])
    kept = 1 + np.flatnonzero((area >= 0.2 * area[main]) & ~bar)
    tissue = np.logical_or.reduce([labels == label for label in kept.tolist()])
    y0, y1 = _span(tissue.sum(1), contrast[:, tissue.any(0)].mean(1))
    x0, x1 = _span(tissue.sum(0), contrast[tissue.any(1)].mean(0))
    return _scaled(Box(x0, y0, x1, y1), step, pixels)


def _breast(pixels: Pixels, framed: bool) -> tuple[Box, Pixels]:
    small, step = _thinned(pixels)
    # A margin that was taken off may have left a blurred line, which is not the background.
    background = _margin_level(small[3:-3, 3:-3] if framed else small, share=0.3)
    contrast = cv2.absdiff(small, np.full_like(small, background))
    solid = _opened((cv2.medianBlur(contrast, 3) > 8).astype(np.uint8), 5)
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return _whole(pixels), np.ones_like(small)
    outline = max(outlines, key=cv2.contourArea)
    x, y, width, height = cv2.boundingRect(outline)
    silhouette = np.zeros_like(small)
    # The hull keeps dark fat that the threshold bites out of a low-energy image.
    cv2.fillConvexPoly(silhouette, cv2.convexHull(outline), (1,))
    box = Box(x, y, x + width, y + height)
    return _scaled(box, step, pixels), silhouette[box.slices]


def _margin_level(pixels: Pixels, share: float) -> int:
    """The grey level of a plain margin, if it fills that share of the border; else black."""
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]).astype(int)
    commonest = int(np.bincount(border).argmax())
    return commonest if (abs(border - commonest) <= 1).mean() >= share else 0


def _span(coverage: np.ndarray, brightness: np.ndarray) -> tuple[int, int]:
    """First and last line with real coverage, less any JPEG ringing that spills past an edge."""
    lines = np.flatnonzero(coverage >= 0.15 * coverage.max())
    start, stop = int(lines[0]), int(lines[-1]) + 1
    if stop - start > 48:
        faint = 0.15 * brightness[start + 8 : start + 12].mean()
        start += int(np.argmax(brightness[start : start + 12] >= faint))
        faint = 0.15 * brightness[stop - 12 : stop - 8].mean()
        stop -= int(np.argmax(brightness[stop - 12 : stop][::-1] >= faint))
    return start, stop


def _thinned(pixels: Pixels) -> tuple[Pixels, int]:
    step = max(1, min(pixels.shape) // _WORKING_SIDE)
    return np.ascontiguousarray(pixels[::step, ::step]), step


def _scaled(box: Box, step: int, pixels: Pixels) -> Box:
    height, width = pixels.shape
    return Box(box.x0 * step, box.y0 * step, min(box.x1 * step, width), min(box.y1 * step, height))


def _whole(pixels: Pixels) -> Box:
    return Box(0, 0, pixels.shape[1], pixels.shape[0])


def _opened(mask: Pixels, side: int) -> Pixels:
    # Beyond the edge counts as empty, exactly as a margin would.
    opened = cv2.morphologyEx(
        mask, cv2.MORPH_OPEN, block(side), borderType=cv2.BORDER_CONSTANT, borderValue=(0,)
    )
    return opened.astype(np.uint8)

"""Pictures whose background is not black: captured video, scanned film, and noisy air."""

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.imaging.depth import shrunk, thinned
from breastcad.imaging.masks import block, grown
from breastcad.imaging.scan import Pixels

_VIDEO_BLACK, _VIDEO_WHITE = 16, 235
_FROM_VIDEO = np.interp(np.arange(256), (_VIDEO_BLACK, _VIDEO_WHITE), (0, 255)).round()
_WORKING_SIDE = 384
_DARKEST_AIR, _PALEST_AIR = 3, 70  # darker air does no harm, and a paler background is a page
_FAINTEST_TISSUE = 16
_CLEAR = 225  # and brighter: film that no X-rays reached
_LEAST_AIR = 0.08  # of the picture


def has_video_greys(pixels: Pixels) -> bool:
    """Whether it has a plain margin of video's black, and nothing much beyond video's range.

    Many scanners never show tissue as darker than that, so the range alone says nothing.
    """
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]).astype(int)
    if (abs(border - _VIDEO_BLACK) <= 1).mean() < 0.5:
        return False
    few = thinned(pixels, 200)
    return bool(((few < _VIDEO_BLACK - 6) | (few > _VIDEO_WHITE + 6)).mean() < 0.01)


def from_video_greys(picture: Pixels) -> Pixels:
    return _FROM_VIDEO.astype(np.uint8)[picture]


def has_grey_air(mammogram: Pixels) -> bool:
    return _air(mammogram) is not None


def with_black_air(mammogram: Pixels) -> Pixels:
    """The breast's own greys are left as they are."""
    air = _air(mammogram)
    if air is None:
        return mammogram
    mask = cv2.resize(air.astype(np.uint8) * 255, mammogram.shape[::-1]) > 127
    return np.where(mask, 0, mammogram).astype(np.uint8)


def is_film(mammogram: Pixels) -> bool:
    """Whether it has fog where the air is, and an edge that was never exposed."""
    edges = (mammogram[:3], mammogram[-3:], mammogram[:, :3], mammogram[:, -3:])
    return any((edge >= _CLEAR).mean() > 0.9 for edge in edges) and has_grey_air(mammogram)


def from_film(film: Pixels) -> Pixels:
    """With black air, and with the clear edges and labels black too."""
    air = _air(film)
    if air is None:
        return film
    clear = cv2.resize(film, air.shape[::-1], interpolation=cv2.INTER_AREA) >= _CLEAR
    # An edge runs the film's whole length, and a label lies in the air. Dense tissue does neither.
    edges = (clear.mean(0) > 0.9) | (clear.mean(1) > 0.9)[:, None]
    inside = ~air & ~grown(edges, 9)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(inside.astype(np.uint8))
    if count < 2:
        return film
    breast = labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    mask = cv2.resize(breast.astype(np.uint8) * 255, film.shape[::-1]) > 127
    return np.where(mask, film, 0).astype(np.uint8)


def _air(mammogram: Pixels) -> NDArray[np.bool_] | None:
    """The air round the breast, at a small scale; None if it is black, or can't be found."""
    small = shrunk(mammogram, _WORKING_SIDE / max(mammogram.shape))
    smooth = cv2.GaussianBlur(small.astype(np.float32), (0, 0), 1.2)
    # The air is at the corners beyond the nipple, where a label or a black box may be too.
    height, width = smooth.shape
    rim = np.ones_like(smooth, bool)
    rim[height // 8 : -height // 8, width // 8 : -width // 8] = False
    counts = np.bincount(smooth[rim].round().astype(int), minlength=256)
    level = int(np.convolve(counts, np.ones(3), "same")[:_PALEST_AIR].argmax())
    near = smooth[rim & (abs(smooth - level) <= 6)]
    if level < _DARKEST_AIR or not near.size or (smooth < level / 4).mean() > _LEAST_AIR:
        return None
    spread = 1.5 * float(np.median(abs(near - np.median(near))))
    plain = abs(smooth - np.median(near)) <= max(3, 4 * spread)
    dark = (plain | (smooth < min(level, _FAINTEST_TISSUE))).astype(np.uint8)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(dark, connectivity=4)
    large = [n for n in range(1, count) if stats[n, cv2.CC_STAT_AREA] > 0.005 * dark.size]
    outside = np.isin(labels, np.intersect1d(large, labels[rim]))
    # Closing takes in the specks that noise leaves.
    air = cv2.morphologyEx(outside.astype(np.uint8), cv2.MORPH_CLOSE, block(3)) > 0
    return air if _LEAST_AIR < air.mean() < 0.97 else None

"""Signs in the pixels alone that an image is blank, a repeat, or not plain B-mode ultrasound."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from breastcad.imaging.depth import chroma_of
from breastcad.imaging.masks import block, opened
from breastcad.imaging.scan import Floats, Pixels

FEWEST_PIXELS = 192  # along the longer side of a field; `python -m benchmarks.detail` shows why
FEWEST_TRUSTED_PIXELS = 256  # the same, under which an ultrasound reading defers
_WORKING_SIDE = 640
_LARGEST_MARKER = 0.04  # of the field
_OFF_THE_TINT = 40  # levels


def is_blank(square: Pixels) -> bool:
    low, high = np.percentile(square, [0.5, 99.5])
    return bool(high - low < 6)


def has_colour_overlay(rgb: Pixels) -> bool:
    """Whether Doppler or elastography has painted the field.

    A tint, calipers, labels, the maker's logo and a body marker are coloured too, and ordinary.
    """
    scale = _WORKING_SIDE / max(rgb.shape[:2])
    field = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST).astype(
        np.uint8
    )
    if 2 * int(chroma_of(field).max()) <= _OFF_THE_TINT:  # as in most, which spares the rest
        return False
    hsv = cv2.cvtColor(field, cv2.COLOR_RGB2HSV).astype(np.uint8)
    coloured = _coloured(field, hsv)
    if opened(coloured, 9).mean() > _LARGEST_MARKER:
        return True
    strong = (coloured & (hsv[..., 1] > 180)).astype(np.uint8)
    outlines, _ = cv2.findContours(strong, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return any(_is_flow(outline, strong, hsv) for outline in outlines if len(outline) > 4)


def _coloured(field: Pixels, hsv: Pixels) -> NDArray[np.bool_]:
    """Pixels that a tint does not explain: a tint gives each grey level one mild colour."""
    brightest = hsv[..., 2]
    red, green, blue = cv2.split(field.astype(np.int16))
    chroma, bands = (red - green, blue - green), brightest // 16
    apart = (abs(each - cv2.LUT(bands, _tint(bands, each))) > _OFF_THE_TINT for each in chroma)
    return np.logical_or(*apart) | ((hsv[..., 1] > 204) & (brightest > 130))


def _tint(bands: Pixels, chroma: np.ndarray) -> Floats:
    """A table of the median chroma in each band of brightness."""
    pairs = bands[::4, ::4].astype(np.intp) * 511 + chroma[::4, ::4] + 255
    ranks = np.bincount(pairs.ravel(), minlength=16 * 511).reshape(16, 511).cumsum(1)
    half = ranks[:, -1:] / 2
    medians = ((ranks < half).sum(1) + (ranks <= half).sum(1)) / 2 - 255
    return np.pad(np.where(half[:, 0], medians, 0), (0, 240)).astype(np.float32)


def _is_flow(outline: np.ndarray, strong: Pixels, hsv: Pixels) -> bool:
    """Flow is a red or blue blot. Letters and calipers are strokes, and a label is a rectangle."""
    x, y, width, height = cv2.boundingRect(outline)
    rows, columns = strong.shape
    # Logos, body markers and captions keep to the rim of the field.
    inwards = min(x + width / 2, columns - x - width / 2) / columns
    downwards = min(y + height / 2, rows - y - height / 2) / rows
    if min(inwards, downwards) < 0.03 or max(inwards, downwards) < 0.15:
        return False
    within = np.zeros((height, width), np.uint8)
    cv2.drawContours(within, [outline], 0, (1,), cv2.FILLED, offset=(-x, -y))
    patch = within * strong[y : y + height, x : x + width]
    hue, _, brightness = hsv[y : y + height, x : x + width][patch > 0].T
    if ((hue < 15) | (hue > 170) | ((hue > 98) & (hue < 130))).mean() < 0.4:  # in half degrees
        return False
    radius = cv2.distanceTransform(np.pad(patch, 1), cv2.DIST_L2, 3).max()
    hull = cv2.fillConvexPoly(np.zeros_like(patch), cv2.convexHull(outline) - (x, y), (1,))
    solid = patch.sum() > 0.8 * hull.sum()
    if within.mean() > 0.92 and radius > 4:
        return False
    # Whatever the scanner draws has one bright colour, where flow fades towards its rim.
    fades = np.percentile(brightness, 25) < 130
    if fades:
        return bool(radius >= 2.8 if solid else radius >= 3.8)
    return bool(solid and radius >= 7)


def is_split_screen(field: Pixels) -> bool:
    """Whether two panes meet near the middle, at a dark gutter or a seam down the whole depth."""
    height, width = field.shape
    if width < 0.9 * height:
        return False
    strips = cv2.resize(field, (width, 32), interpolation=cv2.INTER_AREA).astype(np.float32)
    middle = slice(int(0.42 * width), int(0.58 * width))
    # A shadow spares the skin, so only a gutter is black from the very top.
    brightest = strips.max(0)
    gutter = brightest[middle].min() < min(6, 0.1 * np.median(brightest))
    # A caliper or a Doppler box draws a line too, but a shorter one, with like tissue either side.
    divider = np.percentile(_steps(strips), 10, axis=0)
    seam = np.median(_steps(np.sort(sliding_window_view(strips, 7, axis=1))[..., 3]), 0)
    sharp = 5 * np.percentile(seam, 75) + 2
    return bool(gutter or seam[middle].max() > sharp or divider[middle].max() > 2 * sharp)


def _steps(strips: np.ndarray) -> np.ndarray:
    return abs(strips[:, 2:] - strips[:, :-2])


def is_sector(field: Pixels) -> bool:
    """Whether the field fans out from a narrow top. Breasts are scanned with linear probes."""
    lit = cv2.resize(field, (64, 64), interpolation=cv2.INTER_AREA) > 4
    widths = lit.sum(1)
    return bool(widths[1:4].max() < 0.55 * widths.max())


def is_trapezoid(field: Pixels) -> bool:
    """Whether both upper corners are black wedges, as when a linear probe fans its beams."""
    lit = cv2.resize(field, (200, 100), interpolation=cv2.INTER_AREA)[2:36] > 6
    return _has_wedge(lit.argmax(1)) and _has_wedge(lit[:, ::-1].argmax(1))


def _has_wedge(insets: np.ndarray) -> bool:
    """A shadow beside the skin is black too, but its edge is not straight."""
    depths, half = np.arange(len(insets)), len(insets) // 2
    slope = np.median(insets[half : 2 * half] - insets[:half]) / half
    top = np.median(insets - slope * depths)
    straight = np.median(abs(insets - top - slope * depths)) < 1
    return bool(top >= 8 and slope < -0.05 and straight)


def is_same_picture(square: Pixels, other: Pixels) -> bool:
    """Whether two prepared squares show one exposure, however each was resized or compressed."""
    thumbnails = [cv2.resize(s, (96, 96), interpolation=cv2.INTER_AREA) for s in (square, other)]
    # All breasts have much the same outline, so only the detail inside it is compared.
    inside = cv2.erode(np.minimum(*thumbnails), block(7)) > 0
    one, two = ((t - cv2.blur(t.astype(np.float32), (7, 7)))[inside] for t in thumbnails)
    alike = one @ two > 0.96 * np.linalg.norm(one) * np.linalg.norm(two)
    changed = cv2.blur(cv2.absdiff(*thumbnails), (5, 5))[inside] > 24  # in any one place
    return bool((alike and not changed.any()) or np.array_equal(square, other))

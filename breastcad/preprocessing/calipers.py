"""Find what a sonographer measured, from the calipers that the scanner drew on the picture."""

import itertools
from dataclasses import dataclass

import cv2
import numpy as np

from breastcad.imaging.scan import Box, Pixels

_UPRIGHT, _TILTED = ((1, 0), (0, 1)), ((1, 1), (1, -1))  # the two strokes of + and of ×
# An arm's first and last pixel from the centre, which may be hollow; and how far off its sides are.
_ARMS = ((2, 4, 2), (3, 5, 2), (4, 8, 3))
_RULED = (12, 20, 2)  # the same, for a line that is too long to be an arm
_LINE = 40  # pixels above and below a cross, which no arm reaches
_CONTRAST = 18  # grey levels, of every arm over the tissue on both sides of it
_DIMMEST = 120
_EDGE = 3  # pixels that are blanked, as a shift wraps round
_MOST_CROSSES = 8  # more are a pattern, or lettering
_SHORTEST = 16  # pixels between two crosses
_ACROSS = 0.7  # of the measured diameter: a lesion's usual width, where only one was measured
_LOOSE = 0.1  # of its size, which a box adds on each side


@dataclass(frozen=True)
class _Cross:
    x: int
    y: int
    tilted: bool
    contrast: float


def measured_boxes(pixels: Pixels) -> list[Box]:
    """A loose box round each place that lies between a pair of crosses, or two such pairs."""
    crosses = [cross for cross in _crosses(pixels) if not _is_on_a_line(cross, pixels)]
    if len(crosses) > _MOST_CROSSES:
        return []
    boxes = []
    while group := _two_diameters(crosses) or _three_ends(crosses) or _one_diameter(crosses):
        crosses = [cross for cross in crosses if cross not in group]
        boxes.append(_box_round(group, pixels.shape))
    return boxes


def _crosses(pixels: Pixels) -> list[_Cross]:
    """The clearest first. Tissue has bright lines, but not four that meet."""
    found: list[_Cross] = []
    pixels = np.pad(pixels[_EDGE:-_EDGE, _EDGE:-_EDGE], _EDGE)
    ruled = _arms(pixels, (1, 0), *_RULED) >= _CONTRAST  # as the side of a Doppler box is
    for strokes, arm in itertools.product((_UPRIGHT, _TILTED), _ARMS):
        contrast = _arms(pixels, strokes[0], *arm)
        if contrast.max() < _CONTRAST:  # as in most pictures, which spares the second stroke
            continue
        contrast = np.minimum(contrast, _arms(pixels, strokes[1], *arm))
        for place in np.flatnonzero((contrast >= _CONTRAST) & ~ruled).tolist():
            y, x = divmod(place, pixels.shape[1])  # np.nonzero is ten times slower on a picture
            found.append(_Cross(x, y, strokes is _TILTED, float(contrast[y, x])))
    kept: list[_Cross] = []
    for cross in sorted(found, key=lambda each: -each.contrast):
        if len(kept) <= 2 * _MOST_CROSSES and all(_apart(cross, x) >= _SHORTEST for x in kept):
            kept.append(cross)
    return kept


def _is_on_a_line(cross: _Cross, pixels: Pixels) -> bool:
    """Bright tissue hides the side of a Doppler box from `_arms`, but it keeps its own grey."""
    column = pixels[:, cross.x].astype(int)
    grey = np.median(column[max(cross.y - _LINE, 0) : cross.y + _LINE])
    halves = column[: cross.y][-_LINE:], column[cross.y :][:_LINE]
    return bool(grey >= _DIMMEST and all(np.mean(abs(x - grey) <= 10) >= 0.6 for x in halves))


def _arms(pixels: Pixels, stroke: tuple[int, int], first: int, last: int, gap: int) -> Pixels:
    """For each pixel, the least contrast along the two arms that would leave it in that line."""
    down, across = stroke
    sides = [_shifted(pixels, sign * gap * across, -sign * gap * down) for sign in (1, -1)]
    ridge = cv2.subtract(
        cv2.threshold(pixels, _DIMMEST - 1, 0, cv2.THRESH_TOZERO)[1], cv2.max(*sides)
    )
    arms = np.zeros((2 * last + 1, 2 * last + 1), np.uint8)
    for step in (*range(first, last + 1), *range(-last, 1 - first)):
        arms[last + step * down, last + step * across] = 1
    return np.asarray(cv2.erode(ridge, arms, borderValue=(0,)), np.uint8)


def _shifted(pixels: Pixels, down: int, across: int) -> Pixels:
    return np.roll(pixels, (down, across), (0, 1))


def _two_diameters(crosses: list[_Cross]) -> tuple[_Cross, ...]:
    """Four crosses that are the corners of a convex figure, with opposite ones of one style."""
    for a, b, c, d in itertools.permutations(crosses, 4):
        turns = [_turn(*corner) for corner in ((a, c, b), (c, b, d), (b, d, a), (d, a, c))]
        if (a.tilted, c.tilted) == (b.tilted, d.tilted) and min(turns) > 0:
            return a, b, c, d
    return ()


def _three_ends(crosses: list[_Cross]) -> tuple[_Cross, ...]:
    """Two diameters, with one of their crosses lost in bright tissue."""
    return tuple(crosses) if len(crosses) == 3 else ()


def _one_diameter(crosses: list[_Cross]) -> tuple[_Cross, ...]:
    pairs = (
        pair for pair in itertools.combinations(crosses, 2) if pair[0].tilted == pair[1].tilted
    )
    return min(pairs, key=lambda pair: _apart(*pair), default=())


def _box_round(crosses: tuple[_Cross, ...], shape: tuple[int, ...]) -> Box:
    points = np.array([(cross.x, cross.y) for cross in crosses], float)
    centre, half = (points.min(0) + points.max(0)) / 2, np.ptp(points, axis=0) / 2
    if len(crosses) == 2:  # round an ellipse on that diameter
        half = np.hypot(half, _ACROSS * half[::-1])
    half = np.maximum(half, half[::-1] / 4)
    ends = centre + np.outer((-1, 1), half * (1 + 2 * _LOOSE))
    return Box(*ends.clip(0, shape[::-1]).round().astype(int).ravel().tolist())


def _apart(one: _Cross, other: _Cross) -> float:
    return float(np.hypot(one.x - other.x, one.y - other.y))


def _turn(a: _Cross, b: _Cross, c: _Cross) -> int:
    return (b.x - a.x) * (c.y - b.y) - (b.y - a.y) * (c.x - b.x)

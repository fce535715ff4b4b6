"""Take off what was put round a picture: a page, a frame, or a strip along any edge."""

import numpy as np

from breastcad.imaging.scan import Box, Pixels

_BLACK = 2
_LAYERS = 12  # a frame may take one step for each of its sides
_SMALLEST_SIDE = 48
_BLUR = 2  # lines over which resizing or compression spreads an edge


def inside_margins(pixels: Pixels) -> Box:
    """The picture within its plain margins and strips.

    Black is also the background of a scan itself, so it comes off only to reach a brighter margin.
    """
    box = kept = Box(0, 0, pixels.shape[1], pixels.shape[0])
    for _ in range(_LAYERS):
        picture = pixels[box.slices]
        for level in _edge_levels(picture):
            if inner := _within(picture, level):
                x, y = box.x0, box.y0
                box = Box(inner.x0 + x, inner.y0 + y, inner.x1 + x, inner.y1 + y)
                kept = box if level > _BLACK else kept
                break
        else:
            break
    return kept


def _edge_levels(picture: Pixels) -> list[int]:
    """The grey level of each edge that mostly has one, brightest first."""
    levels = set()
    for edge in (picture[0], picture[-1], picture[:, 0], picture[:, -1]):
        level = int(np.median(edge))
        if _is_near(edge, level).mean() >= 0.7:
            levels.add(level)
    return sorted(levels, reverse=True)


def _within(picture: Pixels, level: int) -> Box | None:
    """The rectangle that a margin of this level leaves; None if there is no such margin."""
    height, width = picture.shape
    rows = ~_is_near(picture[:, :: max(1, width // 200)], level)
    columns = ~_is_near(picture[:: max(1, height // 200)], level)
    (y0, y1), (x0, x1) = _filled_span(rows.mean(1)), _filled_span(columns.mean(0))
    inner = Box(x0, y0, x1, y1)
    smaller = (inner.width, inner.height) != (width, height)
    return inner if smaller and min(inner.width, inner.height) >= _SMALLEST_SIDE else None


def _filled_span(filled: np.ndarray) -> tuple[int, int]:
    return _margin_width(filled), len(filled) - _margin_width(filled[::-1])


def _margin_width(filled: np.ndarray) -> int:
    """How many lines at the start are margin, from the share of each line that differs from it.

    A margin ends all at once along a straight line. Text on it fills under half of a line, and
    a breast on a grey background fills more and more.
    """
    full = filled >= 0.7 * filled.max()
    width = int(full.argmax())
    if not width or filled[max(0, width - 1 - 4 * _BLUR) : width].min() > 0.35 * filled.max():
        return 0
    return width if filled[:width].mean() < 0.35 * filled.max() else 0


def _is_near(pixels: Pixels, level: int) -> np.ndarray:
    # Nothing in a scan is as plain and bright as paper, so paper may be more uneven.
    tolerance = 10 if level > 215 else 2
    return (pixels >= max(level - tolerance, 0)) & (pixels <= min(level + tolerance, 255))

"""Masks of marked pixels: growing and opening them, and taking them apart into connected pieces."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.imaging.scan import Box, Pixels

Mask = NDArray[np.bool_]


def pieces_of(
    mask: Mask, longer_than: int = 0, wanted: Callable[[Box], bool] = lambda _: True
) -> Iterator[tuple[Box, Mask]]:
    """Each piece's box, and the piece within it. Tracing is far quicker than labelling it all."""
    outlines, tree = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for number, outline in enumerate(outlines):
        x, y, width, height = cv2.boundingRect(outline)
        is_hole = tree[0, number, 3] >= 0
        if max(width, height) <= longer_than or is_hole:
            continue
        box, (column, row) = Box(x, y, x + width, y + height), outline[0, 0]
        if wanted(box):
            labels = cv2.connectedComponents(mask[box.slices].view(np.uint8))[1]
            yield box, labels == labels[row - y, column - x]


def pieces_with(mask: Mask, sign: Mask, fewest: int) -> Mask:
    """The pieces in which so many pixels have that sign."""
    kept = np.zeros_like(mask)
    for box, piece in pieces_of(mask):
        if np.count_nonzero(piece & sign[box.slices]) >= fewest:
            kept[box.slices] |= piece
    return kept


def grown(mask: Mask, side: int) -> Mask:
    return cv2.dilate(mask.view(np.uint8), block(side)).view(bool) if mask.any() else mask


def opened(mask: Mask, side: int) -> Mask:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, block(side)).view(bool)


def block(rows: int, columns: int | None = None) -> Pixels:
    """A kernel for OpenCV's morphology. It is square unless `columns` is given."""
    return np.ones((rows, columns or rows), np.uint8)

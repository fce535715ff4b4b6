"""A scan that was printed on a report's page."""

from dataclasses import replace

import cv2
import numpy as np

from breastcad.errors import RefusedError
from breastcad.imaging.masks import block
from breastcad.imaging.scan import Box, Pixels, Scan
from breastcad.notes import Note, Why

_PAPER = 215  # and brighter
_WORKING_SIDE = 600
_SMALLEST_PICTURE = 0.015  # of the page; a logo is smaller
_MOST_PICTURED = 0.6  # of the page: with more, the paper is only a margin
_LEAST_PRINT = 0.002  # of the paper


def without_page(scan: Scan) -> Scan:
    """If it is a page, with all but its picture made black. No pixel moves."""
    pictures = _pictures_on(scan.pixels)
    if not pictures:
        return scan
    if len(pictures) > 1:
        raise RefusedError(
            f"it is a page with {len(pictures)} pictures on it. Give each as a file of its own"
        )
    kept = np.zeros_like(scan.pixels)
    kept[pictures[0].slices] = 1
    pixels = scan.pixels * kept
    colour = None if scan.colour is None else scan.colour * kept[..., None]
    return replace(scan, pixels=pixels, colour=colour, notes=(*scan.notes, Note(Why.ON_A_PAGE)))


def _pictures_on(pixels: Pixels) -> list[Box]:
    """Its dark rectangles; none unless they lie among print, on paper."""
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    if (border > _PAPER).mean() < 0.7:
        return []
    step = max(1, max(pixels.shape) // _WORKING_SIDE)
    small = pixels[::step, ::step]
    inked = (small <= _PAPER).astype(np.uint8)
    solid = cv2.morphologyEx(inked, cv2.MORPH_OPEN, block(7))
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    paper, pictures = np.ones_like(inked, bool), []
    for outline in outlines:
        x, y, width, height = cv2.boundingRect(outline)
        own = small[y : y + height, x : x + width]
        is_rectangle = cv2.contourArea(cv2.convexHull(outline)) > 0.9 * own.size
        # A letterhead's banner is a dark rectangle too, but a long or a plain one.
        is_scan = max(own.shape) < 4 * min(own.shape) and np.median(own) < 170 and own.std() > 8
        if own.size > _SMALLEST_PICTURE * small.size and is_rectangle and is_scan:
            paper[y : y + height, x : x + width] = False
            corners = (x - 1, y - 1, x + width + 1, y + height + 1)
            pictures.append(_to_its_edges(Box(*(max(0, step * at) for at in corners)), pixels))
    is_page = paper.mean() > 1 - _MOST_PICTURED and inked[paper].mean() > _LEAST_PRINT
    return pictures if is_page else []


def _to_its_edges(box: Box, pixels: Pixels) -> Box:
    inked = pixels[box.slices] <= _PAPER
    columns, rows = (np.flatnonzero(inked.mean(axis) > 0.3).tolist() for axis in (0, 1))
    return Box(columns[0], rows[0], columns[-1] + 1, rows[-1] + 1).moved_into(box)

"""Separate lesions in a map of logits, and the region that a reader gives."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from breastcad.calibration.logistic import sigmoid
from breastcad.imaging.scan import Corners, Floats

_FAINTEST = -3.0  # below this logit, nothing counts as a further region
_MOST_REGIONS = 5
_WORTH_JUDGING = 0.3  # a further region's score
_FEWEST_CELLS = 4  # of the map; anything smaller is a speck, and never a finding
_DRAWING_SIDE = 320
_SOFTNESS = 0.8  # of a given outline's mask, in cells: about that of the localiser's own


@dataclass(frozen=True, eq=False)
class Region:
    area: Floats  # 1 over the region and a little beyond, else 0
    relief: Floats  # positive inside the outline
    peak: tuple[float, float]  # across and down, as fractions of the map's side
    score: float
    weights: Floats | None = None  # a soft mask, where the outline was given and not found


def find_regions(logits: Floats) -> list[Region]:
    """Strongest first. There is always one, however faint."""
    regions: list[Region] = []
    left = logits.copy()
    while len(regions) < _MOST_REGIONS and (not regions or left.max() > _FAINTEST):
        region = _grow(left, widen=not regions)
        if not regions or (region.relief > 0).sum() >= _FEWEST_CELLS:
            regions.append(region)
        # Clear the region's skirts too, or they would come back as regions of their own.
        _, hills = cv2.connectedComponents((left > _FAINTEST).astype(np.uint8))
        skirt = np.isin(hills, hills[region.relief > 0]) & (hills > 0)
        _, cores = cv2.connectedComponents((left > 0).astype(np.uint8))
        distinct = (cores > 0) & ~np.isin(cores, cores[region.area > 0])
        left[(skirt & ~distinct) | (region.area > 0)] = -30
    return regions


def candidates(logits: Floats) -> list[Region]:
    """The regions that are worth the time to judge."""
    first, *rest = find_regions(logits)
    return [first, *(region for region in rest if region.score >= _WORTH_JUDGING)]


def region_at(logits: Floats, box: Corners) -> Region:
    """The region in a box, or around a click (a box of no size), in fractions of the map's side.

    Where the map shows nothing, it is an ellipse in the box, or a small disc round the click.
    """
    side = len(logits)
    x0, y0, x1, y1 = (min(max(int(edge * side), 0), side - 1) for edge in box)
    centre, half = np.add(box[:2], box[2:]) / 2, np.subtract(box[2:], box[:2]) / 2
    if (x0, y0) == (x1, y1):
        for region in find_regions(logits):
            if region.area[y0, x0]:
                return region
        reach, half = side // 12, np.full(2, 1 / 24)
        x0, y0, x1, y1 = max(x0 - reach, 0), max(y0 - reach, 0), x1 + reach, y1 + reach
    within = np.full_like(logits, -30)
    within[y0 : y1 + 1, x0 : x1 + 1] = logits[y0 : y1 + 1, x0 : x1 + 1]
    if within.max() < 0:
        turns = np.linspace(0, 2 * np.pi, 48, endpoint=False)
        return region_inside(
            centre + half * np.column_stack([np.cos(turns), np.sin(turns)]), logits
        )
    region = _grow(within)
    return Region(region.area * (within > -30), region.relief, region.peak, region.score)


def region_inside(outline: ArrayLike, logits: Floats) -> Region:
    """The region of an outline that is given, in fractions of the map's side. It is never empty."""
    points = np.clip(outline, 0, 1) * _DRAWING_SIDE - 0.5
    corners = points.round().clip(0, _DRAWING_SIDE - 1).astype(np.int32)
    inside = cv2.fillPoly(np.zeros((_DRAWING_SIDE,) * 2, np.uint8), [corners], (1,))
    cells = cv2.resize(inside.astype(np.float32), logits.shape, interpolation=cv2.INTER_AREA)
    weights = np.asarray(cv2.GaussianBlur(cells, (5, 5), _SOFTNESS), np.float32)
    weights = np.maximum(weights / weights.max() - 0.2, 0) / np.float32(0.8)
    depth = cv2.distanceTransform(np.pad(inside, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    row, column = np.unravel_index(depth.argmax(), depth.shape)
    peak = (int(column) + 0.5) / _DRAWING_SIDE, (int(row) + 0.5) / _DRAWING_SIDE
    area, relief = (weights > 0).astype(np.float32), inside.astype(np.float32) * 8 - 4
    return Region(area, relief, peak, float(sigmoid(logits[area > 0].max() / 2)), weights)


def _grow(logits: Floats, widen: bool = True) -> Region:
    """The hill round the highest cell. `widen` takes in more of its slopes if it is a speck."""
    top = float(logits.max())
    summit = np.unravel_index(logits.argmax(), logits.shape)
    for depth in range(8 if widen else 1):
        cut = min(0.0, top - 2) - depth
        _, pieces = cv2.connectedComponents((logits > cut).astype(np.uint8))
        inside = pieces == pieces[summit]
        if inside.sum() >= _FEWEST_CELLS:
            break
    area = cv2.dilate(inside.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0
    area &= inside | (pieces == 0)
    # The top of a large lesion is a plateau, whose highest cell jumps with noise. Its centre of
    # mass holds still, and serves unless it falls off the high ground, as in a horseshoe.
    mass = np.where(inside, logits - cut, 0) ** 3
    centre = [float(np.average(axis, weights=mass)) for axis in np.indices(logits.shape)]
    if mass[round(centre[0]), round(centre[1])] < mass.max() / 8:
        centre = [float(index) for index in summit]
    peak = (centre[1] + 0.5) / len(logits), (centre[0] + 0.5) / len(logits)
    relief = np.where(area, np.maximum(logits - cut, -4), -4).astype(np.float32)
    return Region(area.astype(np.float32), relief, peak, float(sigmoid(top / 2)))

"""Decide which marks on CC and MLO show one lesion.

A lesion lies about as far from the nipple in both views, and is about as large. Both are measured
against the breast's depth in that view, as a file may give no spacing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from breastcad.explainability.regions import Region
from breastcad.imaging.scan import Pixels, View
from breastcad.preprocessing.framing import Framing

_DISTANCE_SLACK = 0.2  # of the breast's depth, as compression moves tissue
_SIZE_RATIO = 2.5


@dataclass(frozen=True)
class Placed:
    view: View
    distance: float  # from the nipple
    size: float


def from_nipple(region: Region, square: Pixels, framing: Framing) -> tuple[float, float]:
    """How far a region lies behind the nipple and above it, as shares of the breast's depth.

    The square has the chest wall on its left, so the nipple is taken to be its rightmost tip.
    """
    tip = np.flatnonzero(square[:, -len(square) // 25 :].any(1))
    nipple = float(tip.mean()) / len(square) if len(tip) else 0.5
    tall = framing.box.height / framing.box.width
    return float(1 - region.peak[0]), float(nipple - region.peak[1]) * tall


def place(view: View, region: Region, square: Pixels, framing: Framing) -> Placed:
    area = (region.relief > 0).mean() * framing.box.height / framing.box.width
    distance = math.hypot(*from_nipple(region, square, framing))
    return Placed(view, distance, 2 * math.sqrt(area / math.pi))


def pair_up(marks: Sequence[Placed]) -> list[list[int]]:
    """Groups of one or two places in `marks`. The strongest, which come first, choose first."""
    groups: list[list[int]] = []
    for index, mark in enumerate(marks):
        alone = (group for group in groups if len(group) == 1)
        if partner := next((group for group in alone if _alike(marks[group[0]], mark)), None):
            partner.append(index)
        else:
            groups.append([index])
    return groups


def _alike(one: Placed, other: Placed) -> bool:
    smaller, larger = sorted((one.size, other.size))
    near = abs(one.distance - other.distance) <= _DISTANCE_SLACK + larger / 4
    return one.view is not other.view and near and larger <= _SIZE_RATIO * smaller

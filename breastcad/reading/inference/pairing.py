"""Decide which marks on CC and MLO show one lesion.

A lesion lies about as far from the nipple in both views, and is about as large. Both are measured
against the breast's depth in that view, as a file may give no spacing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from breastcad.explainability.regions import Region
from breastcad.imaging.scan import Pixels, View
from breastcad.preprocessing.framing import Framing

_DISTANCE_SLACK = 0.2  # of the breast's depth, as compression moves tissue
_SIZE_RATIO = 2.5
_HEAD_START = 0.5  # off the misfit of the views' strongest marks, which are likely one lesion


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
    """Groups of one or two places in `marks`, which come strongest first, as the groups do."""
    views = [mark.view for mark in marks]
    strongest = tuple(sorted({views.index(view) for view in views}))
    misfits: dict[tuple[int, ...], float] = {
        (one, other): _misfit(marks[one], marks[other])
        for one, other in combinations(range(len(marks)), 2)
        if views[one] is not views[other]
    }
    if strongest in misfits:
        misfits[strongest] -= _HEAD_START
    groups: list[list[int]] = []
    alone = set(range(len(marks)))
    for pair in sorted(misfits, key=misfits.__getitem__):
        if misfits[pair] <= 1 and alone.issuperset(pair):
            groups.append(list(pair))
            alone.difference_update(pair)
    return sorted(groups + [[index] for index in alone])


def _misfit(one: Placed, other: Placed) -> float:
    """Up to 1 for two marks that may be one lesion."""
    smaller, larger = sorted((one.size, other.size))
    apart = abs(one.distance - other.distance) / (_DISTANCE_SLACK + larger / 4)
    return max(apart, math.log(larger / smaller) / math.log(_SIZE_RATIO))

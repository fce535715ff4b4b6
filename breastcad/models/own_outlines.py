"""Draw the localiser's candidates again with the outliner, so that one lesion has one outline."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from breastcad.explainability.regions import Region
from breastcad.imaging.scan import Corners, Pixels
from breastcad.preprocessing.framing import resize

_ROOM = 0.15  # of a candidate's size, which the outliner's box adds on each side
_LEAST_ROOM = 0.01  # of the square's side
_SHARED = 0.25  # of the smaller outline: two that share more are one lesion's

Outline = Callable[[Corners], Region]


def redrawn(
    found: Sequence[Region], outline: Outline, absorbs: Callable[[int, int], bool]
) -> dict[int, Region]:
    """New outlines for candidates that were judged already, by their places in `found`.

    They come most important first. One that overlaps an earlier one joins it if that `absorbs` it,
    and otherwise keeps the outline that it has.
    """
    drawn: dict[int, Region] = {}
    for place, candidate in enumerate(found):
        region = outline(_box_round(candidate))
        first = next((n for n, earlier in drawn.items() if _overlap(region, earlier)), None)
        if first is None:
            drawn[place] = region
        elif absorbs(first, place):
            drawn[first] = outline(_box_round(drawn[first], region))
        else:
            drawn[place] = candidate
    return drawn


def _inside(region: Region) -> Pixels:
    return (region.relief > 0) * np.uint8(255)


def _overlap(one: Region, other: Region) -> bool:
    first, second = _inside(one) > 0, resize(_inside(other), len(one.relief)) > 127
    return bool((first & second).sum() > _SHARED * min(first.sum(), second.sum()))


def _box_round(*regions: Region) -> Corners:
    boxes = [np.divide(cv2.boundingRect(_inside(each)), len(each.relief)) for each in regions]
    x, y = np.min([box[:2] for box in boxes], 0)
    width, height = np.max([box[:2] + box[2:] for box in boxes], 0) - (x, y)
    across, down = _ROOM * width + _LEAST_ROOM, _ROOM * height + _LEAST_ROOM
    x0, y0, x1, y1 = np.clip((x - across, y - down, x + width + across, y + height + down), 0, 1)
    return float(x0), float(y0), float(x1), float(y1)

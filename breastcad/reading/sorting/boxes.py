"""The boxes that a reader gives outside the app: to a command, in a manifest or in Python."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from breastcad.errors import RefusedError
from breastcad.imaging.gather.collect import Source
from breastcad.imaging.scan import Corners, Scan

GivenBox = Sequence[float] | str
_OVERHANG = 0.05  # of the image's size; a box that reaches further was drawn on another size


def parse_box(given: Any) -> Corners:
    """From four numbers, or from text that has them between spaces, commas or semicolons."""
    try:
        x0, y0, x1, y1 = corners = tuple(
            map(float, _parts(given) if isinstance(given, str) else given)
        )
    except (TypeError, ValueError):
        corners = (math.nan,)
    if not all(map(math.isfinite, corners)):
        raise RefusedError(f"The box '{given}' is not four numbers, X0 Y0 X1 Y1.")
    if not ((x0 < x1 and y0 < y1) or (x0, y0) == (x1, y1)):
        raise RefusedError(
            f"The box '{given}' must give its top left corner and then its bottom right, and not "
            "a width and a height."
        )
    if max(corners) <= 1:
        raise RefusedError(f"The box '{given}' must be in pixels, not in fractions of the image.")
    return x0, y0, x1, y1


def with_boxes(sources: Sequence[Source], boxes: Sequence[GivenBox | None]) -> list[Source]:
    """One box for each file, in order, or any number for a lone file. An empty one is no box."""
    parsed = [() if _is_blank(box) else (parse_box(box),) for box in boxes]
    if len(sources) == 1 or not any(parsed):
        return [replace(source, boxes=sum(parsed, ())) for source in sources]
    if len(parsed) != len(sources):
        raise RefusedError(
            f"There are {len(sources)} files, so give a box for each, in order, with an empty one "
            "where there is none."
        )
    return [replace(source, boxes=own) for source, own in zip(sources, parsed, strict=True)]


def as_list(box: GivenBox | Sequence[GivenBox | None] | None) -> list[Any]:
    """Python's `box=` is one box, or a list of them."""
    if box is None or isinstance(box, str) or not hasattr(box, "__len__"):
        return [box]
    several = any(each is None or hasattr(each, "__len__") for each in box)
    return list(box) if several else [box]


def check_fit(scan: Scan, boxes: Sequence[Corners]) -> None:
    height, width = scan.pixels.shape
    for box in boxes:
        shares = [edge / size for edge, size in zip(box, (width, height) * 2, strict=True)]
        if min(shares) < -_OVERHANG or max(shares) > 1 + _OVERHANG:
            raise RefusedError(
                f"{scan.name}: the box {' '.join(f'{edge:g}' for edge in box)} does not fit the "
                f"image, which is {width} pixels wide and {height} high."
            )


def _is_blank(box: GivenBox | None) -> bool:
    return box is None or (isinstance(box, str) and not box.strip())


def _parts(text: str) -> list[str]:
    parts = [part.strip(",") for part in re.findall(r"[^\s;]+", text.strip(" ()[]\"'"))]
    if len(parts) == 4:  # any comma that is left is a decimal one
        return [part.replace(",", ".") for part in parts]
    return re.findall(r"[^\s;,]+", " ".join(parts))

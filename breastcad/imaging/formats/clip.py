"""Which frame of a clip is read, whatever the clip is stored as."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from breastcad.errors import RefusedError
from breastcad.imaging import limits
from breastcad.imaging.exposure import ExposureError, check_exposure
from breastcad.imaging.scan import Scan
from breastcad.notes import Note, Why

_OTHERS_TRIED = 16


def read_frame(decode: Callable[[int], Scan], count: int, asked: int | None) -> Scan:
    """The frame that is asked for, counting from 1; or else one near the middle that has a picture.

    `decode` takes a frame's index, counting from 0. A still image is a clip of one frame.
    """
    limits.check_frame_count(count)
    if count < 2:
        scan = decode(0)
        check_exposure(scan)
        return scan
    if asked is None:
        return _near_the_middle(decode, count)
    if not 1 <= asked <= count:
        raise RefusedError(f"it has frames 1 to {count}, so there is no frame {asked}")
    try:
        return _frame(decode, asked, count, "as chosen")
    except ExposureError as error:
        raise RefusedError(
            f"its frame {asked} of {count} {error.fault}; choose another frame"
        ) from error


def _near_the_middle(decode: Callable[[int], Scan], count: int) -> Scan:
    """A probe that is lifted from the skin leaves blank frames in a sound clip."""
    middle = (count + 1) // 2
    try:
        return _frame(decode, middle, count, "the middle one, by default")
    except ExposureError as error:
        fault = error.fault
    others = set(np.linspace(1, count, _OTHERS_TRIED).round().astype(int).tolist()) - {middle}
    for other in sorted(others, key=lambda frame: (abs(frame - middle), frame)):
        try:
            return _frame(decode, other, count, f"as the middle one {fault}")
        except RefusedError:
            continue
    rest = "other frame" if len(others) == count - 1 else f"of the {len(others)} others tried"
    raise RefusedError(f"its frame {middle} of {count} {fault}, nor can any {rest} be read")


def _frame(decode: Callable[[int], Scan], frame: int, count: int, why: str) -> Scan:
    scan = decode(frame - 1)
    check_exposure(scan)
    note = Note(Why.CINE_FRAME, (str(frame), str(count), why))
    return replace(scan, frame=frame, frame_count=count, notes=(note, *scan.notes))

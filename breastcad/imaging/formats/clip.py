"""Which frame of a clip is read, whatever the clip is stored as."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from breastcad.errors import RefusedError
from breastcad.imaging.exposure import ExposureError, check_exposure
from breastcad.imaging.page import without_page
from breastcad.imaging.scan import Glimpse, Scan
from breastcad.notes import Note, Why

_OTHERS_TRIED = 16


@dataclass(frozen=True)
class Clip:
    """An open file. A still image is a clip of one frame."""

    decode: Callable[[int], Scan]  # takes a frame's index, counting from 0
    times: tuple[float, ...]  # when each frame is shown, in seconds


def glimpses(clip: Clip, frames: Sequence[int], preview_side: int) -> list[Glimpse]:
    """Those of the frames, counted from 1, that can be decoded."""
    found = []
    for frame in frames:
        try:
            scan = clip.decode(frame - 1)
        except ExposureError:
            found.append(Glimpse(frame, None, b""))
        except (RefusedError, RuntimeError, ValueError):  # pydicom's words for a damaged frame
            continue
        else:
            found.append(Glimpse(frame, scan.pixels, _preview(scan, preview_side)))
    return found


def _preview(scan: Scan, side: int) -> bytes:
    scale = min(1, side / max(scan.pixels.shape))
    small = cv2.resize(scan.shown, None, fx=scale, fy=scale)
    in_bgr = small if small.ndim == 2 else small[..., ::-1]
    return cv2.imencode(".jpg", in_bgr, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()


def read_frame(clip: Clip, asked: int | None) -> Scan:
    """The frame that is asked for, counting from 1; or else one near the middle with a picture."""
    if (count := len(clip.times)) < 2:
        scan = without_page(clip.decode(0))
        check_exposure(scan)
        return scan
    if asked is None:
        return _near_the_middle(clip)
    if not 1 <= asked <= count:
        raise RefusedError(f"it has frames 1 to {count}, so there is no frame {asked}")
    try:
        return _frame(clip, asked, "as chosen")
    except ExposureError as error:
        raise RefusedError(
            f"its frame {asked} of {count} {error.fault}; choose another frame"
        ) from error


def _near_the_middle(clip: Clip) -> Scan:
    """A probe that is lifted from the skin leaves blank frames in a sound clip."""
    count = len(clip.times)
    middle = (count + 1) // 2
    try:
        return _frame(clip, middle, "the middle one, by default")
    except ExposureError as error:
        fault = error.fault
    others = set(np.linspace(1, count, _OTHERS_TRIED).round().astype(int).tolist()) - {middle}
    for other in sorted(others, key=lambda frame: (abs(frame - middle), frame)):
        try:
            return _frame(clip, other, f"as the middle one {fault}")
        except RefusedError:
            continue
    rest = "other frame" if len(others) == count - 1 else f"of the {len(others)} others tried"
    raise RefusedError(f"its frame {middle} of {count} {fault}, nor can any {rest} be read")


def _frame(clip: Clip, frame: int, why: str) -> Scan:
    scan = clip.decode(frame - 1)
    count = len(clip.times)
    check_exposure(scan)
    note = Note(Why.CINE_FRAME, (str(frame), str(count), why))
    return replace(
        scan, frame=frame, frame_count=count, times=clip.times, notes=(note, *scan.notes)
    )

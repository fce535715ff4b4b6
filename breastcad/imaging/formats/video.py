"""One frame of an MP4 or AVI clip. Its frames are those that a player would show."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from breastcad.errors import RefusedError
from breastcad.imaging import limits
from breastcad.imaging.formats import mp4
from breastcad.imaging.formats.clip import read_frame
from breastcad.imaging.formats.raster import split_colour
from breastcad.imaging.scan import Scan

_UNREADABLE = "it is a video that is damaged, or in a form that can't be decoded"
_SLACK_FRAMES = 2.5  # the last frame's own length, and what a cut between two frames adds


@dataclass(frozen=True)
class _Timeline:
    count: int
    # When each frame that decodes is shown, in seconds; None where the header's count is right.
    times: tuple[float, ...] | None = None


def load(path: Path, name: str, frame: int | None) -> Scan:
    status = path.stat()
    timeline = _timeline(path, (status.st_ino, status.st_size, status.st_mtime_ns))

    def decode(index: int) -> Scan:
        picture = _picture(path, timeline.times, index)
        if picture is None:
            raise RefusedError(
                f"its frame {index + 1} can't be decoded: it is truncated or damaged"
            )
        grey, colour = split_colour(np.ascontiguousarray(picture[..., ::-1], np.uint8))
        return Scan(path, name, grey, colour)

    return read_frame(decode, timeline.count, frame)


@functools.lru_cache(maxsize=8)  # a clip is opened once for each frame that is sampled
def _timeline(path: Path, _version: object) -> _Timeline:
    """The header also counts frames that were trimmed away, or dropped while recording."""
    with _opened(path) as video:
        stated, rate = int(video.get(cv2.CAP_PROP_FRAME_COUNT)), video.get(cv2.CAP_PROP_FPS)
        if not video.isOpened() or stated < 1:
            raise RefusedError(_UNREADABLE)
        width, height = video.get(cv2.CAP_PROP_FRAME_WIDTH), video.get(cv2.CAP_PROP_FRAME_HEIGHT)
        limits.check_frame(int(width), int(height), colour=True)
        if not rate > 0:
            return _Timeline(stated)
        seconds = mp4.edited_seconds(path) or stated / rate
        video.set(cv2.CAP_PROP_POS_FRAMES, stated - 1)
        if video.grab() and _now(video) + _SLACK_FRAMES / rate >= seconds:
            return _Timeline(stated)
    with _opened(path) as video:
        times = tuple(_played(video, stated))
    if not times:
        raise RefusedError(_UNREADABLE)
    if len(times) > limits.FRAMES:
        return _Timeline(stated)
    if max(times) + _SLACK_FRAMES * max([1 / rate, *np.diff(times)]) >= seconds:
        return _Timeline(len(times), times)
    # It stops before its end, so frames were lost. It must not pass for a shorter clip.
    return _Timeline(max(len(times), round(seconds * rate)), times)


def _picture(path: Path, times: tuple[float, ...] | None, index: int) -> np.ndarray | None:
    if times is not None and index >= len(times):
        return None
    with _opened(path) as video:
        video.set(cv2.CAP_PROP_POS_FRAMES, index)
        if video.grab() and (times is None or _now(video) == times[index]):
            return video.retrieve()[1]
    if times is not None:  # OpenCV seeks as if frames were evenly spaced, and missed
        with _opened(path) as video:
            for at, _ in enumerate(_played(video, limits.FRAMES)):
                if at == index:
                    return video.retrieve()[1]
    return None


def _played(video: cv2.VideoCapture, tries: int) -> Iterator[float]:
    """Each frame's time. A frame that fails need not be the last."""
    return (_now(video) for _ in range(min(tries, limits.FRAMES + 1)) if video.grab())


def _now(video: cv2.VideoCapture) -> float:
    return video.get(cv2.CAP_PROP_POS_MSEC) / 1000


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[cv2.VideoCapture]:
    video = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)
    try:
        yield video
    finally:
        video.release()

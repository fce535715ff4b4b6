"""A DICOM clip's times; and its frames, where they are stored as MPEG-2, H.264 or HEVC."""

import io
from itertools import accumulate
from typing import TYPE_CHECKING

from pydicom import Dataset, encaps, uid

from breastcad.imaging import limits
from breastcad.imaging.dicom.elements import number, numbers

if TYPE_CHECKING:
    from breastcad.imaging.formats.video import Player

_SLOWEST_RATE = 10  # frames a second. It is assumed where none is stated, so that none is skipped.


def is_video(header: Dataset) -> bool:
    return header.file_meta.TransferSyntaxUID in uid.MPEGTransferSyntaxes


def player_of(header: Dataset) -> "Player":
    from breastcad.imaging.formats.video import Player  # a still image needs no FFmpeg

    fragments = encaps.generate_fragments(header.PixelData)
    next(fragments)  # the table of offsets
    syntax = header.file_meta.TransferSyntaxUID.name
    codecs = {"MPEG2": "mpegvideo", "HEVC": "hevc"}
    codec = next((codec for word, codec in codecs.items() if word in syntax), "h264")
    return Player(io.BytesIO(b"".join(fragments)), codec)


def frame_times(header: Dataset, count: int) -> tuple[float, ...]:
    """When each frame is shown, in seconds."""
    limits.check_frame_count(count)
    steps = numbers(header, "FrameTimeVector")
    if len(steps) == count and sum(steps) > 0:
        return tuple(milliseconds / 1000 for milliseconds in accumulate(steps))
    stated = [number(header, key) for key in ("CineRate", "RecommendedDisplayFrameRate")]
    if milliseconds := number(header, "FrameTime"):
        stated.insert(0, 1000 / milliseconds)
    # A faster rate than any scanner's is a time that was written in seconds.
    rate = next((each for each in stated if 0 < each <= 500), _SLOWEST_RATE)
    return tuple(index / rate for index in range(count))

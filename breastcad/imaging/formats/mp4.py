"""How much of its video an MP4 or QuickTime file shows (ISO/IEC 14496-12, 8.6.6).

A clip that is trimmed without recoding keeps frames that its edit list hides. OpenCV skips those
frames, yet counts them, and does not tell of the list.
"""

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

Span = tuple[int, int]  # where a box's content starts and ends


def edited_seconds(path: Path) -> float | None:
    """None if the file has no edit list that can be read."""
    with path.open("rb") as file:
        try:
            movie = next(_boxes(file, (0, file.seek(0, io.SEEK_END)), b"moov"))
            track = next(
                track
                for track in _boxes(file, movie, b"trak")
                if _content(file, track, b"mdia", b"hdlr")[8:12] == b"vide"
            )
            movie_ticks, _ = _clock(_content(file, movie, b"mvhd"))
            media_ticks, media_length = _clock(_content(file, track, b"mdia", b"mdhd"))
            edits = _content(file, track, b"edts", b"elst")
            seconds = sum(
                min(length / movie_ticks, (media_length - start) / media_ticks)
                for length, start in struct.iter_unpack(">Qq4x" if edits[0] else ">Ii4x", edits[8:])
                if start >= 0  # or else it is a pause
            )
        except (StopIteration, IndexError, ZeroDivisionError, struct.error):
            return None
    return seconds if seconds > 0 else None


def _clock(header: bytes) -> tuple[int, int]:
    """Ticks in a second, and the length in ticks."""
    return struct.unpack_from(">20xIQ" if header[0] else ">12xII", header)


def _content(file: BinaryIO, span: Span, *nested: bytes) -> bytes:
    for kind in nested:
        span = next(_boxes(file, span, kind), (0, 0))
    file.seek(span[0])
    return file.read(span[1] - span[0])


def _boxes(file: BinaryIO, within: Span, kind: bytes) -> Iterator[Span]:
    at, end = within
    while at + 8 <= end:
        file.seek(at)
        size, found = struct.unpack(">I4s", file.read(8))
        if size == 1:
            (size,) = struct.unpack(">Q", file.read(8))
        stop = min(at + size, end) if size else end
        if stop < file.tell():
            return
        if found == kind:
            yield file.tell(), stop
        at = stop

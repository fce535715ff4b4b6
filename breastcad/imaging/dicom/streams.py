"""What a compressed frame says of itself, read without decoding it."""

import struct
from dataclasses import dataclass
from itertools import pairwise

from pydicom import uid

from breastcad.errors import RefusedError

_DAMAGED = "its compressed picture is truncated or damaged"
_JPEG_2000_START = b"\xff\x4f\xff\x51"
# The markers that open a JPEG frame, and a syntax whose decoder reads each.
_JPEG_FRAMES = {
    0xC0: uid.JPEGBaseline8Bit,
    0xC1: uid.JPEGExtended12Bit,
    0xC2: uid.JPEGExtended12Bit,
    0xC3: uid.JPEGLossless,
    0xF7: uid.JPEGLSNearLossless,
}
_HIGH_THROUGHPUT = 1 << 14  # in a JPEG 2000 stream's capabilities


@dataclass(frozen=True)
class Stream:
    syntax: uid.UID
    width: int
    height: int
    samples: int
    bits: int
    subsampled: bool = False  # which only luminance and chrominance ever are


def describe(frame: bytes) -> Stream:
    """The header of a JPEG, JPEG-LS or JPEG 2000 frame. pydicom reads too little of these."""
    try:
        return _jpeg(frame) if frame.startswith(b"\xff\xd8") else _jpeg_2000(frame)
    except (IndexError, ValueError, struct.error):
        raise RefusedError(_DAMAGED) from None


def run_lengths_exceed(frame: bytes, most: int) -> bool:
    """Whether any segment of an RLE frame unpacks to more than `most` bytes (PS3.5 G.3.2)."""
    count, *offsets = struct.unpack_from("<16L", frame)
    for at, end in pairwise([*offsets[:count], len(frame)]):
        size, end = 0, min(end, len(frame))
        while at < end - 1:
            code = frame[at]
            if code < 128:  # the bytes that follow are copied
                size, at = size + code + 1, at + code + 2
            elif code > 128:  # the next byte is repeated
                size, at = size + 257 - code, at + 2
            else:
                at += 1
            if size > most:
                return True
    return False


def _jpeg(frame: bytes) -> Stream:
    at = 2
    while True:
        start, marker, length = struct.unpack_from(">BBH", frame, at)
        if start != 0xFF:
            raise RefusedError(_DAMAGED)
        if marker in _JPEG_FRAMES:
            break
        at += 1 if marker == 0xFF else 2 + length  # FF may be repeated as filling
    bits, height, width, samples = struct.unpack_from(">BHHB", frame, at + 4)
    samplings = {frame[at + 11 + 3 * sample] for sample in range(samples)}
    return Stream(_JPEG_FRAMES[marker], width, height, samples, bits, len(samplings) > 1)


def _jpeg_2000(frame: bytes) -> Stream:
    at = frame.index(_JPEG_2000_START)  # some writers wrap the stream in a JP2 file
    fields = struct.unpack_from(">H4L16xHB", frame, at + 6)
    capabilities, right, bottom, left, top, samples, depth = fields
    syntax = uid.HTJ2K if capabilities & _HIGH_THROUGHPUT else uid.JPEG2000
    return Stream(syntax, right - left, bottom - top, samples, (depth & 0x7F) + 1)

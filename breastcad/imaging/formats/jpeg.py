"""Find damage inside a JPEG's coded data, which every decoder paints over.

After a wrong byte, the rest of the picture is shifted, darkened or grey. libjpeg notices, but says
so only on standard error, so this must run in the worker, where nothing else writes there.
"""

import os
import re

import cv2
import numpy as np

from breastcad.errors import RefusedError

_STANDARD_ERROR = 2
_LOST = re.compile(rb"premature end of data|bad Huffman code|instead of RST")
_LEFT_OVER = re.compile(rb"(\d+) extraneous bytes before marker 0xd[0-79]")
_HARMLESS_BYTES = 8  # sound encoders leave a few


def check_coded_data(stream: bytes) -> None:
    complaint = _libjpegs_complaint(stream)
    left_over = _LEFT_OVER.search(complaint)
    padded = bytes(_HARMLESS_BYTES) + b"\xff\xd9" in stream
    if _LOST.search(complaint) or (
        left_over and int(left_over[1]) > _HARMLESS_BYTES and not padded
    ):
        raise RefusedError("its compressed picture is truncated or damaged")


def _libjpegs_complaint(stream: bytes) -> bytes:
    reading, writing = os.pipe()  # libjpeg prints only its first warning, so this can't fill
    usual = os.dup(_STANDARD_ERROR)
    os.dup2(writing, _STANDARD_ERROR)
    os.close(writing)
    with os.fdopen(reading, "rb") as complaints:
        try:
            cv2.imdecode(np.frombuffer(stream, np.uint8), cv2.IMREAD_REDUCED_GRAYSCALE_8)
        finally:
            os.dup2(usual, _STANDARD_ERROR)
            os.close(usual)
        return complaints.read()

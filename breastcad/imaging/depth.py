"""Bring values of any depth to 8 bits, without ever holding a whole picture as floats."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from breastcad.imaging.scan import Pixels

Transform = Callable[[np.ndarray], np.ndarray]  # from stored values to brightness, 0 to 1
_USUAL_DEPTHS = (8, 10, 12, 14, 16)
_STRIP_PIXELS = 1_000_000


@dataclass(frozen=True)
class Range:
    """The values to show as black and as white, where no window says."""

    black: float
    white: float
    guessed: bool = False

    def brightness(self, values: np.ndarray) -> np.ndarray:
        return (values.astype(float) - self.black) / (self.white - self.black)


def usual_white(peak: float) -> float:
    """The greatest value of the smallest usual bit depth that holds `peak`."""
    return next((2**bits - 1 for bits in _USUAL_DEPTHS if peak < 2**bits), peak)


def range_of(sample: np.ndarray, bits: int = 32) -> Range:
    """The range that a picture's values were meant to fill, which is at most `bits` wide.

    Writers often declare the size of the cell, and fill 12 bits of the 16.
    """
    whole = _whole_range(sample, bits)
    return whole if whole.white <= 255 else _sliver(sample, whole) or whole


def negative_range_of(sample: np.ndarray) -> Range:
    """For values whose least is white. Black may be the top of the cell, or of fewer bits."""
    whole = _whole_range(sample, 32)
    top = whole.black + whole.white
    if sample.dtype.kind != "f" and top > np.iinfo(sample.dtype).max / 2:
        top = np.iinfo(sample.dtype).max
    positive = top - sample.astype(float)
    if whole.black == 0:
        positive = positive.clip(0, None)  # burned-in text may lie beyond the top
    ends = range_of(positive.astype(sample.dtype))
    return Range(top - ends.black, top - ends.white, ends.guessed)


def _whole_range(sample: np.ndarray, bits: int) -> Range:
    signed = sample.dtype.kind == "i"
    if bits <= 8 and not signed:
        return Range(0, 2**bits - 1)
    low, peak = float(sample.min()), float(sample.max())
    if sample.dtype.kind == "f" and peak <= 1:
        return Range(0, 1)
    if (sample < peak).mean() > 0.05:
        # Burned-in text has the cell's greatest value, and a few faulty pixels may have any.
        rest = sample[sample < peak]
        bulk = float(np.percentile(rest, 99.9))
        if usual_white(bulk) * 16 <= usual_white(peak):
            peak = bulk
        elif usual_white(float(rest.max())) < usual_white(peak):
            peak = float(rest.max())
    if low >= -0.05 * peak:
        return Range(0, min(usual_white(peak), 2 ** (bits - signed) - 1))
    half = (min(usual_white(2 * max(peak, -low - 1)), 2**bits - 1) + 1) / 2
    return Range(-half, half - 1)


def _sliver(sample: np.ndarray, whole: Range) -> Range | None:
    """The values' own range if it is a small part of the whole, as when a window was lost."""
    narrow = (whole.white - whole.black) / 5
    low, high = sample.min(), sample.max()
    # The background and burned-in text may lie far outside it.
    for values in (sample, sample[(sample > low) & (sample < high)]):
        if values.size and 0 < float(values.max()) - float(values.min()) < narrow:
            return Range(float(values.min()), float(values.max()), guessed=True)
    return None


def eight_bit(transform: Transform, values: np.ndarray) -> Pixels:
    if values.dtype.kind == "f" or values.itemsize > 2:
        return by_strips(lambda strip: rounded(transform(strip)), values)
    # Present every possible value once and look the pixels up: far quicker on a mammogram.
    unsigned = np.dtype(f"u{values.itemsize}")
    table = rounded(transform(np.arange(256**values.itemsize, dtype=unsigned).view(values.dtype)))
    return by_strips(table.take, values.view(unsigned))


def rounded(brightness: np.ndarray) -> Pixels:
    return np.rint(np.clip(brightness, 0, 1) * 255).astype(np.uint8)


def by_strips(convert: Callable[[np.ndarray], Pixels], picture: np.ndarray) -> Pixels:
    return joined(lambda rows: convert(picture[rows]), *picture.shape[:2])


def joined(strip: Callable[[slice], np.ndarray], height: int, width: int) -> np.ndarray:
    """A picture, made from a function that gives any run of its rows."""
    step = max(1, _STRIP_PIXELS // width)
    first = strip(slice(0, min(step, height)))
    if step >= height:
        return first
    whole = np.empty((height, *first.shape[1:]), first.dtype)
    whole[:step] = first
    for top in range(step, height, step):
        rows = slice(top, min(top + step, height))
        whole[rows] = strip(rows)
    return whole


def thinned(picture: np.ndarray, side: int = 512) -> np.ndarray:
    """Every n-th row and column, leaving between `side` and twice that many of each."""
    down, across = (max(1, length // side) for length in picture.shape[:2])
    return np.ascontiguousarray(picture[::down, ::across])


def shrunk(picture: Pixels, scale: float) -> Pixels:
    """At that scale, if it is under 1. OpenCV halves far quicker than it shrinks otherwise."""
    while scale < 1:
        step = max(scale, 0.5)
        smaller = cv2.resize(picture, None, fx=step, fy=step, interpolation=cv2.INTER_AREA)
        picture, scale = np.asarray(smaller, np.uint8), scale / step
    return picture


def chroma_of(picture: Pixels) -> Pixels:
    """How far each pixel's strongest channel is above its weakest. Ten times quicker than ptp."""
    channels = np.moveaxis(np.atleast_3d(picture), 2, 0).copy()
    return np.asarray(channels.max(0) - channels.min(0), np.uint8)

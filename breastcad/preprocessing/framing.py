"""The square that a model sees, and the way back to the original's pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from breastcad.imaging.depth import shrunk
from breastcad.imaging.scan import Box, Floats, Pixels

_HALVED_FROM = 2048  # pixels a side. Halving first is quicker, but would blur a smaller picture.


@dataclass(frozen=True)
class Framing:
    """A crop of the original, perhaps mirrored, stretched to a square."""

    box: Box
    mirrored: bool = False

    @property
    def aspect(self) -> float:
        return self.box.width / self.box.height

    def to_square(self, original: Pixels, size: int) -> Pixels:
        square = resize(original[self.box.slices], size)
        return np.ascontiguousarray(square[:, ::-1]) if self.mirrored else square

    def point_to_original(self, u: float, v: float) -> tuple[float, float]:
        """From fractions of the square's side to pixels, measured from the top left corner."""
        u = 1 - u if self.mirrored else u
        return self.box.x0 + u * self.box.width, self.box.y0 + v * self.box.height

    def point_to_square(self, x: float, y: float) -> tuple[float, float]:
        u = (x - self.box.x0) / self.box.width
        return 1 - u if self.mirrored else u, (y - self.box.y0) / self.box.height

    def map_to_original(self, square: Floats, shape: tuple[int, ...]) -> Floats:
        """A map over the square, laid on the original; zero outside the crop."""
        whole = np.zeros(shape[:2], np.float32)
        upright = np.ascontiguousarray(square[:, ::-1] if self.mirrored else square)
        whole[self.box.slices] = cv2.resize(upright, (self.box.width, self.box.height))
        return whole


def resize(pixels: Pixels, size: int) -> Pixels:
    """Stretch to a square, one axis at a time: OpenCV only antialiases if neither axis grows."""
    while min(pixels.shape) >= max(_HALVED_FROM, 4 * size):
        pixels = shrunk(pixels, 0.5)
    height, width = pixels.shape
    if min(height, width) >= size:
        return cv2.resize(pixels, (size, size), interpolation=cv2.INTER_AREA).astype(np.uint8)
    for target, shrinks in (((size, height), width > size), ((size, size), height > size)):
        method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
        pixels = cv2.resize(pixels, target, interpolation=method).astype(np.uint8)
    return pixels

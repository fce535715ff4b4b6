"""Altered copies of training images. Drawing the parameters is separate from applying them."""

import zlib
from dataclasses import dataclass

import cv2
import numpy as np

from breastcad.imaging.scan import Box, Pixels


@dataclass(frozen=True)
class Alteration:
    mirror: bool = False
    gamma: float = 1.0
    trim: tuple[float, float, float, float] = (0, 0, 0, 0)  # left, top, right, bottom
    calipers: bool = False


def generator(*keys: object) -> np.random.Generator:
    """Seeded by name, so that an image's copy stays the same and its cached features stay valid."""
    return np.random.default_rng(zlib.crc32(repr(keys).encode()))


def draw_alteration(rng: np.random.Generator, ultrasound: bool) -> Alteration:
    left, top, right, bottom = rng.uniform(0, (0.18, 0.06, 0.18, 0.25) if ultrasound else 0.1, 4)
    gamma = float(np.exp(rng.uniform(-1, 1) * (0.35 if ultrasound else 0.15)))
    calipers = ultrasound and rng.random() < 0.35
    return Alteration(True, gamma, (left, top, right, bottom), bool(calipers))


def alter(pixels: Pixels, mask: Pixels, how: Alteration, mirror_axis: int) -> tuple[Pixels, Pixels]:
    height, width = pixels.shape
    left, top, right, bottom = how.trim
    x0, x1 = int(left * width), int((1 - right) * width)
    y0, y1 = int(top * height), int((1 - bottom) * height)
    if mask.any():  # zooming never cuts the lesion
        x, y, w, h = cv2.boundingRect(mask)
        x0, y0 = min(x0, max(x - 8, 0)), min(y0, max(y - 8, 0))
        x1, y1 = max(x1, x + w + 8), max(y1, y + h + 8)
    curve = (255 * np.linspace(0, 1, 256) ** how.gamma).round().astype(np.uint8)
    pixels, mask = curve[pixels[y0:y1, x0:x1]], mask[y0:y1, x0:x1]
    if how.calipers and mask.any():
        pixels = draw_calipers(pixels, mask)
    if how.mirror:
        pixels, mask = np.flip(pixels, mirror_axis), np.flip(mask, mirror_axis)
    return np.ascontiguousarray(pixels), np.ascontiguousarray(mask)


def draw_calipers(pixels: Pixels, mask: Pixels) -> Pixels:
    """Crosses at the ends of the lesion's two axes, joined by dots, as sonographers leave them."""
    marked = pixels.copy()
    points = np.argwhere(mask)[:, ::-1]
    size = max(7, min(pixels.shape) // 35)
    for axis, cross in ((0, cv2.MARKER_CROSS), (1, cv2.MARKER_TILTED_CROSS)):
        along = points[:, axis]
        ends = [points[along == end].mean(0) for end in (along.min(), along.max())]
        for end in ends:
            cv2.drawMarker(marked, end.astype(int).tolist(), (255,), cross, size, 1 + size // 14)
        for dot in np.linspace(ends[0], ends[1], int(np.ptp(along)) // size + 2):
            cv2.circle(marked, dot.astype(int).tolist(), size // 12, (255,), -1)
    return marked


def lesion_free_crop(mask: Pixels) -> Box | None:
    """Tissue beside the lesion: a normal image from a scanner that gave us no normal images."""
    height, width = mask.shape
    x, _, w, _ = cv2.boundingRect(mask)
    gap = width // 20
    x0, x1 = (0, x - gap) if x > width - x - w else (x + w + gap, width)
    if not mask.any() or x1 - x0 < max(0.38 * width, 110):
        return None
    return Box(x0, 0, x1, min(height, int(1.6 * (x1 - x0))))

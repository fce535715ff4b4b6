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
    softness: float = 0.0  # 1 is a blurred picture, and below 0 a sharpened one
    trim: tuple[float, float, float, float] = (0, 0, 0, 0)  # left, top, right, bottom


def generator(*keys: object) -> np.random.Generator:
    """Seeded by name, so that an image's copy stays the same and its cached features stay valid."""
    return np.random.default_rng(zlib.crc32(repr(keys).encode()))


def draw_alteration(rng: np.random.Generator, ultrasound: bool) -> Alteration:
    left, top, right, bottom = rng.uniform(0, (0.18, 0.06, 0.18, 0.25) if ultrasound else 0.1, 4)
    gamma = float(np.exp(rng.uniform(-1, 1) * (0.35 if ultrasound else 0.15)))
    softness = float(rng.uniform(-0.6, 1) * (rng.random() < 0.6))
    return Alteration(bool(rng.random() < 0.75), gamma, softness, (left, top, right, bottom))


def alter(pixels: Pixels, mask: Pixels, how: Alteration, ultrasound: bool) -> tuple[Pixels, Pixels]:
    height, width = pixels.shape
    left, top, right, bottom = how.trim
    x0, x1 = int(left * width), int((1 - right) * width)
    y0, y1 = int(top * height), int((1 - bottom) * height)
    if mask.any():  # zooming never cuts the lesion
        x, y, w, h = cv2.boundingRect(mask)
        x0, y0 = min(x0, max(x - 8, 0)), min(y0, max(y - 8, 0))
        x1, y1 = max(x1, x + w + 8), max(y1, y + h + 8)
    pixels, mask = retone(pixels[y0:y1, x0:x1], how), mask[y0:y1, x0:x1]
    if how.mirror:
        pixels, mask = mirrored(pixels, ultrasound), mirrored(mask, ultrasound)
    return np.ascontiguousarray(pixels), np.ascontiguousarray(mask)


def retone(pixels: Pixels, how: Alteration) -> Pixels:
    """The part of an alteration that moves nothing."""
    blurred = cv2.GaussianBlur(pixels, (0, 0), 1.2)
    curve = (255 * np.linspace(0, 1, 256) ** how.gamma).round().astype(np.uint8)
    softened = cv2.addWeighted(pixels, 1 - how.softness, blurred, how.softness, 0)
    return curve[softened.astype(np.uint8)]


def mirrored(picture: np.ndarray, ultrasound: bool) -> np.ndarray:
    """Ultrasound keeps the skin on top, and a mammogram its chest wall on the left."""
    return np.ascontiguousarray(np.flip(picture, 1 if ultrasound else 0))


def lesion_free_crop(mask: Pixels) -> Box | None:
    """Tissue beside the lesion: a normal image from a scanner that gave us no normal images."""
    height, width = mask.shape
    x, _, w, _ = cv2.boundingRect(mask)
    gap = width // 20
    x0, x1 = (0, x - gap) if x > width - x - w else (x + w + gap, width)
    if not mask.any() or x1 - x0 < max(0.38 * width, 110):
        return None
    return Box(x0, 0, x1, min(height, int(1.6 * (x1 - x0))))


def breast_halves(mask: Pixels) -> tuple[np.ndarray, np.ndarray] | None:
    """The rows of two made-up breasts: the part above or below the lesion, and the rest.

    Each is set beside its own reflection, so that symmetry says nothing of which has the lesion.
    """
    height = len(mask)
    _, top, _, tall = cv2.boundingRect(mask)
    above, below = top - height // 20, height - (top + tall) - height // 20
    if not mask.any() or max(above, below) < 0.4 * height:
        return None
    rows = np.arange(height) if above > below else np.arange(height)[::-1]
    cut = min(max(above, below), height // 2)
    clear, rest = rows[:cut], rows[cut:][::-1]
    return np.concatenate([clear, clear[::-1]]), np.concatenate([rest, rest[::-1]])

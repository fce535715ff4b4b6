"""A fresh look at a training picture for every step: another framing, scanner and burn-in.

Drawing the parameters is separate from applying them.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from breastcad.imaging.scan import Pixels
from breastcad.models.close_up import Window


@dataclass(frozen=True)
class Shot:
    """A window on the square, turned about its centre and perhaps mirrored."""

    window: Window
    turn: float = 0.0  # in radians
    mirror: tuple[int, int] = (1, 1)  # -1 flips across, or down

    def take(self, square: np.ndarray, size: int) -> np.ndarray:
        window, side = self.window, len(square)
        fine = size * (2 if max(window.width, window.height) * side > 1.2 * size else 1)
        cos, sin = math.cos(self.turn), math.sin(self.turn)
        steps = np.multiply((window.width, window.height), self.mirror) * side / fine
        linear = np.array([[cos, -sin], [sin, cos]]) * steps
        corner = np.array([window.x, window.y]) * side - 0.5 - linear.sum(1) * (fine - 1) / 2
        taken = cv2.warpAffine(
            square,
            np.column_stack([linear, corner]),
            (fine, fine),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return cv2.resize(taken, (size, size), interpolation=cv2.INTER_AREA)


@dataclass(frozen=True)
class Look:
    """What differs between one scanner's picture of the same tissue and another's."""

    gamma: float = 1.0
    gain: float = 1.0
    black: float = 0.0  # the level added to the darkest pixels, or taken from them
    softness: float = 0.0  # 1 is a blurred picture, and below 0 a sharpened one
    blur: float = 1.0  # in pixels
    despeckled: bool = False
    grain: float = 0.0  # the noise's range, as a share of the grey scale
    seed: int = 0

    def apply(self, picture: Pixels) -> Pixels:
        seen: np.ndarray = cv2.medianBlur(picture, 3) if self.despeckled else picture
        if self.softness:
            blurred = cv2.GaussianBlur(seen, (0, 0), self.blur)
            seen = cv2.addWeighted(seen, 1 - self.softness, blurred, self.softness, 0)
        if self.grain:
            noise = np.random.default_rng(self.seed).integers(0, 256, seen.shape, np.uint8)
            seen = cv2.addWeighted(seen, 1, noise, self.grain, -127.5 * self.grain)
        curve = self.black + (255 - self.black) * self.gain * np.linspace(0, 1, 256) ** self.gamma
        return np.asarray(cv2.LUT(seen, curve.clip(0, 255).round().astype(np.uint8)), np.uint8)


def draw_look(rng: np.random.Generator, ultrasound: bool, augmentation_strength: float) -> Look:
    """A strength of 1 is the usual range. Enhancement is a level, so CESM's levels move less."""
    gamma, gain, black = rng.uniform(-1, 1, 3) * augmentation_strength * (1 if ultrasound else 0.45)
    return Look(
        math.exp(0.4 * gamma),
        math.exp(0.2 * gain),
        14 * black,
        float(rng.uniform(-1, 1) * (rng.random() < 0.7)),
        float(rng.uniform(0.5, 0.5 + 0.8 * augmentation_strength)),
        bool(rng.random() < 0.15 * augmentation_strength),
        float(rng.uniform(0, 0.08 * augmentation_strength) * (rng.random() < 0.3)),
        int(rng.integers(2**31)),
    )


def draw_whole_shot(
    rng: np.random.Generator, mask: Pixels | None, ultrasound: bool, augmentation_strength: float
) -> Shot:
    """Most of the square. It never cuts an outlined lesion, and zooms little where none is."""
    outlined = 0.35 if ultrasound else 0.2
    reach = augmentation_strength * (0.1 if mask is None else outlined)
    sizes = np.exp(rng.uniform(-reach, 0.06, 2))
    slack = np.abs(1 - sizes)
    start = np.minimum(1 - sizes, 0) + slack * rng.random(2) ** (1, 2 if ultrasound else 1)
    end = start + sizes
    if mask is not None and (box := np.array(cv2.boundingRect(mask)) / len(mask)).any():
        start = np.minimum(start, np.maximum(box[:2] - 0.02, 0))
        end = np.maximum(end, np.minimum(box[:2] + box[2:] + 0.02, 1))
    turn = rng.normal(0, augmentation_strength * (0.07 if ultrasound else 0.15))
    mirror = int(rng.choice((1, -1)))
    # Ultrasound keeps the skin on top, and a mammogram its chest wall on the left.
    window = Window(*(start + end) / 2, *(end - start))
    return Shot(window, turn, (mirror, 1) if ultrasound else (1, mirror))


def draw_close_shot(
    rng: np.random.Generator, window: Window, ultrasound: bool, augmentation_strength: float
) -> Shot:
    """At a strength of 0 it is still shifted, zoomed and mirrored, but never turned."""
    reach = np.add((0.2, 0.08), np.multiply((0.05, 0.04), augmentation_strength))
    zoom, stretch = np.exp(rng.uniform(-1, 1, 2) * reach)
    across, down = rng.normal(0, 0.05, 2)
    x, y = window.x + across * window.width, window.y + down * window.height
    moved = Window(x, y, window.width * zoom * stretch, window.height * zoom)
    turn = rng.normal(0, augmentation_strength * (0.08 if ultrasound else 0.5))
    mirror = int(rng.choice((1, -1)))
    return Shot(moved, turn, (mirror, 1) if ultrasound else (1, mirror))

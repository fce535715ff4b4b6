"""Simulated versions of a picture: as another scanner or a phone's camera might give it."""

import cv2
import numpy as np

from breastcad.imaging.scan import Floats, Pixels


def altered(pixels: Pixels, rng: np.random.Generator, ultrasound: bool) -> Pixels:
    """Another zoom and contrast, and perhaps a blacked-out corner or a slanted field.

    Each set of other organs has its own framing. Altering breasts and other organs alike leaves
    the guard only the anatomy to tell them by.
    """
    height, width = (int(side * rng.uniform(0.65, 1)) for side in pixels.shape)
    y, x = rng.integers(np.subtract(pixels.shape, (height, width)) + 1)
    y = y // 4 if ultrasound else y  # a probe always sees what is nearest
    crop = pixels[y : y + height, x : x + width] / 255
    shown = (255 * crop ** np.exp(rng.uniform(-0.5, 0.6))).astype(np.uint8)
    if ultrasound and rng.random() < 0.4:
        shown[int(height * rng.uniform(0.7, 0.9)) :, int(width * rng.uniform(0.7, 0.85)) :] = 0
    if ultrasound and rng.random() < 0.3:
        inset = rng.uniform(0.05, 0.2) * width * np.linspace(1, 0, height)[:, None]
        shown[abs(np.arange(width) - width / 2) > width / 2 - inset] = 0
    return np.ascontiguousarray(shown[:, :: rng.choice([1, -1])])


def photographed(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """The picture on a monitor, seen at an angle, with glare, moiré and the camera's noise."""
    screen = _on_monitor(pixels, rng)
    height, width = screen.shape
    size = np.array([640, round(640 * height / width * rng.uniform(0.9, 1.15))])
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    seen = 0.5 + (corners - 0.5) * rng.uniform(0.72, 1.05) + rng.normal(0, 0.02, (4, 2))
    skew = cv2.getPerspectiveTransform(
        (corners * (width, height)).astype(np.float32), (seen * size).astype(np.float32)
    )
    room = cv2.resize(rng.uniform(0, 1, (3, 4)), size.tolist(), interpolation=cv2.INTER_CUBIC)
    room = rng.uniform(15, 130) * (1 + rng.uniform(0, 0.6) * (room - 0.5))
    photo = room.astype(np.float32)
    cv2.warpPerspective(screen, skew, size.tolist(), photo, borderMode=cv2.BORDER_TRANSPARENT)

    down, across = np.indices(photo.shape)
    glare = np.hypot(across - rng.uniform(0, size[0]), down - rng.uniform(0, size[1]))
    lit = photo + rng.uniform(0, 40) * np.exp(-((glare / rng.uniform(80, 300)) ** 2))
    waves = np.sin(rng.uniform(-1.5, 1.5) * across + rng.uniform(-1.5, 1.5) * down)
    lit = lit * (1 + rng.uniform(0, 0.06) * waves) + rng.normal(0, rng.uniform(1, 3), lit.shape)
    return lit.clip(0, 255).astype(np.uint8)


def _on_monitor(pixels: Pixels, rng: np.random.Generator) -> Floats:
    scale = 480 / max(pixels.shape)
    small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    margins = (rng.uniform(0.05, 0.3, (2, 2)) * np.array(small.shape)[:, None]).astype(int)
    screen = np.pad(small, margins)
    for line in range(rng.choice([0, 0, 3, 8])):
        cv2.putText(screen, f"Gn {rng.integers(99)}", (4, 16 + 18 * line), 0, 0.4, (220,))
    # A monitor's black is never black to a camera.
    return (rng.uniform(8, 35) + rng.uniform(0.7, 1) * screen).astype(np.float32)

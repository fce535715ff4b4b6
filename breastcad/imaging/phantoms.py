"""Drawn stand-ins for real images, to show the interface where there is no data folder."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from breastcad.imaging.kinds import Kind
from breastcad.imaging.raster import PHANTOM_KEY
from breastcad.imaging.scan import Pixels, View


def ultrasound_phantom(irregular: bool = False, seed: int = 0) -> Pixels:
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:460, :580].astype(float)
    layers = np.exp(0.5 * _noise(rng, y.shape, 40, 3.5) + 0.25 * _noise(rng, y.shape, 9, 1.5))
    echo = layers * (0.9 + 1.5 * np.exp(-y / 14) + 0.8 * np.exp(-(((y - 130) / 70) ** 2)))
    angle = np.arctan2(y - 185, x - 290)
    edge = 1 + irregular * (0.16 * np.sin(5 * angle) + 0.1 * np.sin(9 * angle + 1))
    across, down = (68, 72) if irregular else (95, 52)
    distance = np.hypot((x - 290) / across, (y - 185) / down) / edge
    inside = 0.5 - 0.5 * np.tanh((distance - 1) * (6 if irregular else 22))
    behind = np.exp(-(((x - 290) / across) ** 4)) * (0.5 + 0.5 * np.tanh((y - 185 - down) / 15))
    echo *= (1 - 0.85 * inside) * (1 + (-0.6 if irregular else 0.6) * behind) * np.exp(-y / 420)
    speckle = np.hypot(_noise(rng, y.shape, 2.2, 0.8), _noise(rng, y.shape, 2.2, 0.8))
    return (95 * np.log1p(1.6 * echo * (0.35 + 0.6 * speckle))).clip(4, 255).astype(np.uint8)


def cesm_phantom(kind: Kind, view: View, lesion: bool = True, seed: int = 0) -> Pixels:
    """A left breast."""
    rng = np.random.default_rng([seed, view is View.MLO])
    y, x = np.mgrid[:900, :560].astype(float)
    centre = 450 + (view is View.MLO) * (0.3 * x - 40)
    depth = 1 - np.hypot(x / 520, (y - centre) / 420)
    tissue = _noise(rng, y.shape, 14, 9) + 0.6 * _noise(rng, y.shape, 4, 3)
    mass = lesion * (0.5 - 0.5 * np.tanh((np.hypot(x - 250, y - 360) - 42 - 5 * tissue) / 5))
    if kind is Kind.RECOMBINED:
        level = 62 + 2.5 * tissue + (75 + 9 * tissue) * mass
    else:
        level = 45 + (85 + 17 * tissue) * np.sqrt(depth.clip(0, 1)) + 85 * mass
    level += rng.normal(0, 3, y.shape)
    return (level * (depth > 0)).clip(0, 255).astype(np.uint8)


def save_phantom(pixels: Pixels, path: Path, kind: Kind) -> Path:
    """The PNG says that it is a phantom, so that its reading can say so too."""
    info = PngImagePlugin.PngInfo()
    info.add_text(PHANTOM_KEY, kind)
    Image.fromarray(pixels).save(path, pnginfo=info)
    return path


def _noise(
    rng: np.random.Generator, shape: tuple[int, ...], across: float, down: float
) -> np.ndarray:
    smooth = cv2.GaussianBlur(rng.normal(size=shape), (0, 0), sigmaX=across, sigmaY=down)
    return smooth / smooth.std()

"""Drawn stand-ins for real images, to show the interface where there is no data folder."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, PngImagePlugin

from breastcad.imaging.formats.raster import PHANTOM_KEY
from breastcad.imaging.kinds import Kind
from breastcad.imaging.scan import Pixels, Side, View

_FIELD, _PLATE = (460, 580), (900, 560)  # the shapes of an ultrasound image and of a mammogram
_SHEAR = np.array([[1, -0.34, 0], [0, 1, 0]])  # lays fibres along the pectoral muscle's edge


def ultrasound_phantom(irregular: bool = False, seed: int = 0, lesion: bool = True) -> Pixels:
    """Skin, fat, gland and muscle, with a mass in the gland."""
    rng = np.random.default_rng(seed)
    y, x = np.indices(_FIELD, float)
    echo = _tissue_echoes(rng, y)
    angle = np.arctan2(y - 185, x - 290)
    edge = 1 + irregular * (0.16 * np.sin(5 * angle) + 0.1 * np.sin(9 * angle + 1))
    across, down = (68, 72) if irregular else (95, 52)
    distance = np.hypot((x - 290) / across, (y - 185) / down) / edge
    inside = lesion * _step(1 - distance, 1 / 6 if irregular else 1 / 22)
    behind = lesion * np.exp(-(((x - 290) / across) ** 4)) * _step(y - 185 - down, 15)
    echo += inside * (0.2 * np.exp(0.25 * _noise(rng, _FIELD, 7, 3)) - echo)
    echo *= (1 + (-0.6 if irregular else 0.6) * behind) * np.exp(-y / 520)
    speckle = np.hypot(_noise(rng, _FIELD, 2.2, 0.8), _noise(rng, _FIELD, 2.2, 0.8))
    return (95 * np.log1p(1.6 * echo * (0.35 + 0.6 * speckle))).clip(4, 255).astype(np.uint8)


def cesm_phantom(
    kind: Kind, view: View, lesion: bool = True, seed: int = 0, side: Side = Side.LEFT
) -> Pixels:
    """One breast. Both kinds of one view show the same tissue, so they line up."""
    rng = np.random.default_rng([seed, view is View.MLO, side is Side.RIGHT])
    y, x = np.indices(_PLATE, float)
    breast, nipple, muscle = _outline(view, y, x)
    depth = cv2.distanceTransform(breast.astype(np.uint8), cv2.DIST_L2, 5)
    thickness = np.tanh(depth / 70)
    skin = np.exp(-(((depth - 3) / 3) ** 2))
    areola = np.exp(-((np.hypot(x - nipple[0], y - nipple[1]) / 24) ** 2))
    gland = _gland(rng, x - nipple[0], y - nipple[1]) * np.tanh(depth / 55) ** 3 * (1 - muscle)
    vessels = _vessels(rng, nipple) * thickness
    mass = _mass(rng, x - 250, y - 360) * lesion
    if kind is Kind.RECOMBINED:
        mottle = 1.5 * _noise(rng, _PLATE, 2, 2) + 1.5 * _noise(rng, _PLATE, 30, 30)
        rim = np.exp(-depth / 22)  # the thin edge of a breast is brighter after subtraction
        level = 54 + mottle + 17 * gland + 15 * vessels + 20 * rim + 8 * areola + 7 * muscle
        level += 78 * mass
    else:
        ligaments = sum(_lines(_noise(rng, _PLATE, 2 * size, size), 0.1) for size in (7, 11, 16))
        fibres = _noise(rng, _PLATE, 1.5, 40)
        muscle = muscle * (48 + 4 * cv2.warpAffine(fibres, _SHEAR, _PLATE[::-1], borderMode=3))
        level = 34 + thickness * (38 + 7 * ligaments) + muscle + 45 * skin + 40 * areola
        level += 72 * gland * (1 - 0.5 * mass) + 20 * vessels + 88 * mass
    level = (level + rng.normal(0, 2.5, _PLATE)) * cv2.GaussianBlur(breast * 1.0, (0, 0), 1)
    pixels = level.clip(0, 255).astype(np.uint8)
    return np.ascontiguousarray(pixels[:, ::-1]) if side is Side.RIGHT else pixels


def save_phantom(pixels: Pixels, path: Path, kind: Kind) -> Path:
    """The PNG says that it is a phantom, so that its reading can say so too."""
    info = PngImagePlugin.PngInfo()
    info.add_text(PHANTOM_KEY, kind)
    Image.fromarray(pixels).save(path, pnginfo=info)
    return path


def _tissue_echoes(rng: Generator, y: np.ndarray) -> np.ndarray:
    def below(depth: float, waviness: float) -> np.ndarray:
        return y - depth - waviness * _noise(rng, (1, _FIELD[1]), 45, 0.1)

    skin, gland, behind, muscle, pleura = map(below, (20, 104, 282, 312, 418), (1, 9, 7, 4, 3))
    fat = 0.62 + 0.9 * _lines(_noise(rng, _FIELD, 42, 11), 0.13)  # lobules, between ligaments
    layers = (
        (skin, fat),
        (gland, 2.1 * np.exp(0.33 * _noise(rng, _FIELD, 16, 3.5))),
        (behind, 0.25 + 0.7 * fat),
        (muscle, 0.62 + 1.3 * _lines(_noise(rng, _FIELD, 70, 4), 0.3)),
        (pleura, np.full(_FIELD, 0.7)),
    )
    echo = np.full(_FIELD, 2.0)
    for top, own in layers:
        echo += _step(top, 3) * (own - echo)
    for fascia, strength in ((y - 2, 2), (skin, 1.2), (muscle, 2.2), (pleura, 3.5)):
        echo += strength * _lines(fascia, 2.2)
    return echo * np.exp(0.2 * _noise(rng, _FIELD, 9, 1.5))


def _outline(
    view: View, y: np.ndarray, x: np.ndarray
) -> tuple[np.ndarray, tuple[float, float], np.ndarray]:
    """A left breast, its nipple's place, and how much of the pectoral muscle lies at each pixel."""
    if view is View.CC:
        reach = 495 * (1 - (abs(y - 450) / 395).clip(0, 1) ** 2.1) ** 0.72
        nipple, muscle = (495.0, 450.0), 0.6 * _step(38 - x - ((y - 450) / 27) ** 2, 5)
    else:
        rows = (0, 120, 250, 380, 500, 570, 650, 730, 785, 815, 850, 900)
        reach = np.interp(y, rows, (215, 235, 310, 425, 495, 505, 470, 350, 170, 55, 38, 45))
        reach = cv2.GaussianBlur(reach, (1, 0), 0, sigmaY=14)
        nipple, muscle = (501.0, 565.0), _step(190 * (1 - (y / 560) ** 1.25) - x, 4)
    teat = np.hypot((x - nipple[0]) / 21, (y - nipple[1]) / 24) < 1
    return (x < reach) | teat, nipple, muscle


def _gland(rng: Generator, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A cone of strands that run toward the nipple, from which x and y are measured."""
    distance = np.hypot(x, y)
    angle = np.arctan2(y, 60 - x)
    rows = (450 + 330 * angle + 9 * _noise(rng, _PLATE, 22, 22)).astype(np.float32)
    strands = _noise(rng, _PLATE, 22, 3) + 0.8 * _noise(rng, _PLATE, 7, 1.3)
    strands = cv2.remap(strands, distance.astype(np.float32), rows, cv2.INTER_LINEAR, borderMode=2)
    clouds = _noise(rng, _PLATE, 17, 14) + 0.6 * _noise(rng, _PLATE, 5, 4)
    cone = _step(345 - distance, 90) * _step(0.85 - abs(angle), 0.3)
    return cone * (0.55 + 0.16 * strands + 0.17 * clouds).clip(0)


def _vessels(rng: Generator, nipple: tuple[float, float]) -> np.ndarray:
    drawn = np.zeros(_PLATE, np.uint8)
    along = np.linspace(0, 1, 200)
    for start in np.linspace(130, 770, 5) + rng.normal(0, 25, 5):
        wander = 13 * _noise(rng, (1, 200), 9, 0.1)[0]
        rows = start + (nipple[1] - start) * 0.85 * along**2.2 + wander
        points = np.column_stack([0.9 * nipple[0] * along, rows]).astype(np.int32)
        for part, width in zip(np.array_split(points, 3), (4, 3, 2), strict=True):
            cv2.polylines(drawn, [part], False, (255,), width, cv2.LINE_AA)
    return cv2.GaussianBlur(drawn / 255, (0, 0), 1.3)


def _mass(rng: Generator, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Irregular and spiculated. x and y are measured from its centre."""
    distance = np.hypot(x, y)
    angle = np.arctan2(y, x)
    core = _step(54 + 11 * _noise(rng, _PLATE, 11, 9) - distance, 6)
    spicules = _lines(np.sin(7 * angle + 1.3 * np.sin(3 * angle)) * distance / 7, 1.4)
    spicules *= _step(86 - distance, 14)
    return np.maximum(core * (1 + 0.16 * _noise(rng, _PLATE, 5, 5)), 0.35 * spicules)


def _step(values: np.ndarray, softness: float) -> np.ndarray:
    """From 0 where the values are negative to 1 where they are positive."""
    return 0.5 + 0.5 * np.tanh(values / softness)


def _lines(values: np.ndarray, width: float) -> np.ndarray:
    """1 wherever the values cross zero."""
    return np.exp(-((values / width) ** 2))


def _noise(rng: Generator, shape: tuple[int, ...], across: float, down: float) -> np.ndarray:
    """Smooth noise, drawn coarsely and then enlarged, as a wide blur is slow."""
    steps = np.maximum(np.array([down, across]) / 2, 1)
    coarse = rng.standard_normal(tuple(np.ceil(shape / steps).astype(int)), np.float32)
    smooth = cv2.GaussianBlur(coarse, (0, 0), across / steps[1], sigmaY=down / steps[0])
    smooth = cv2.resize(smooth, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return (smooth - smooth.mean()) / smooth.std()

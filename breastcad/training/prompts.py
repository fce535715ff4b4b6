"""The boxes and clicks that a reader might give for an outlined lesion."""

import cv2
import numpy as np

from breastcad.imaging.scan import Pixels
from breastcad.models.outliner import Prompt

_LOOSE = (0.1, 0.3)  # of the lesion's width or height, which each side of a test box adds
_CLICK_SHARE = 0.25  # of the training prompts


def main_lesion(mask: Pixels) -> Pixels:
    """The largest of the lesions in a mask, as 255."""
    _, pieces, stats, _ = cv2.connectedComponentsWithStats((mask > 127).astype(np.uint8))
    return (pieces == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()) * np.uint8(255)


def loose_box(lesion: Pixels, rng: np.random.Generator) -> Prompt:
    """As the card measures: about twice the area of the tightest box, and off centre."""
    return _box(lesion, rng.uniform(*_LOOSE, 4))


def click(lesion: Pixels, rng: np.random.Generator) -> Prompt:
    """Anywhere in the lesion, but more often far from its edge."""
    depth = cv2.distanceTransform(lesion, cv2.DIST_L2, 3).ravel().astype(float) ** 2
    row, column = divmod(int(rng.choice(len(depth), p=depth / depth.sum())), len(lesion))
    x, y = (column + 0.5) / len(lesion), (row + 0.5) / len(lesion)
    return Prompt(x, y, x, y)


def training_prompt(lesion: Pixels, rng: np.random.Generator) -> Prompt:
    """A click, or a box from a little too tight to very loose."""
    if rng.random() < _CLICK_SHARE:
        return click(lesion, rng)
    return _box(lesion, rng.triangular(0, 0.1, 0.5) + rng.uniform(-0.1, 0.1, 4))


def _box(lesion: Pixels, margins: np.ndarray) -> Prompt:
    x, y, width, height = np.divide(cv2.boundingRect(lesion), len(lesion))
    corners = (x, y, x + width, y + height) + margins * (-width, -height, width, height)
    return Prompt(*corners.clip(0, 1).tolist())

"""Each paper's own way from a picture to the square that its model reads."""

import cv2
import numpy as np

from breastcad.imaging.kinds import Kind
from breastcad.imaging.scan import Box, Pixels
from breastcad.preprocessing.framing import Framing
from breastcad.preprocessing.prepare import prepare


def paper_square(
    pixels: Pixels, kind: Kind, size: int, region: Box | None = None
) -> tuple[Pixels, Framing]:
    """Ultrasound is only resized. A mammogram is cropped first, as the paper's files come."""
    if not kind.is_mammogram:
        framing = Framing(region or Box(0, 0, *pixels.shape[::-1]))
        return framing.to_square(pixels, size), framing
    framing = prepare(pixels, kind.modality).framing
    whole = Framing(Box(0, 0, framing.box.width, framing.box.height), framing.mirrored)
    return whole.to_square(_enhanced(pixels[framing.box.slices]), size), framing


def _enhanced(pixels: Pixels) -> Pixels:
    """CLAHE at full size, gamma 2.5, and the background put back to black."""
    columns, rows = (int(np.clip(round(side / 1000), 4, 64)) for side in pixels.shape[::-1])
    equalised = cv2.createCLAHE(1.0, (columns, rows)).apply(np.ascontiguousarray(pixels))
    curve = np.rint(255 * (np.arange(256) / 255) ** 2.5).astype(np.uint8)
    return np.asarray(cv2.LUT(equalised, curve) * (pixels > 5), np.uint8)

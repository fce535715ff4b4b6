"""Signs in the pixels alone that an image is blank, or an ultrasound mode other than plain B."""

import cv2
import numpy as np

from breastcad.imaging.scan import Pixels

_SIDE = 256


def is_blank(square: Pixels) -> bool:
    low, high = np.percentile(square, [0.5, 99.5])
    return bool(high - low < 6)


def colour_share(rgb: Pixels) -> float:
    """The share of the picture with colour that a tint does not explain.

    A tint gives every grey level one colour, and a mild one. Doppler and elastography paint
    patches that are strongly coloured, or coloured unlike other pixels of the same brightness.
    """
    small = cv2.resize(rgb, (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST).astype(np.float32)
    brightest, dimmest = small.max(2), small.min(2)
    chroma = small - small.mean(2, keepdims=True)
    bands = (brightest // 16).astype(int)
    tint = np.zeros((16, 3), np.float32)
    for band in np.unique(bands):
        tint[band] = np.median(chroma[bands == band], 0)
    unexplained = np.linalg.norm(chroma - tint[bands], axis=2) > 35
    vivid = (brightest - dimmest > 110) & (dimmest < 0.2 * brightest)
    # Coloured calipers and text are thin, and vanish in the opening.
    patches = (unexplained | vivid).astype(np.uint8)
    return float(cv2.morphologyEx(patches, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)).mean())


def is_split_screen(field: Pixels) -> bool:
    """Whether two panes meet near the middle, at a dark gutter or a seam down the whole depth."""
    height, width = field.shape
    if width < 0.9 * height:
        return False
    strips = cv2.resize(field, (width, 32), interpolation=cv2.INTER_AREA).astype(np.float32)
    middle = slice(int(0.42 * width), int(0.58 * width))
    # A shadow spares the skin, so only a gutter is black from the very top.
    brightest = strips.max(0)
    gutter = brightest[middle].min() < min(6, 0.1 * np.median(brightest))
    steps = np.median(abs(strips[:, 2:] - strips[:, :-2]), 0)
    return bool(gutter or steps[middle].max() > 5 * np.percentile(steps, 75) + 2)


def is_sector(field: Pixels) -> bool:
    """Whether the field fans out from a narrow top. Breasts are scanned with linear probes."""
    lit = cv2.resize(field, (64, 64), interpolation=cv2.INTER_AREA) > 4
    widths = lit.sum(1)
    return bool(widths[1:4].max() < 0.55 * widths.max())

"""Colour DICOM frames, whose tags often outlive a conversion that changed the samples."""

import numpy as np
from pydicom.pixels import convert_color_space

from breastcad.imaging.depth import by_strips, thinned
from breastcad.imaging.scan import Pixels


def in_true_layout(cells: np.ndarray, planar: bool) -> np.ndarray:
    """The frame as it was decoded, or with its samples in the other order if that is clearly right.

    In the wrong order, pixels that lie one above the other come from places far apart, and a
    pixel's three samples from different places.
    """
    height, width, _ = cells.shape
    if planar:
        other = cells.transpose(2, 0, 1).reshape(height, width, 3)
    else:
        other = cells.reshape(3, height, width).transpose(1, 2, 0)
    needed = 1 if _colourfulness(other) < 0.25 * _colourfulness(cells) else 0.75
    return np.ascontiguousarray(other) if _roughness(other) < needed * _roughness(cells) else cells


def as_rgb(samples: Pixels, said_to_be_luminance: bool) -> Pixels:
    """Convert luminance and chrominance to RGB, if that is what the samples are.

    A scan is mostly grey, and taken the wrong way it is green or pink all over. The tags decide
    only where the pixels don't.
    """
    few = thinned(samples, 128)
    as_stored, converted = (float(np.ptp(rgb, axis=2).mean()) for rgb in (few, _convert(few)))
    if said_to_be_luminance:
        luminance = as_stored >= 0.5 * converted
    else:
        # A tint blurs that contrast, but chrominance still varies little about its middle.
        first, *others = few.std((0, 1))
        steady = max(others) < 0.3 * first and abs(few[..., 1:].mean((0, 1)) - 128).max() < 40
        luminance = steady or converted < 0.5 * as_stored
    return by_strips(_convert, samples) if luminance else samples


def _convert(samples: np.ndarray) -> Pixels:
    return convert_color_space(samples, "YBR_FULL", "RGB")


def _roughness(cells: np.ndarray) -> float:
    columns = cells[:, :: max(1, cells.shape[1] // 64)].astype(np.float32)
    return float(abs(np.diff(columns, axis=0)).mean())


def _colourfulness(cells: np.ndarray) -> float:
    """How much the samples of a pixel differ, beyond a tint."""
    few = thinned(cells, 128).astype(np.float32)
    return float(np.ptp(few / (few.mean((0, 1)) + 1e-6), axis=2).mean())

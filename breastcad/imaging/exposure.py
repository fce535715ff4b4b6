"""The last net: whatever the cause, a picture that has lost its greys is never scored.

A model would find nothing in such a picture, and that reads as good news.
"""

import cv2
import numpy as np

from breastcad.errors import RefusedError
from breastcad.imaging.depth import chroma_of, thinned
from breastcad.imaging.masks import block, grown, opened
from breastcad.imaging.scan import Pixels, Scan

BLANK = "is blank"
FEWEST_LEVELS = 20
_BLACK, _WHITE = 3, 250
# Among the public images, the brightest tissue is at least 87, and the clipped at most 0.34.
_DIMMEST = 40
_PALEST = 190  # for the darkest tissue
_MOST_CLIPPED = 0.45  # white pixels for each grey one
_VIVID = 128  # between a colour's strongest and weakest channel; a scanner's tint has far less


class ExposureError(RefusedError):
    """Worded for a still image. In a clip, the fault may be one frame's alone."""

    def __init__(self, fault: str) -> None:
        super().__init__(fault)
        self.fault = fault

    def __str__(self) -> str:
        if self.fault == BLANK:
            return f"the image {BLANK}"
        return (
            f"it {self.fault}. If it is a scan, its window or bit depth was lost: export it again"
        )


def check_exposure(scan: Scan) -> None:
    small = thinned(scan.shown, 200)
    if small.ndim == 3:
        if _is_misdecoded(small):
            raise RefusedError(
                "it is green or purple all over, as its colours were decoded wrongly (YBR and RGB "
                "were confused). Give the original file, or export it with another program"
            )
        # False colours keep some channel at its limit throughout, though no grey has been lost.
        brightest = np.maximum.reduce(cv2.split(small))
        small = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY) if is_vivid(small) else brightest
    if fault := _fault(small):
        raise ExposureError(fault)


def is_vivid(picture: Pixels) -> bool:
    """Whether a tenth of it or more is in strong colour."""
    return bool(np.percentile(chroma_of(thinned(picture, 200)), 90) >= _VIVID)


def _is_misdecoded(rgb: Pixels) -> bool:
    """Either way, green stays near its middle, and red or blue has the picture."""
    red, green, blue = np.percentile(rgb.reshape(-1, 3), [5, 95], axis=0).T
    varies = max(np.ptp(red), np.ptp(blue)) > 2 * np.ptp(green) + 10
    is_green = red[0] < green[0] / 2  # a dark picture's red and blue are lost altogether
    return bool(green[0] > 110 and green[1] < 145 and (varies or is_green))


def _fault(small: Pixels) -> str | None:
    if int(small.max()) - int(small.min()) < 2:
        return BLANK
    # Judge the tissue: margins are flat, and text is thin.
    flat = opened(cv2.morphologyEx(small, cv2.MORPH_GRADIENT, block(3)) == 0, 3)
    grey = (small > _BLACK) & (small < _WHITE)
    tissue = opened(grey & ~grown(flat, 5), 5)
    white = small >= _WHITE
    if tissue.mean() < 0.005:
        tissue = grey
    darkest, brightest = np.percentile(small[tissue], [0.1, 99.9]) if tissue.any() else (0, 255)
    if brightest < _DIMMEST or (small <= _BLACK).mean() > 0.98:
        return "is nearly black"
    if darkest > _PALEST or white.mean() > 0.98:
        return "is nearly white"
    # White beside the tissue is a page. White among it is tissue that was clipped.
    clipped = white & (grown(grey & ~flat, 5) | _between(tissue) | _between(tissue.T).T)
    if clipped.sum() > _MOST_CLIPPED * (grey & ~flat).sum():
        return "is saturated, with much of it pure white"
    counts = np.bincount(small[tissue], minlength=256)
    # A smoothed label's edge has a few pixels of every grey.
    if (counts > max(0.0002 * counts.sum(), 4)).sum() < FEWEST_LEVELS:
        return "has only a few grey levels"
    return None


def _between(mask: np.ndarray) -> np.ndarray:
    """The pixels that have some of the mask both above and below them."""
    return np.maximum.accumulate(mask) & np.maximum.accumulate(mask[::-1])[::-1]

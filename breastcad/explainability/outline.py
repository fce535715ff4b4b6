"""A region's outline in the original's pixels, and what can be measured from it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.explainability.regions import Region
from breastcad.preprocessing.framing import Framing

Points = NDArray[np.float64]
_TRACING_SIDE = 320


def outline_of(region: Region, framing: Framing) -> Points:
    fine = cv2.resize(region.relief, (_TRACING_SIDE, _TRACING_SIDE))
    contours, _ = cv2.findContours(
        (fine > min(0, fine.max() - 0.1)).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )
    contour = cv2.approxPolyDP(max(contours, key=len), 0.6, closed=True)[:, 0]
    return np.array(
        [framing.point_to_original(*point) for point in (contour + 0.5) / _TRACING_SIDE]
    )


def diameters(outline: Points, spacing: tuple[float, float]) -> tuple[float, float]:
    """The longest diameter, and the width at right angles to it."""
    points = outline * spacing
    chords = (points[:, None] - points).reshape(-1, 2)
    longest = chords[np.hypot(*chords.T).argmax()]
    length = float(np.hypot(*longest))
    across = points @ (-longest[1], longest[0]) / max(length, 1e-9)
    return length, float(np.ptp(across))

"""What people draw on a key image in a viewer, drawn at random to train and to test on."""

import colorsys
from dataclasses import dataclass

import cv2
import numpy as np

from breastcad.imaging.scan import Pixels

TOOLS = ("ellipse", "ring", "box", "arrow", "freehand", "length", "label", "redaction")
_LABELS = ("Area: 112 mm2", "mass?", "12.4 mm", "Lesion 1", "Mean: 41.2")
_LABELLED = 0.3  # of the lines get a label beside them


@dataclass(frozen=True)
class Pen:
    tool: str
    ink: tuple[int, int, int]
    width: int
    smoothed: bool
    quality: int | None  # of the JPEG that the picture is then saved as


def draw_pen(rng: np.random.Generator) -> Pen:
    """Nothing here depends on the picture, so none of it can stand in for the label."""
    hue = colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.5, 1), rng.uniform(0.7, 1))
    inks = [(255, 255, 255), (0, 0, 0), (int(255 * hue[0]), int(255 * hue[1]), int(255 * hue[2]))]
    return Pen(
        str(rng.choice(TOOLS)),
        inks[rng.choice(3, p=(0.35, 0.05, 0.6))],
        int(rng.integers(1, 7)),
        bool(rng.random() < 0.5),
        int(rng.integers(75, 96)) if rng.random() < 0.5 else None,
    )


def annotated(shown: Pixels, mask: Pixels, pen: Pen, rng: np.random.Generator) -> Pixels:
    """In RGB. It points out the largest lesion in the mask, or else some tissue."""
    picture = cv2.cvtColor(shown, cv2.COLOR_GRAY2RGB) if shown.ndim == 2 else shown.copy()
    outline = _target(np.asarray(picture[..., 1], np.uint8), mask, rng)
    low, high = outline.min(0), outline.max(0)
    centre, half = (low + high) / 2, (high - low) / 2
    style = (pen.ink, pen.width, cv2.LINE_AA if pen.smoothed else cv2.LINE_8)
    turn = rng.uniform(0, 2 * np.pi)
    heading = np.array([np.cos(turn), np.sin(turn)])
    if pen.tool == "ellipse":
        cv2.ellipse(picture, _at(centre), _at(half + rng.uniform(2, 8)), 0, 0, 360, *style)
    elif pen.tool == "ring":
        cv2.circle(picture, _at(centre), int(half.max() * rng.uniform(1.2, 1.6) + 6), *style)
    elif pen.tool == "box":
        room = rng.uniform(3, 20)
        cv2.rectangle(picture, _at(low - room), _at(high + room), *style)
    elif pen.tool == "arrow":
        tip = centre + heading * (half + 8)
        tail = tip + heading * rng.uniform(40, 90)
        cv2.arrowedLine(picture, _at(tail), _at(tip), *style, tipLength=0.25)
    elif pen.tool == "freehand":
        points = outline[:: max(len(outline) // 24, 1)]
        points = centre + (points - centre) * rng.uniform(1, 1.2) + rng.normal(0, 1.5, points.shape)
        cv2.polylines(picture, [points.astype(np.int32)], True, *style)
    elif pen.tool == "length":
        for axis in (heading, heading[::-1] * (1, -1))[: rng.integers(1, 3)]:
            cv2.line(picture, _at(centre - axis * half), _at(centre + axis * half), *style)
    elif pen.tool == "redaction":
        size = np.array(picture.shape[1::-1])
        corner = size * (rng.uniform(0, 0.7), rng.choice([0.01, rng.uniform(0.75, 0.9)]))
        extent = size * (rng.uniform(0.12, 0.3), rng.uniform(0.04, 0.09))
        cv2.rectangle(picture, _at(corner), _at(corner + extent), pen.ink, cv2.FILLED)
    if pen.tool == "label" or (pen.tool != "redaction" and rng.random() < _LABELLED):
        place = _at(np.array([high[0] + 8, low[1]]))
        words = str(rng.choice(_LABELS))
        look = (rng.uniform(0.4, 0.8), pen.ink, min(pen.width, 2), style[2])
        cv2.putText(picture, words, place, cv2.FONT_HERSHEY_SIMPLEX, *look)
    if pen.quality:
        saved = cv2.imencode(".jpg", picture[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, pen.quality))[1]
        picture = np.asarray(cv2.imdecode(saved, cv2.IMREAD_COLOR_RGB))
    return np.asarray(picture, np.uint8)


def _target(grey: Pixels, mask: Pixels, rng: np.random.Generator) -> np.ndarray:
    if not mask.any():
        size = np.array(grey.shape[::-1])
        places = [_at(size * (rng.uniform(0.2, 0.8), rng.uniform(0.2, 0.6))) for _ in range(8)]
        centre = next((place for place in places if grey[place[::-1]] > 20), places[0])
        half = size.min() * rng.uniform(0.06, 0.2) * np.array([1, rng.uniform(0.5, 1)])
        return np.array(cv2.ellipse2Poly(centre, _at(half), 0, 0, 360, 5), float)
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return max(outlines, key=cv2.contourArea)[:, 0].astype(float)


def _at(point: np.ndarray) -> tuple[int, int]:
    return int(point[0]), int(point[1])

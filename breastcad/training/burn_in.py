"""What clinics burn into an ultrasound image: calipers, body markers, labels and boxes.

The models read the brightest channel of a colour picture, so a colour is drawn as that level.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from breastcad.imaging.scan import Pixels

Place = tuple[float, float]  # across and down, as fractions of the picture

_WORDS = ("RT BREAST", "LT BREAST", "2:00 4 CM FN", "RAD", "ARAD", "TRANS", "MAMA", "D1 1.24 cm")
_FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_PLAIN, cv2.FONT_HERSHEY_DUPLEX)


@dataclass(frozen=True)
class Calipers:
    """Crosses at the ends of the lesion's axes. The defaults are the commonest style."""

    level: int = 255
    size: float = 1 / 35  # of the picture's shorter side
    turn: float = 0.0  # of the first axis, in radians
    tilted: tuple[bool, ...] = (False, True)  # for each axis measured: × rather than +
    dotted: bool = True
    elsewhere: Place = (0.5, 0.4)  # where there is no lesion, some tissue here is measured


@dataclass(frozen=True)
class Stamp:
    place: Place
    size: float  # of the picture's shorter side
    level: int
    style: int  # picks the words and font of a label, and the look of a body marker


@dataclass(frozen=True)
class BurnIn:
    calipers: Calipers | None = None
    body_marker: Stamp | None = None
    label: Stamp | None = None
    box: Stamp | None = None


def draw_calipers(rng: np.random.Generator) -> Calipers:
    return Calipers(
        int(rng.choice([255, 255, 230, 200, 170])),
        float(rng.uniform(1 / 60, 1 / 24)),
        float(rng.uniform(-0.5, 0.5) * (rng.random() < 0.6)),
        tuple(bool(rng.random() < share) for share in (0.2, 0.6)[: 1 + (rng.random() < 0.75)]),
        bool(rng.random() < 0.6),
        (float(rng.uniform(0.2, 0.8)), float(rng.uniform(0.2, 0.6))),
    )


def draw_burn_in(rng: np.random.Generator, lesion: bool) -> BurnIn:
    """Nothing here depends on what the lesion is, so none of it can stand in for the label."""

    def stamp(chance: float, across: float, down: float, size: float) -> Stamp | None:
        look = (float(size * rng.uniform(0.7, 1.4)), int(rng.integers(140, 256)))
        made = Stamp((float(across), float(down)), *look, int(rng.integers(1000)))
        return made if rng.random() < chance else None

    corner = rng.choice([0.1, 0.9]) + rng.uniform(-0.05, 0.05)
    return BurnIn(
        draw_calipers(rng) if rng.random() < (0.45 if lesion else 0.25) else None,
        stamp(0.3, corner, rng.uniform(0.72, 0.92), 0.16),
        stamp(0.3, rng.uniform(0, 0.7), rng.choice([0.06, rng.uniform(0.6, 0.98)]), 0.04),
        stamp(0.12, rng.uniform(0.4, 0.6), rng.uniform(0.3, 0.5), 0.55),
    )


def burn(pixels: Pixels, mask: Pixels, what: BurnIn) -> Pixels:
    burnt = pixels.copy()
    if what.body_marker:
        _body_marker(burnt, what.body_marker)
    if label := what.label:
        font, (x, y), height = _FONTS[label.style % len(_FONTS)], *_in_pixels(burnt, label)
        scale = cv2.getFontScaleFromHeight(font, max(height, 6))
        words = _WORDS[label.style % len(_WORDS)]
        cv2.putText(burnt, words, (x, y), font, scale, (label.level,), 1 + height // 14)
    if box := what.box:
        (x, y), side = _in_pixels(burnt, box)
        corners = (x - 2 * side // 3, y - side // 2), (x + 2 * side // 3, y + side // 2)
        cv2.rectangle(burnt, *corners, (box.level,), 1 + box.style % 2)
    if what.calipers:
        _calipers(burnt, mask, what.calipers)
    return burnt


def _in_pixels(picture: Pixels, stamp: Stamp) -> tuple[tuple[int, int], int]:
    height, width = picture.shape
    place = int(stamp.place[0] * width), int(stamp.place[1] * height)
    return place, int(stamp.size * min(height, width))


def _body_marker(picture: Pixels, stamp: Stamp) -> None:
    """One breast or two, as outlines on nothing, on black or on a plate, with the probe's line."""
    (x, y), side = _in_pixels(picture, stamp)
    radius, thickness, ink = max(side // 3, 3), 1 + side // 50, (stamp.level,)
    if plate := stamp.style % 3:
        corners = (x - 2 * side // 3, y - side // 2), (x + 2 * side // 3, y + side // 2)
        cv2.rectangle(picture, *corners, (0 if plate == 1 else 3 * stamp.level // 5,), -1)
    for centre in (x,) if stamp.style % 2 else (x - radius, x + radius):
        cv2.circle(picture, (centre, y), radius, ink, thickness, cv2.LINE_AA)
        cv2.circle(picture, (centre, y), radius // 6, ink, thickness, cv2.LINE_AA)
    cv2.line(picture, (x - radius, y - radius // 2), (x, y - radius), (255,), 2 * thickness)


def _calipers(picture: Pixels, mask: Pixels, how: Calipers) -> None:
    if not mask.any():
        centre, side = _in_pixels(picture, Stamp(how.elsewhere, 0.12, 0, 0))
        mask = np.zeros_like(mask)
        cv2.ellipse(mask, centre, (side, side // 2), 0, 0, 360, (255,), -1)
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    points, ink = np.concatenate(outlines)[:, 0], (how.level,)
    size = max(7, int(how.size * min(picture.shape)))
    for axis, tilted in enumerate(how.tilted):
        angle = how.turn + axis * np.pi / 2
        along = (points @ (np.cos(angle), np.sin(angle))).round()
        ends = [points[along == end].mean(0) for end in (along.min(), along.max())]
        cross = cv2.MARKER_TILTED_CROSS if tilted else cv2.MARKER_CROSS
        for end in ends:
            cv2.drawMarker(picture, end.astype(int).tolist(), ink, cross, size, 1 + size // 14)
        for dot in np.linspace(ends[0], ends[1], (int(np.ptp(along)) // size + 2) * how.dotted):
            cv2.circle(picture, dot.astype(int).tolist(), size // 12, ink, -1)

"""Readings made without a model, so that their numbers are the tests' own."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from breastcad.calibration.decisions import BALANCED, SENSITIVE, SPECIFIC, Rules
from breastcad.imaging.kinds import Kind
from breastcad.imaging.scan import Box, Scan, View
from breastcad.preprocessing.framing import Framing
from breastcad.reading.result.reading import Picture, Reading
from breastcad.reading.result.record import Finding, ImageFacts, Mark, Probabilities
from breastcad.reading.result.renaming import with_file_names

RULES = Rules({SENSITIVE: 0.05, BALANCED: 0.3, SPECIFIC: 0.7}, defer_within=0.1, mark_from=0.2)


def mark(file="a.png", x=50, size=(12.0, 8.0)):
    outline = ((x - 20, 40), (x + 20, 40), (x + 20, 70), (x - 20, 70))
    return Mark(file, x, 55, (x - 20, 40, x + 20, 70), 0.9, outline, size, found_at=(x, 55, x, 55))


def lesion(malignant, x=50, **terms):
    return Finding((mark(x=x),), 0.5 + malignant / 2, Probabilities(0.99, malignant), terms)


def bare_spot(x=150):
    spot = Mark("a.png", x, 120, (x, 120, x + 1, 121), 0, (), found_at=(x, 120, x, 120))
    return Finding((spot,), 0.01, Probabilities(0.02, 0.01), pointed=True)


def ultrasound(*findings, case="a.png", file="a.png"):
    faint = Finding((mark(x=170),), 0.01, Probabilities(0.02, 0.004))
    made = _reading(case, [ImageFacts("a.png", Kind.ULTRASOUND)], (*findings, faint))
    return with_file_names(made, {"a.png": file})


def cesm(*findings, kind=Kind.RECOMBINED):
    """Each finding is given as its marks, which are on the files CC and MLO."""
    images = [ImageFacts(view.value, kind, view) for view in View]
    listed = tuple(Finding(marks, 0.9 - n / 100) for n, marks in enumerate(findings))
    reading = _reading("P1", images, listed)
    if kind is Kind.LOW_ENERGY:
        return replace(reading, rules=None)
    return replace(reading, breast=Probabilities(0.95, 0.6))


def _reading(case, images, findings):
    pixels, framing = np.full((160, 200), 90, np.uint8), Framing(Box(0, 0, 200, 160))
    return Reading(
        case,
        images[0].kind.modality,
        model_name="made-up",
        images=tuple(images),
        candidates=findings,
        rules=RULES,
        pictures=tuple(
            Picture(Scan(Path(i.file), i.file, pixels), i.kind, i.view, framing) for i in images
        ),
    )

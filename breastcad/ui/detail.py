"""The panel's folded parts: how the ensemble decided, similar cases, and the bare numbers."""

from html import escape
from pathlib import Path

import numpy as np

from breastcad.errors import BreastCADError
from breastcad.export.overlay import viridis
from breastcad.imaging.load import load_scan
from breastcad.reading.headline import rounded
from breastcad.reading.result import Reading
from breastcad.templating import render
from breastcad.ui.controls import folded, paragraphs, thumbnail_uri
from breastcad.ui.open_case import OpenCase


def similar_html(case: OpenCase, data: Path | None) -> str:
    """They are matched with the model's strongest finding, and go when the reader rejects it."""
    first = next(iter(case.reading.call.findings), None)
    if not (first and first.stands and first.seen and not first.finding.pointed and case.loaded):
        return ""
    if "similar" not in case.loaded.derived:
        case.loaded.derived["similar"] = _similar_figures(case.reading, data)
    found = case.loaded.derived["similar"]
    figures = found and f'<div class="similar">{found}</div>'
    return folded("Similar labelled cases", figures)


def technical_html(reading: Reading) -> str:
    lines = [f"Model: {reading.model}."]
    if reading.probabilities and reading.uncertainty:
        for name, value in reading.probabilities.items():
            spread = reading.uncertainty[name]
            lines.append(f"P({name}) is {value:.3f}; its MC-dropout deviation is {spread:.3f}.")
    lines += [f"Finding {n} at ({mark.x}, {mark.y})." for n, mark in reading.numbered_marks()]
    return folded("Technical detail", paragraphs(lines, "small"))


def ensemble_html(case: OpenCase) -> str:
    """Of the case, or in ultrasound of the selected finding, for as long as its score stands."""
    reading, listed = case.reading, case.selected
    of_finding = not (reading.breast or reading.classification)
    if not case.loaded or not (reading.call.own or reading.classification):
        return ""
    if of_finding and not (listed and listed.stands):
        return ""
    key = f"ensemble {listed.finding.marks!r} {listed.finding.chances}" if listed else "ensemble"
    key = key if of_finding else "ensemble"
    if key not in case.loaded.derived:
        from breastcad.reading.breakdown import breakdown

        case.loaded.derived[key] = breakdown(reading, listed)
    if (it := case.loaded.derived[key]) is None:
        return ""
    weights = np.array(it.attention, np.float32)
    colours = viridis(weights / weights.max()).tolist() if weights.size else []
    subject = f"finding {listed.number}" if of_finding and listed else "the case"
    return str(render("breakdown.html", it=it, subject=subject, colours=colours, rounded=rounded))


def _similar_figures(reading: Reading, data: Path | None) -> str:
    from breastcad.reading.similar import similar_cases

    figures = []
    for case in similar_cases(reading, data):
        try:
            pixels = load_scan(case.path).pixels
        except BreastCADError:
            continue  # a damaged file in the data folder says nothing about this case
        title = escape(f"{case.source}: {case.path.stem}")
        figures.append(
            f'<figure><img src="{thumbnail_uri(pixels)}" alt="{title}" title="{title}">'
            f'<figcaption class="small">{case.label}</figcaption></figure>'
        )
    return "".join(figures)

"""The panel's folded parts: how the ensemble decided, similar cases, and the bare numbers."""

import contextlib
from pathlib import Path

import numpy as np

from breastcad.errors import BreastCADError
from breastcad.export import text
from breastcad.export.overlay import viridis
from breastcad.imaging.load import load_scan
from breastcad.reading import inference
from breastcad.reading.result.headline import rounded
from breastcad.reading.result.reading import Reading
from breastcad.templating import render
from breastcad.ui.state.open_case import OpenCase
from breastcad.ui.views.pictures import thumbnail_uri


def detail_html(case: OpenCase, data: Path | None) -> str:
    reading, similar = case.reading, []
    # They are matched with the model's strongest finding, and go when the reader rejects it.
    first = next(iter(reading.call.findings), None)
    if first and first.stands and first.seen and not first.finding.pointed and case.loaded:
        if "similar" not in case.loaded.derived:
            case.loaded.derived["similar"] = _similar(reading, data)
        similar = case.loaded.derived["similar"]
    lines = [f"Model: {reading.model}."]
    if shares := text.shares(reading):
        lines.append(text.sentence(", ".join(f"{name} {x}" for name, (_, x) in shares.items())))
    for name, value in (reading.probabilities or {}).items():
        spread = (reading.uncertainty or {})[name]
        lines.append(f"P({name}) is {value:.3f} here; its MC-dropout deviation is {spread:.3f}.")
    for lesion, listed in case.lesions.items():
        lines += [f"Finding {lesion.number} at ({m.x}, {m.y})." for m in listed.finding.marks]
    return render("app/detail.html", similar=similar, lines=lines)


def ensemble_html(case: OpenCase) -> str:
    """Of the case, or in ultrasound of the selected finding, for as long as its score stands."""
    reading, lesion = case.reading, case.selected
    listed = case.lesions[lesion] if lesion else None
    of_finding = not (reading.breast or reading.classification)
    if not case.loaded or not (reading.call.own or reading.classification):
        return ""
    key, subject = "ensemble", "the case"
    if of_finding:
        if not (lesion and listed and listed.stands):
            return ""
        key = f"ensemble {[x.outline for x in listed.finding.marks]} {listed.finding.probabilities}"
        subject = f"finding {lesion.number}"
        if len(lesion.sightings) > 1:
            image = case.examination.labels[listed.finding.marks[0].file]
            subject += f", as {image} alone shows it,"
    if key not in case.loaded.derived:
        case.loaded.derived[key] = inference.breakdown_of(reading, listed)
    if (it := case.loaded.derived[key]) is None:
        return ""
    weights = np.array(it.attention, np.float32)
    colours = viridis(weights / weights.max()).tolist() if weights.size else []
    return render("app/breakdown.html", it=it, subject=subject, colours=colours, rounded=rounded)


def _similar(reading: Reading, data: Path | None) -> list[tuple[str, str, str]]:
    figures = []
    for case in inference.similar_cases(reading, data):
        # A damaged file in the data folder says nothing about this case.
        with contextlib.suppress(BreastCADError):
            uri = thumbnail_uri(load_scan(case.path).pixels)
            figures.append((uri, f"{case.source}: {case.path.stem}", case.label))
    return figures

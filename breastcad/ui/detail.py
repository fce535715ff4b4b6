"""The panel's folded parts: similar cases, and the numbers behind the result."""

from html import escape
from pathlib import Path

import numpy as np

from breastcad.errors import BreastCADError
from breastcad.export.overlay import viridis
from breastcad.imaging.load import load_scan
from breastcad.imaging.scan import View
from breastcad.reading.result import Reading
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
    explained = reading.attention and any(picture.located for picture in reading.pictures)
    attention = _attention(reading) if explained else ""
    return folded("Technical detail", paragraphs(lines, "small") + attention)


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


def _attention(reading: Reading) -> str:
    weights = np.array(reading.attention, np.float32)
    names = ["CLS", *(f"{view} {member}" for member in _members(reading) for view in View)]
    colours = viridis(weights / weights.max())

    def cells(row: int) -> str:
        return "".join(
            f'<td style="background:rgb{tuple(rgb.tolist())};'
            f'color:{"#000" if rgb[1] > 160 else "#fff"}">{weight:.2f}</td>'
            for weight, rgb in zip(weights[row], colours[row], strict=True)
        )

    rows = "".join(f"<tr><th>{name}</th>{cells(i)}</tr>" for i, name in enumerate(names))
    return (
        '<p class="small">Attention in the fusion, which corrects the score of the averaged views. '
        "Each row shows what that part draws on; CLS is the summary of the breast.</p>"
        '<table class="attention"><tr><th></th>'
        f"{''.join(f'<th>{name}</th>' for name in names)}</tr>{rows}</table>"
    )


def _members(reading: Reading) -> list[str]:
    model = reading.pictures[0].model
    assert model is not None
    architecture = model.ensemble.architecture
    count = len(architecture.whole_image_channels)
    whole = ["whole image"] if count == 1 else [f"backbone {n + 1}" for n in range(count)]
    return whole + ["close-up"] * architecture.close_up

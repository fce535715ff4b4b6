"""The result as HTML: the call, the findings, the reader's opinion, the report, then the detail.

Gradio patches the page element by element, so each part keeps its place even when it is empty.
A control that the reader is using then stays under their hand while the rest changes.
"""

from html import escape

import numpy as np

from breastcad.calibration import bands
from breastcad.calibration.decisions import CATEGORIES
from breastcad.export import findings, text
from breastcad.reading.lexicon import CASE_FIELDS
from breastcad.reading.record import READ
from breastcad.reading.result import Reading
from breastcad.ui.controls import button, field, folded, menu, paragraphs
from breastcad.ui.detail import similar_html, technical_html
from breastcad.ui.finding_list import finding_list
from breastcad.ui.open_cases import OpenCase, OpenCases

_ANSWER_FIRST = "Record your BI-RADS category to see the model's reading."


def panel_html(tab: OpenCases, case: OpenCase | None, second_reader: bool, chooser: bool) -> str:
    if case is None:
        return f'<div class="result">{paragraphs([tab.message], "summary")}</div>'
    reading, names = case.reading, {each.id: each.reading.case for each in tab.cases}
    parts = [
        menu("Reading", "open", names, case.id) if chooser and len(names) > 1 else "",
        paragraphs([text.heading(reading) if chooser else text.title(reading)], "small"),
    ]
    if reading.status != READ:
        parts.append(paragraphs([reading.summary], "summary"))
    elif case.hidden(second_reader):
        parts += [paragraphs([_ANSWER_FIRST], "summary"), _opinion_form(case)]
    else:
        opinions = paragraphs(text.opinions(reading))
        parts += [
            paragraphs([reading.summary], "summary") + _probability(reading),
            _flag(reading),
            paragraphs(reading.warnings, "warning"),
            finding_list(case),
            opinions and f'<div class="opinion">{opinions}</div>',
            _opinion_form(case),
            similar_html(case),
            technical_html(reading),
            _report(reading),
        ]
    blocks = "".join(f"<div>{part}</div>" for part in parts)
    return f'<div class="result" data-case="{case.id}">{blocks}</div>'


def _probability(reading: Reading) -> str:
    if not reading.probabilities or not reading.uncertainty:
        return ""
    value, spread = reading.probabilities["malignant"], reading.uncertainty["malignant"]
    others = ", ".join(
        f"{name} {text.percent(share)}" for name, share in text.other_probabilities(reading).items()
    )
    suggested = text.suggestion(reading)
    return (
        f'<div class="probability"><p><span class="big">{escape(text.percent(value))}</span> '
        f'malignant</p><p class="small">{escape(others)}<br>{text.uncertainty(reading)}</p></div>'
        + _scale(value, spread)
        + (suggested and f'<p class="category">Suggested: <b>{suggested}</b></p>')
    )


def _scale(value: float, spread: float) -> str:
    """Each of BI-RADS's bands is drawn equally wide, so that the narrow ones can be seen."""
    ends = (0, *bands.LIMITS, 1)
    places = np.linspace(0, 1, len(ends))
    low, at, high = np.interp([value - spread, value, value + spread], ends, places)
    ticks = "".join(
        f'<span class="tick small" style="left:{place:.0%}">{limit:.0%}</span>'
        for limit, place in zip(bands.LIMITS, places[1:], strict=False)
    )
    return (
        f'<div class="scale"><i class="spread" style="left:{low:.1%};width:{high - low:.1%}"></i>'
        f'{ticks}<i class="value" style="left:{at:.1%}"></i></div>'
    )


def _flag(reading: Reading) -> str:
    if reading.suspicious is None:
        return ""
    points = {point: point for point in reading.thresholds}
    # A worklist's point may be one that this case's model lacks, as a warning then says.
    points.setdefault(reading.chosen_point, f"{reading.operating_point} (stand-in)")
    chosen = menu("Operating point", "operating point", points, reading.chosen_point)
    flag = '<b class="raised">⚑ Flagged</b>' if reading.suspicious else "<b>Not flagged</b>"
    return f'<p class="flag">{flag} at the operating point {chosen}</p>'


def _opinion_form(case: OpenCase) -> str:
    stage = "final" if case.reading.first_opinion else "first"
    choices = "".join(
        f'<label><input type="radio" name="category" value="{category}">{category}</label>'
        for category in CATEGORIES
    )
    return (
        f'<form class="own" data-stage="{stage}"><div class="categories" role="radiogroup" '
        f'aria-label="Your {stage} BI-RADS category">{choices}</div>'
        f'<span class="small">Your {stage} BI-RADS category</span>'
        f"{button(f'Record {stage} opinion', 'opinion')}</form>"
    )


def _report(reading: Reading) -> str:
    known = CASE_FIELDS[reading.modality] if reading.modality else {}
    fields = "".join(
        field(name, "field", known[name], term)
        for name, term in findings.case_fields(reading).items()
    )
    dicom = reading.pictures and all(picture.scan.is_dicom for picture in reading.pictures)
    prepare = button(f"Prepare PDF{', JSON and DICOM' if dicom else ' and JSON'}", "prepare")
    return folded(
        "Report and downloads",
        f'<div class="fields">{fields}</div>'
        f'<pre class="report" tabindex="0">{escape(text.report_text(reading))}</pre>'
        f'<div class="buttons">{button("Copy text", "copy")}{prepare}</div>',
    )

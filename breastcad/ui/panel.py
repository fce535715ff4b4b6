"""The result as HTML: a sentence, the probability on its scale, the findings, then the detail."""

from collections.abc import Iterable, Sequence
from html import escape

import cv2
import numpy as np

from breastcad.export import text
from breastcad.export.overlay import viridis
from breastcad.imaging.load import load_scan
from breastcad.imaging.scan import Floats, View
from breastcad.reading.result import NOTICE, Reading
from breastcad.ui.viewer import data_uri


def message_html(message: str) -> str:
    return f'<div class="result"><p class="summary">{escape(message)}</p></div>' if message else ""


def result_html(reading: Reading) -> str:
    tone = "suspicious" if reading.suspicious else ""
    opinion = text.opinions(reading)
    parts = [
        _paragraphs([text.heading(reading)], "small"),
        _paragraphs([reading.summary], f"summary {tone}"),
        _scale(reading),
        f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in text.findings(reading))}</ul>",
        f'<p class="opinion">{"<br>".join(map(escape, opinion))}</p>' if opinion else "",
        _paragraphs(reading.warnings, "warning"),
        _similar(reading) if reading.probabilities else "",
        _detail(reading),
        _paragraphs([f"{NOTICE}."], "small"),
    ]
    return f'<div class="result">{"".join(parts)}</div>'


def _paragraphs(lines: Iterable[str], style: str) -> str:
    return "".join(f'<p class="{style}">{escape(line)}</p>' for line in lines if line)


def _scale(reading: Reading) -> str:
    if not reading.probabilities or not reading.uncertainty:
        return ""
    value, spread = reading.probabilities["malignant"], reading.uncertainty["malignant"]
    low, high = max(value - spread, 0), min(value + spread, 1)
    threshold = reading.thresholds[reading.operating_point]
    classes = "".join(
        f"<span>{name} <b>{escape(text.percent(share))}</b></span>"
        for name, share in text.class_probabilities(reading).items()
    )
    return (
        f'<div><span class="big">{escape(text.percent(value))}</span> malignant '
        f'<span class="small">uncertainty ±{100 * spread:.1f} points</span></div>'
        f'<div class="scale"><i class="spread" style="left:{low:.1%};width:{high - low:.1%}"></i>'
        f'<span class="threshold small" style="left:{threshold:.1%}">threshold '
        f"{escape(text.percent(threshold))}</span>"
        f'<i class="value" style="left:{value:.1%}"></i></div>'
        f'<p class="classes">{classes}</p>'
    )


def _similar(reading: Reading) -> str:
    from breastcad.reading.similar import similar_cases

    figures = []
    for case in similar_cases(reading):
        pixels = load_scan(case.path).pixels
        scale = 160 / max(pixels.shape)
        small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        title = escape(f"{case.source}: {case.path.stem}")
        figures.append(
            f'<figure><img src="{data_uri(small.astype(np.uint8))}" alt="{title}" title="{title}">'
            f'<figcaption class="small">{case.label}</figcaption></figure>'
        )
    return _folded(
        "Similar labelled cases", f'<div class="similar">{"".join(figures)}</div>' * bool(figures)
    )


def _detail(reading: Reading) -> str:
    lines = [f"Model: {reading.model}."] * bool(reading.model)
    if reading.uncertainty:
        spreads = ", ".join(f"{name} {value:.3f}" for name, value in reading.uncertainty.items())
        points = ", ".join(f"{name} {value:.3f}" for name, value in reading.thresholds.items())
        lines += [f"MC-dropout standard deviation: {spreads}.", f"Thresholds: {points}."]
    lines += [
        f"Mark {n} at ({m.x}, {m.y}), score {m.score:.2f}." for n, m in enumerate(reading.marks, 1)
    ]
    attention = "" if reading.attention is None else _attention(reading.attention)
    return _folded("Technical detail", _paragraphs(lines, "small") + attention)


def _attention(weights: Floats) -> str:
    backbones = range(1, len(weights) // 2 + 1)
    names = ["CLS", *(f"{view} {number}" for number in backbones for view in View)]
    colours = viridis(weights / weights.max())

    def cells(row: int) -> Sequence[str]:
        return [
            f'<td style="background:rgb{tuple(rgb.tolist())};'
            f'color:{"#000" if rgb[1] > 160 else "#fff"}">{weight:.2f}</td>'
            for weight, rgb in zip(weights[row], colours[row], strict=True)
        ]

    rows = "".join(f"<tr><th>{name}</th>{''.join(cells(i))}</tr>" for i, name in enumerate(names))
    return (
        '<p class="small">Token attention in the fusion, for each view and backbone: rows attend '
        'to columns.</p><table class="attention"><tr><th></th>'
        f"{''.join(f'<th>{name}</th>' for name in names)}</tr>{rows}</table>"
    )


def _folded(title: str, content: str) -> str:
    return f"<details><summary>{title}</summary>{content}</details>" if content else ""

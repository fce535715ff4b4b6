"""A report of how the models do on a hospital's own labelled cases."""

import io
from collections.abc import Sequence

import pandas as pd
from PIL import Image

from breastcad.calibration.decisions import CATEGORY_ORDER, point_label
from breastcad.errors import BreastCADError
from breastcad.evaluation import html, plots
from breastcad.evaluation.card import with_interval
from breastcad.evaluation.labelled import CALLED, SUBGROUP, Labelled, LeftOut, as_table
from breastcad.evaluation.metrics import auc, auc_gain, calibration_slope, ece, estimate, mean
from breastcad.export.overlay import draw_overlay
from breastcad.export.text import percent
from breastcad.imaging.load import load_scan
from breastcad.imaging.restore import restored
from breastcad.imaging.scan import Box
from breastcad.models import catalogue
from breastcad.models.card import Estimate
from breastcad.preprocessing.framing import Framing
from breastcad.reading.result import Picture
from breastcad.settings import Settings

_MOST_SUBGROUPS, _WORST, _THUMBNAIL = 12, 9, 320
# Where a card has each measure: its section, in an ultrasound or a CESM card, and its row.
_CARD_AUC = {"Benign against malignant: AUC per image": "All sets", "AUC per breast": "malignant"}
_CARD_POINTS = ("Operating points, among lesions", "Operating points")


def audit_html(labelled: Sequence[Labelled], left_out: LeftOut, settings: Settings) -> str:
    parts = [html.tag("p", "Intervals are 95%, from resampling patients.")]
    for model, rows in as_table(labelled).groupby("model"):
        cancer, first = rows.label == "malignant", labelled[rows.index[0]].reading
        card = next(x.card["metrics"] for x in catalogue.in_use(settings) if x.title == model)
        counts = (
            f"{len(rows)} readings of {rows.group.nunique()} patients; {cancer.sum()} malignant."
        )
        if min(cancer.sum(), (~cancer).sum()) < 30:
            counts += " With under 30 cases of a class, these figures are rough."
        parts += [html.tag("h2", model), html.tag("p", counts)]
        parts += [_beside_the_card(rows, card), html.table(("Measure", "Here"), _others(rows))]
        parts += [_plots(rows), html.tag("h3", "Beside the readers"), _beside_the_readers(rows)]
        parts += [html.tag("h3", f"Subgroups, at the point '{point_label(first.operating_point)}'")]
        parts += [_subgroups(rows), html.tag("h3", "Worst errors"), _errors(rows, labelled)]
    if left_out:
        parts += [html.tag("h2", f"Left out: {len(left_out)}")]
        parts += [html.table(("Case", "Why"), left_out)]
    return html.page("BreastCAD audit", parts)


def _beside_the_card(rows: pd.DataFrame, card: dict[str, dict[str, Estimate]]) -> str:
    """An ultrasound card's figures are among lesions, so the site's are given that way too."""
    stated = next((card[section] for section in _CARD_POINTS if section in card), {})
    area = next((card[s].get(row) for s, row in _CARD_AUC.items() if s in card), None)
    among_lesions = _CARD_POINTS[0] in card
    like = rows[rows.label != "normal"] if among_lesions else rows
    lines = [("Malignant AUC", _auc(rows, rows.malignant), _auc(like, like.malignant), area)]
    for point, column in _points(rows).items():
        pairs = zip(_rates(rows, rows[column]), _rates(like, like[column]), strict=True)
        for name, (here, alike) in zip(("sensitivity", "specificity"), pairs, strict=True):
            measure = f"{point_label(point)}: {name}"
            # An earlier release's card has the point's stored name.
            on_card = stated.get(measure) or stated.get(f"{point}: {name}")
            lines.append((measure, here, alike, on_card))
    cells = [(*line[:3], with_interval(line[3]) if line[3] else "–") for line in lines]
    if among_lesions:
        return html.table(("Measure", "Here", "Here, among lesions", "Card, among lesions"), cells)
    return html.table(("Measure", "Here", "Card"), [(a, b, d) for a, b, _, d in cells])


def _others(rows: pd.DataFrame) -> list[tuple[str, str]]:
    groups, cancer, normal = rows.group, rows.label == "malignant", rows[rows.label == "normal"]
    found = {
        "Abnormal AUC": estimate(auc, groups, rows.label != "normal", rows.abnormal),
        "Normal cases marked": estimate(mean, normal.group, normal.marked),
        "Calibration slope": estimate(calibration_slope, groups, cancer, rows.malignant),
        "Expected calibration error": estimate(ece, groups, cancer, rows.malignant),
        "Share deferred": estimate(mean, groups, rows.defer),
    }
    return [(name, _shown(value)) for name, value in found.items()]


def _beside_the_readers(rows: pd.DataFrame) -> str:
    rated = rows[rows.birads.isin(CATEGORY_ORDER)]
    if rated.empty:
        return html.tag("p", "Add a 'birads' column to the manifest to compare with your readers.")
    rank = rated.birads.map(CATEGORY_ORDER)
    lines = [("Readers, at category 4 and above", _auc(rated, rank), *_rates(rated, rank >= 4))]
    lines += [
        (
            f"Model, {point_label(point)}",
            _auc(rated, rated.malignant),
            *_rates(rated, rated[column]),
        )
        for point, column in _points(rated).items()
    ]
    gain = estimate(auc_gain, rated.group, rated.label == "malignant", rated.malignant, rank)
    told = (
        f"On the {len(rated)} readings that have a category from 1 to 5. The model's AUC less the "
        f"readers': {_shown(gain)}."
    )
    return html.tag("p", told) + html.table(("", "AUC", "Sensitivity", "Specificity"), lines)


def _subgroups(rows: pd.DataFrame) -> str:
    lines = [
        (
            f"{column.removeprefix(SUBGROUP)}: {value}",
            len(part),
            _auc(part, part.malignant),
            *_rates(part, part.called),
        )
        for column in rows.columns
        if column.startswith(SUBGROUP) and 1 < rows[column].nunique() <= _MOST_SUBGROUPS
        for value, part in rows.groupby(column)
    ]
    if not lines:
        return html.tag("p", "Add columns to the manifest, such as scanner, to split by them.")
    return html.table(("Subgroup", "Cases", "Malignant AUC", "Sensitivity", "Specificity"), lines)


def _errors(rows: pd.DataFrame, labelled: Sequence[Labelled]) -> str:
    cancer = rows.label == "malignant"
    worst = (rows.malignant - cancer).abs()[rows.called != cancer].nlargest(_WORST)
    figures = []
    for row in rows.loc[worst.index].itertuples():
        words = f"{row.case}: {row.label}, scored {percent(row.malignant)}"
        words += ", deferred" * row.defer + (
            f"; reader {row.birads}" if pd.notna(row.birads) else ""
        )
        caption = html.tag("figcaption", words)
        figures.append(f"<figure>{_thumbnail(labelled[row.Index])}{caption}</figure>")
    return "".join(figures) or html.tag("p", "None.")


def _thumbnail(case: Labelled) -> str:
    """The image that has the strongest mark, with its outlines."""
    reading = case.reading
    files = [image.file for image in reading.images]
    place = files.index(reading.marks[0].file) if reading.marks else 0
    image = reading.images[place]
    try:
        scan = restored(
            load_scan(case.sources[place].path, image.file, image.frame), image.restored
        )
    except BreastCADError as error:
        return html.tag("p", error)
    whole = Framing(Box(0, 0, *scan.pixels.shape[::-1]))
    drawn = Image.fromarray(draw_overlay(reading, Picture(scan, image.kind, image.view, whole)))
    drawn.thumbnail((_THUMBNAIL, _THUMBNAIL))
    drawn.save(png := io.BytesIO(), "PNG")
    return html.image(png.getvalue(), image.file)


def _plots(rows: pd.DataFrame) -> str:
    figure, (roc, reliability) = plots.panels(2)
    curves = {"malignant": (rows.label == "malignant", rows.malignant)}
    rated = rows[rows.birads.isin(CATEGORY_ORDER)]
    readers = {"readers": (rated.label == "malignant", rated.birads.map(CATEGORY_ORDER))}
    plots.plot_roc(roc, {"model": curves["malignant"]} | readers)
    plots.plot_reliability(reliability, curves)
    figure.savefig(png := io.BytesIO(), format="png", dpi=100)
    return html.image(png.getvalue(), "ROC and calibration curves")


def _points(rows: pd.DataFrame) -> dict[str, str]:
    """Each operating point that these readings' model has, and its column."""
    columns = [name for name in rows if name.startswith(CALLED) and rows[name].notna().all()]
    return {name.removeprefix(CALLED): name for name in columns}


def _auc(rows: pd.DataFrame, score: pd.Series) -> str:
    return _shown(estimate(auc, rows.group, rows.label == "malignant", score.astype(float)))


def _rates(rows: pd.DataFrame, called: pd.Series) -> tuple[str, str]:
    """Sensitivity and specificity."""
    cancer, called = rows.label == "malignant", called.astype(bool)
    return (
        _shown(estimate(mean, rows.group[cancer], called[cancer])),
        _shown(estimate(mean, rows.group[~cancer], ~called[~cancer])),
    )


def _shown(found: Estimate | None) -> str:
    if found and found["low"] == found["high"]:  # every resample was alike, which proves nothing
        return f"{found['value']:.3f}"
    return with_interval(found) if found else "too few cases"

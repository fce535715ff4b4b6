"""A self-contained HTML report of how the models do on a hospital's own labelled cases."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape

import pandas as pd

from breastcad.evaluation import plots
from breastcad.evaluation.labelled import SUBGROUP
from breastcad.evaluation.metrics import Estimate, auc, calibration_slope, ece, estimate, mean
from breastcad.export.card import with_interval
from breastcad.reading.result import NOTICE

_MOST_SUBGROUPS, _WORST = 12, 10
_STYLE = (
    "body{font:15px/1.5 system-ui,sans-serif;max-width:62em;margin:2em auto;padding:0 1em}"
    "table{border-collapse:collapse}img{max-width:100%}"
    "td,th{padding:.25em 1.2em .25em 0;border-bottom:1px solid #ddd;text-align:left}"
)


def audit_html(table: pd.DataFrame, left_out: Sequence[tuple[str, str]]) -> str:
    parts = [
        f"<!doctype html><html lang=en><meta charset=utf-8><title>BreastCAD audit</title>"
        f"<style>{_STYLE}</style><h1>BreastCAD audit</h1><p>{NOTICE}. Intervals are 95%, from "
        "resampling patients. Calls are at the balanced operating point.</p>"
    ]
    for model, rows in table.groupby("model"):
        cancer = rows.label == "malignant"
        parts.append(
            f"<h2>{escape(str(model))}</h2><p>{len(rows)} readings of {rows.group.nunique()} "
            f"patients; {cancer.sum()} malignant.</p>"
        )
        if min(cancer.sum(), (~cancer).sum()) < 30:
            parts.append("<p><b>With under 30 cases of a class, these figures are rough.</b></p>")
        measures = _discrimination(rows) | _calibration(rows)
        parts += [_table(("Measure", "Value"), measures.items()), _plots(rows)]
        parts += ["<h3>Subgroups</h3>", _subgroups(rows), "<h3>Worst errors</h3>", _errors(rows)]
    if left_out:
        parts += [f"<h2>Left out: {len(left_out)}</h2>", _table(("Case", "Why"), left_out)]
    return "\n".join(parts)


def _discrimination(rows: pd.DataFrame) -> dict[str, str]:
    cancer = rows.label == "malignant"
    return {
        "Malignant AUC": _shown(estimate(auc, rows.group, cancer, rows.malignant)),
        "Sensitivity": _shown(estimate(mean, rows.group[cancer], rows.called[cancer])),
        "Specificity": _shown(estimate(mean, rows.group[~cancer], ~rows.called[~cancer])),
    }


def _calibration(rows: pd.DataFrame) -> dict[str, str]:
    groups, cancer = rows.group, rows.label == "malignant"
    return {
        "Abnormal AUC": _shown(estimate(auc, groups, rows.label != "normal", rows.abnormal)),
        "Calibration slope": _shown(estimate(calibration_slope, groups, cancer, rows.malignant)),
        "Expected calibration error": _shown(estimate(ece, groups, cancer, rows.malignant)),
        "Share deferred": _shown(estimate(mean, groups, rows.defer)),
    }


def _subgroups(rows: pd.DataFrame) -> str:
    lines = [
        (f"{column.removeprefix(SUBGROUP)}: {value}", len(part), *_discrimination(part).values())
        for column in rows.columns
        if column.startswith(SUBGROUP) and 1 < rows[column].nunique() <= _MOST_SUBGROUPS
        for value, part in rows.groupby(column)
    ]
    if not lines:
        return "<p>Add columns to the manifest, such as scanner or density, to split by them.</p>"
    return _table(("Subgroup", "Cases", "Malignant AUC", "Sensitivity", "Specificity"), lines)


def _errors(rows: pd.DataFrame) -> str:
    cancer = rows.label == "malignant"
    wrong = rows.assign(miss=(rows.malignant - cancer).abs())[rows.called != cancer]
    worst = wrong.nlargest(_WORST, "miss")[["case", "label", "malignant", "defer"]].to_numpy()
    return (
        _table(("Case", "Label", "Malignant", "Deferred"), worst) if len(worst) else "<p>None.</p>"
    )


def _plots(rows: pd.DataFrame) -> str:
    figure, (roc, reliability) = plots.panels(2)
    curves = {"malignant": (rows.label == "malignant", rows.malignant)}
    plots.plot_roc(roc, curves)
    plots.plot_reliability(reliability, curves)
    figure.savefig(png := io.BytesIO(), format="png", dpi=100)
    encoded = base64.b64encode(png.getvalue()).decode()
    return f'<img alt="ROC and calibration curves" src="data:image/png;base64,{encoded}">'


def _shown(found: Estimate | None) -> str:
    return with_interval(found) if found else "needs both classes"


def _table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    def line(cells: Iterable[object], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(c))}</{tag}>" for c in cells) + "</tr>"

    return f"<table>{line(header, 'th')}{''.join(line(row, 'td') for row in rows)}</table>"

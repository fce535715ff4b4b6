"""The low-energy card's figures, from its prediction tables alone.

The table has a row for each breast, one for each image read alone, and one for each CDD-CESM image
as read by a model that saw none of that set.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from breastcad.evaluation import plots
from breastcad.evaluation.metrics import auc, defined, estimate, mean, threshold_for_sensitivity
from breastcad.models.bundles.card import Estimate, Metrics
from breastcad.training.cards import figures
from breastcad.training.cards.figures import Section, share

BREAST, IMAGE, UNSEEN = "breast", "image", "unseen"
AUC, DENSITY = "Normal against tumorous: AUC", "Density, A to D, per breast"
_GAIN = "Gain over the commonest class (paired)"


def headlines(table: pd.DataFrame) -> list[dict[str, Any]]:
    sources = table.source[table.scored].unique()
    return [{"section": AUC, "measure": f"Per breast, {name}", "chance": 0.5} for name in sources]


def summarise(table: pd.DataFrame, candidates: pd.DataFrame) -> Metrics:
    found = figures.with_cases(candidates, table)
    # A cancer counts as marked only by a mark that is on it.
    on_cancer = found.assign(marked=found.hit * found.shown, best=found.hit * found.importance)
    table = table.join(on_cancer.groupby("name")[["marked", "best"]].max(), on="name")
    table = table.join(found.groupby("name").importance.max(), on="name")
    table = table.join(found[found.top].groupby("name").hit.max(), on="name")
    breasts, images, unseen = (table[table.unit == unit] for unit in (BREAST, IMAGE, UNSEEN))
    scored = breasts[breasts.scored]
    return defined(
        {
            AUC: _each_set(_areas, breasts) | _each_set(_areas, images),
            "Marks, as the app shows them": _each_set(_marks, breasts) | _each_set(_marks, images),
            "With the limit set to mark 90% of the cancers' images": _each_set(_at_90, images),
            "Top mark inside a malignant lesion, per image": _each_set(_top_mark, images)
            | _each_set(_top_mark, unseen),
            "Calibration, per breast": figures.calibration(figures.classed(scored)),
            "Operating points for cancer, per breast": figures.operating_points(
                figures.classed(scored)
            ),
            "Deferral, for normal against tumorous at a half": figures.deferral(
                scored, wrong=(scored.abnormal >= 0.5) != (scored.label != "normal")
            ),
            DENSITY: _each_set(_density, breasts),
            "Heatmaps": figures.heatmaps(found[found.top & found.name.isin(images.name)]),
        }
    )


def descriptors_worth_showing(metrics: Metrics) -> list[str]:
    """Density, if it beats always giving the commonest class, across the interval, in every set."""
    gains = [row for name, row in metrics.get(DENSITY, {}).items() if name.startswith(_GAIN)]
    return ["density"] if gains and all((gain["low"] or 0) > 0 for gain in gains) else []


def plot(table: pd.DataFrame) -> Figure:
    figure, (roc, reliability, spread) = plots.panels(3)
    breasts = table[table.unit == BREAST]
    curves = {
        str(name): (rows.label != "normal", rows.abnormal)
        for name, rows in breasts[breasts.scored].groupby("source")
    }
    plots.plot_roc(roc, curves, "Normal against tumorous, per breast")
    plots.plot_reliability(reliability, curves, "Calibration of tumorous")
    parts = {", ".join(map(str, k)): r.abnormal for k, r in breasts.groupby(["source", "label"])}
    spread.hist(list(parts.values()), 10, range=(0, 1), label=list(parts))
    plots.finish(spread, "Scores", "P(tumorous)", "Breasts")
    return figure


def _each_set(measures: Callable[[pd.DataFrame], Section], rows: pd.DataFrame) -> Section:
    return {
        f"{name}, {source}": value
        for source, own in rows.groupby("source")
        for name, value in measures(own).items()
    }


def _tumorous_auc(rows: pd.DataFrame) -> Estimate | None:
    return estimate(auc, rows.group, rows.label != "normal", rows.abnormal)


def _areas(rows: pd.DataFrame) -> Section:
    per = f"Per {rows.unit.iloc[0]}"
    areas = {
        per: _tumorous_auc(rows),
        f"{per}, cancers alone against normal": _tumorous_auc(rows[rows.label != "benign"]),
        f"{per}, cancer against all else": figures.cancer_auc(figures.classed(rows)),
    }
    pairs = rows[rows.views == 2]
    if pairs.empty:
        return areas
    return areas | {
        f"{per} with both views": _tumorous_auc(pairs),
        f"{per} with both views, whose labels agree": _tumorous_auc(pairs[pairs.views_agree]),
    }


def _marks(rows: pd.DataFrame) -> Section:
    per, marked = f"per {rows.unit.iloc[0]}", rows.marks > 0
    return {
        f"Cancers with a mark on them, {per}": share(rows, rows.marked),
        f"Other lesions marked, {per}": share(rows[rows.label == "benign"], marked),
        f"Normal marked, {per}": share(rows[rows.label == "normal"], marked),
    }


def _at_90(rows: pd.DataFrame) -> Section:
    """Points on the ROC curve, which no threshold of the app's is taken from."""

    def normals_marked(label: np.ndarray, anywhere: np.ndarray, cancers: np.ndarray) -> float:
        known = cancers[(label == "malignant") & np.isfinite(cancers)]
        if not len(known):
            return np.nan
        return mean(anywhere[label == "normal"] >= threshold_for_sensitivity(known, 0.9))

    known = rows.group, rows.label, rows.importance
    return {
        "Normal images marked": estimate(normals_marked, *known, rows.importance),
        "The same, if the mark must be on the cancer": estimate(normals_marked, *known, rows.best),
    }


def _top_mark(rows: pd.DataFrame) -> Section:
    name = "With the set left out of training" if rows.unit.iloc[0] == UNSEEN else "Out of fold"
    return {name: share(rows, rows.hit)}


def _density(rows: pd.DataFrame) -> Section:
    if "given density" not in rows or (rows := rows.dropna(subset="given density")).empty:
        return {}
    given = rows["given density"]
    right, commonest = rows["suggested density"] == given, given == given.mode()[0]
    return {
        "Right": share(rows, right),
        _GAIN: share(rows, right.astype(float) - commonest),
    }

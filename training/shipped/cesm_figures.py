"""A CESM card's figures, from its prediction table alone."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from breastcad.evaluation import plots
from breastcad.evaluation.metrics import (
    Metrics,
    auc,
    auc_gain,
    defined,
    estimate,
    threshold_for_sensitivity,
)
from breastcad.imaging.scan import View
from training.shipped import figures
from training.shipped.figures import share

AUC, MARKS = "AUC per breast", "Marks"
HIT = "Top mark inside a malignant lesion, per image"
_PER_VIEW = ("top", "hit", "heat_hit", "untrained_heat_hit", "heat_correlation")


def headlines(table: pd.DataFrame) -> list[dict[str, Any]]:
    if "malignant" in table:
        return [{"section": AUC, "measure": m, "chance": 0.5} for m in ("abnormal", "malignant")]
    # A mark dropped anywhere on the breast hits as often as the lesion's share of it.
    return [{"section": MARKS, "measure": HIT, "chance": round(table.lesion_share.mean(), 3)}]


def summarise(table: pd.DataFrame) -> Metrics:
    images = _outlined_images(table)
    marks = {HIT: share(images, images.hit)}
    for size, rows in images.groupby(figures.lesion_sizes(images, "breast"), observed=True):
        marks[f"The same, for a lesion {size}"] = share(rows, rows.hit)
    if "malignant" not in table:
        return defined({MARKS: marks, "Heatmaps": figures.heatmaps(images)})

    abnormal, cancer = table.label != "normal", table.label == "malignant"
    scores, normal = _mark_scores(table), table[~abnormal]
    shown = pd.Series((scores >= table.mark_threshold.to_numpy()[:, None]).sum(1), table.index)
    marks |= {
        "Top mark inside a malignant lesion, and strong enough to be shown": share(
            images, (images.hit > 0) & (images.top >= images.mark_threshold)
        ),
        "False marks per normal breast, at 90% of cancers marked": estimate(
            _false_marks, table.group, ~abnormal, table.best_true_mark, scores
        ),
        "As shown in the app: cancers marked": share(
            table.dropna(subset="best_true_mark"), table.best_true_mark >= table.mark_threshold
        ),
        "As shown in the app: false marks per normal breast": share(normal, shown),
    }
    kinds = np.select(
        [table.type.str.contains("non mass|non-mass"), table.type.str.contains("mass")],
        ["non-mass enhancement", "mass"],
        "other",
    )
    return defined(
        {
            AUC: {
                "abnormal": estimate(auc, table.group, abnormal, table.abnormal),
                "malignant": figures.cancer_auc(table),
                "malignant, among abnormal breasts": figures.cancer_auc(table[abnormal]),
                "abnormal: gain over the fusion transformer alone (paired)": estimate(
                    auc_gain, table.group, abnormal, table.abnormal, table.fusion_abnormal
                ),
                "malignant: gain over the fusion transformer alone (paired)": estimate(
                    auc_gain, table.group, cancer, table.malignant, table.fusion_malignant
                ),
            },
            MARKS: marks,
            "Calibration": figures.calibration(table),
            "Operating points": figures.operating_points(table)
            | {
                "abnormal: sensitivity": share(table[abnormal], table.called_abnormal),
                "abnormal: specificity": share(normal, ~table.called_abnormal),
            },
            "Deferral, at the balanced point": figures.deferral(table),
            "Malignant AUC by subgroup": figures.auc_by(table, table.scanner, "Scanner")
            | figures.auc_by(table, table.views, "Views"),
            "Share called correctly at the balanced point": figures.correct_by(
                table[abnormal], pd.Series(kinds, table.index), "Type"
            )
            | figures.correct_by(table, figures.lesion_sizes(table, "breast"), "Size"),
            "Heatmaps": figures.heatmaps(images),
        }
    )


def plot(table: pd.DataFrame) -> Figure:
    if "malignant" not in table:
        images = _outlined_images(table)
        figure, (axes,) = plots.panels(1)
        scores = [images.top[images.hit == hit] for hit in (1, 0)]
        axes.hist(scores, 12, stacked=True, label=["on the cancer", "elsewhere"])
        plots.finish(axes, "Top marks", "Mark's score", "Images")
        return figure
    figure, (roc, reliability, froc, coverage) = plots.panels(4)
    curves = {
        "abnormal": (table.label != "normal", table.abnormal),
        "malignant": (table.label == "malignant", table.malignant),
    }
    plots.plot_roc(roc, curves, "ROC per breast")
    plots.plot_reliability(reliability, curves)
    plots.plot_coverage(coverage, figures.is_wrong(table), table.doubt)
    false, true = _mark_scores(table[table.label == "normal"]), table.best_true_mark.dropna()
    cuts = np.linspace(0.01, 1, 200)
    froc.plot(
        [(false >= cut).sum(1).mean() for cut in cuts], [(true >= cut).mean() for cut in cuts]
    )
    froc.set(xlim=(0, 2), ylim=(0, 1))
    plots.finish(froc, "FROC", "False marks per normal breast", "Share of cancers marked")
    return figure


def _outlined_images(table: pd.DataFrame) -> pd.DataFrame:
    views = [table.rename(columns={f"{name}_{view}": name for name in _PER_VIEW}) for view in View]
    return pd.concat(views, ignore_index=True).dropna(subset="hit")


def _mark_scores(table: pd.DataFrame) -> np.ndarray:
    """A row of scores for each breast, padded with zeros."""
    return table.marks.str.split(expand=True).astype(float).fillna(0).to_numpy()


def _false_marks(normal: np.ndarray, best_true: np.ndarray, scores: np.ndarray) -> float:
    cancers = best_true[~np.isnan(best_true)]
    if not normal.any() or not len(cancers) or not (cut := threshold_for_sensitivity(cancers, 0.9)):
        return np.nan
    return float((scores[normal] >= cut).sum(1).mean())

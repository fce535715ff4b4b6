"""Fit calibration and thresholds on out-of-fold scores, and apply them fold by fold."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from breastcad.calibration.decisions import (
    BALANCED,
    COMBINABLE,
    SENSITIVE,
    SPECIFIC,
    SUGGESTED,
    Decisions,
    reader_terms,
)
from breastcad.calibration.logistic import Logistic, logit, sigmoid
from breastcad.evaluation import metrics
from training.datasets.sample import DataError

DEFERRED_SHARE = 0.19  # a little under the 20% that we allow, as new cases will not match exactly
CANCERS_FOR_98 = 250  # fewer, and the threshold would rest on under five missed cancers
MARKED_SHARE = {"ultrasound": 0.97, "cesm": 0.95}
_ABNORMAL = ("presence", "linear_abnormal", "fusion_abnormal")
_MALIGNANT = {
    "ultrasound": ("vote", "linear_malignant"),
    "cesm": ("presence", "vote", "linear_malignant", "fusion_malignant"),
}


def fit_decisions(table: pd.DataFrame, task: str) -> Decisions:
    table = table[table.scored]
    abnormal, cancer = (table.label != "normal").to_numpy(), (table.label == "malignant").to_numpy()
    if table.label.nunique() < 3:
        raise DataError("Too few cases: calibration needs normal, benign and malignant ones.")
    presence = Logistic.fit(_columns(table, _ABNORMAL), abnormal)
    judgement = fit_judgement(table[abnormal], task)
    found = presence(dict(table))
    malignant = found * judgement(dict(table))

    points = {
        BALANCED: metrics.balanced_threshold(cancer, malignant),
        SPECIFIC: metrics.threshold_for_specificity(malignant[~cancer], 0.95),
    }
    if cancer.sum() >= CANCERS_FOR_98:
        points = {SENSITIVE: metrics.threshold_for_sensitivity(malignant[cancer], 0.98)} | points
    within = float(np.quantile(abs(logit(malignant) - logit(points[BALANCED])), DEFERRED_SHARE))
    if task == "cesm":
        scores = table[["top_CC", "top_MLO"]][cancer].to_numpy().ravel()
        marked = metrics.threshold_for_sensitivity(scores[~np.isnan(scores)], MARKED_SHARE[task])
        threshold = metrics.balanced_threshold(abnormal, found)
        return Decisions(presence, judgement, threshold, points, within, marked)

    marked = metrics.threshold_for_sensitivity(found[abnormal], MARKED_SHARE[task])
    rated = table.assign(malignant=malignant)[table.birads.isin(COMBINABLE).to_numpy() & abnormal]
    if rated.label.nunique() < 2:
        return Decisions(presence, judgement, marked, points, within, marked)
    patients = per_patient(rated)
    terms = reader_terms(patients.malignant, patients.birads.to_numpy(str))
    with_reader = _in_order(Logistic.fit(terms, patients.cancer))
    # Cut so that each category is suggested as often as the radiologists gave it.
    shares = [(rated.birads.str[0] <= category).mean() for category in SUGGESTED[:-1]]
    cuts = np.quantile(rated.malignant, shares).tolist()
    return Decisions(presence, judgement, marked, points, within, marked, with_reader, cuts)


def fit_judgement(lesions: pd.DataFrame, task: str) -> Logistic:
    return Logistic.fit(_columns(lesions, _MALIGNANT[task]), lesions.label == "malignant")


def cross_fit(table: pd.DataFrame, task: str) -> pd.DataFrame:
    """Add each row's probabilities and decisions, from a fit to the other folds' rows alone."""
    return pd.concat(
        _apply(fit_decisions(table[table.fold != fold], task), rows)
        for fold, rows in table.groupby("fold")
    ).sort_index()


def per_patient(rated: pd.DataFrame) -> pd.DataFrame:
    """One row for each patient: the images' mean logit, and the worst category and label."""
    averaged = [name for name in ("malignant", "combined") if name in rated]
    patients = rated.assign(cancer=rated.label == "malignant").groupby("group")
    means = patients[averaged].agg(lambda column: float(sigmoid(logit(column).mean())))
    return means.join(patients[["cancer", "birads", "source", "fold"]].max()).reset_index()


def _in_order(fit: Logistic) -> Logistic:
    """A higher category must never lower the estimate, as it can when few patients have it."""
    weights = {k: max(w, 0.0) if k.startswith("at least") else w for k, w in fit.weights.items()}
    floor = -weights["at least 4"]
    for name in ("4a", "4b", "4c"):
        floor = weights[name] = min(max(weights[name], floor), weights["at least 5"])
    return Logistic(weights, fit.bias)


def _apply(decisions: Decisions, rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.assign(**decisions.probabilities(dict(rows)))
    rows["called_abnormal"] = rows.abnormal >= decisions.abnormal_threshold
    for name, threshold in decisions.operating_points.items():
        rows[f"called at {name}"] = (rows.malignant >= threshold).astype(float)
    rows["doubt"] = decisions.doubt(rows.malignant)
    rows["deferred"] = decisions.defers(rows.malignant)
    rows["mark_threshold"] = decisions.mark_threshold
    if decisions.with_reader:
        terms = reader_terms(rows.malignant, rows.birads.fillna("").to_numpy(str))
        rows["combined"] = np.where(
            rows.birads.isin(COMBINABLE), decisions.with_reader(terms), np.nan
        )
        rows["suggested category"] = decisions.suggested_category(rows.malignant)
    return rows


def _columns(table: pd.DataFrame, names: Sequence[str]) -> dict[str, pd.Series]:
    return {name: table[name] for name in names if name in table}

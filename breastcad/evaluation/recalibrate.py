"""Fit a site's calibration, and its own threshold, to its labelled cases."""

from dataclasses import replace

import pandas as pd

from breastcad.calibration.site import FEWEST_OF_EACH, Line, SiteCalibration
from breastcad.errors import BreastCADError
from breastcad.evaluation.metrics import threshold_for_sensitivity

_ROUNDING = (
    5e-5  # the table's probabilities have four decimals, and a threshold must clear its case
)


def fit_site_calibration(
    table: pd.DataFrame, sensitivity: float | None = None
) -> tuple[SiteCalibration, list[str]]:
    """A line for each probability that has enough patients, and what to tell the user."""
    calibration: SiteCalibration = {}
    outcomes = []
    for model, rows in table.groupby("model"):
        truths = {"malignant": rows.label == "malignant", "abnormal": rows.label != "normal"}
        for name, truth in truths.items():
            try:
                line = _line(rows, name, truth)
            except BreastCADError as error:
                outcomes.append(f"Left as it was: {model}, {name}: {error}.")
                continue
            if name == "malignant" and sensitivity:
                line, outcome = _with_threshold(line, rows, sensitivity)
                outcomes.append(f"{model}: {outcome}")
            calibration.setdefault(str(model), {})[name] = line
    if not calibration:
        raise BreastCADError("\n".join(["No calibration was written.", *outcomes]))
    return calibration, outcomes


def _line(rows: pd.DataFrame, name: str, truth: pd.Series) -> Line:
    has, lacks = rows.group[truth].nunique(), rows.group[~truth].nunique()
    if min(has, lacks) < FEWEST_OF_EACH:
        raise BreastCADError(
            f"too few cases: {has} {name} patients and {lacks} others, where "
            f"{FEWEST_OF_EACH} of each are needed"
        )
    return Line.fit(rows[name], truth.to_numpy())


def _with_threshold(line: Line, rows: pd.DataFrame, sensitivity: float) -> tuple[Line, str]:
    # A case with no mark is never flagged, whatever the threshold.
    score, cancer = rows.malignant * rows.marked, rows.label == "malignant"
    threshold = threshold_for_sensitivity(score[cancer], sensitivity) - _ROUNDING
    if threshold <= 0:
        raise BreastCADError(
            f"No calibration was written. {rows.model.iloc[0]} marks {rows.marked[cancer].sum()} "
            f"of your {cancer.sum()} cancers, so no threshold reaches {100 * sensitivity:g}%."
        )
    flagged = score >= threshold
    return replace(line, sensitivity=sensitivity, threshold=threshold), (
        f"the threshold flags {flagged[cancer].sum()} of these {cancer.sum()} cancers, and "
        f"{flagged[~cancer].sum()} of the {(~cancer).sum()} other cases. New cases will differ."
    )

"""Measures that the ultrasound and CESM cards share, computed from a prediction table."""

import numpy as np
import pandas as pd

from breastcad.calibration.decisions import BALANCED
from breastcad.evaluation.metrics import Estimate, auc, calibration_slope, ece, estimate, mean

Section = dict[str, Estimate | None]
FEWEST = 10  # cases of each class that a subgroup needs before its figure is given


def share(rows: pd.DataFrame, values: pd.Series) -> Estimate | None:
    """The mean of `values` over those of the rows where it is known."""
    known = values.loc[rows.index].dropna().astype(float)
    return estimate(mean, rows.group.loc[known.index], known)


def cancer_auc(rows: pd.DataFrame, column: str = "malignant") -> Estimate | None:
    return estimate(auc, rows.group, rows.label == "malignant", rows[column])


def calibration(table: pd.DataFrame, suffix: str = "") -> Section:
    truths = {"abnormal": table.label != "normal", "malignant": table.label == "malignant"}
    return {
        f"{name} probability{suffix}: {title}": estimate(measure, table.group, truth, table[name])
        for name, truth in truths.items()
        for title, measure in (("slope", calibration_slope), ("ECE", ece))
    }


def operating_points(table: pd.DataFrame, suffix: str = "") -> Section:
    section, cancer = {}, table.label == "malignant"
    for column in (name for name in table.columns if name.startswith("called at ")):
        name = column.removeprefix("called at ") + suffix
        section[f"{name}: sensitivity"] = share(table[cancer], table[column])
        section[f"{name}: specificity"] = share(table[~cancer], 1 - table[column])
    return section


def is_wrong(table: pd.DataFrame) -> pd.Series:
    return (table[f"called at {BALANCED}"] > 0) != (table.label == "malignant")


def deferral(table: pd.DataFrame, suffix: str = "") -> Section:
    wrong = is_wrong(table)
    return {
        f"Cases deferred{suffix}": share(table, table.deferred),
        f"Errors removed{suffix}": share(table[wrong], table.deferred),
        f"Error rate, all cases{suffix}": share(table, wrong),
        f"Error rate, cases answered{suffix}": share(table[~table.deferred], wrong),
    }


def auc_by(table: pd.DataFrame, subgroups: pd.Series, title: str) -> Section:
    return {
        f"{title}: {name}": cancer_auc(rows)
        for name, rows in table.groupby(subgroups, observed=True)
        if FEWEST <= (rows.label == "malignant").sum() <= len(rows) - FEWEST
    }


def correct_by(table: pd.DataFrame, subgroups: pd.Series, title: str) -> Section:
    """For subgroups of one class, which have no AUC."""
    return {
        f"{title}: {name} ({label})": share(rows, ~is_wrong(table))
        for (label, name), rows in table.groupby([table.label, subgroups], observed=True)
        if len(rows) >= 2 * FEWEST
    }


def lesion_sizes(table: pd.DataFrame, whole: str) -> pd.Series:
    names = [f"{band} of the {whole}" for band in ("under 4%", "4 to 12%", "over 12%")]
    return pd.cut(table.lesion_share, [0, 0.04, 0.12, np.inf], labels=names)


def heatmaps(images: pd.DataFrame, suffix: str = "") -> Section:
    return {
        f"Grad-CAM's peak inside the lesion{suffix}": share(images, images.heat_hit),
        f"The same from a randomised head{suffix}": share(images, images.untrained_heat_hit),
        f"Correlation of the two maps{suffix}": share(images, images.heat_correlation),
    }

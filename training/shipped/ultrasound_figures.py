"""The ultrasound card's figures, from its prediction table alone."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from breastcad.calibration.decisions import COMBINABLE
from breastcad.evaluation import plots
from breastcad.evaluation.metrics import (
    Metrics,
    auc,
    auc_gain,
    defined,
    estimate,
    threshold_for_sensitivity,
)
from training.shipped import figures
from training.shipped.decide import per_patient
from training.shipped.figures import Section, share

AUC, WORDS = "Benign against malignant: AUC per image", "BI-RADS terms"
HEADLINE = {"section": AUC, "measure": "All sets", "chance": 0.5}
_GAIN = ": gain over the commonest term (paired)"
_RANKS = {"2": 2, "3": 3, "4a": 4, "4": 4.2, "4b": 4.3, "4c": 4.6, "5": 5}


def summarise(table: pd.DataFrame) -> Metrics:
    table = _scored(table)
    lesions, normal = table[table.label != "normal"], table[table.label == "normal"]
    sets = {str(name): rows for name, rows in lesions.groupby("source")}

    def each_set(measures: Callable[[pd.DataFrame, str], Section]) -> Section:
        return {k: v for name, rows in sets.items() for k, v in measures(rows, f", {name}").items()}

    return defined(
        {
            AUC: {name: figures.cancer_auc(rows) for name, rows in sets.items()}
            | {"All sets": figures.cancer_auc(lesions)}
            | {
                f"{name}, with the set left out of training": figures.cancer_auc(rows, "unseen")
                for name, rows in sets.items()
                if "unseen" in rows and rows.unseen.notna().all()
            }
            | each_set(_ensemble_gain),
            "Marks and outlines": each_set(_marks)
            | {
                "Normal images marked, at 95% lesion sensitivity": estimate(
                    _normals_marked, table.group, table.label != "normal", table.abnormal
                ),
                "As shown in the app: lesions marked": share(lesions, table.called_abnormal),
                "As shown in the app: normal images marked": share(normal, table.called_abnormal),
            },
            "Calibration": figures.calibration(table, ", all sets")
            | {
                key: value
                for name, rows in table.groupby("source")
                for key, value in figures.calibration(rows, f", {name}").items()
                if key.startswith("malignant")
            },
            "Operating points, among lesions": figures.operating_points(lesions)
            | each_set(figures.operating_points),
            "Deferral, at the balanced point": figures.deferral(table) | each_set(figures.deferral),
            "Reader and model, per patient (retrospective)": each_set(_with_reader),
            WORDS: _words(lesions),
            "AUC by subgroup": figures.auc_by(lesions, lesions.scanner, "BUS-BRA scanner")
            | figures.auc_by(lesions, figures.lesion_sizes(lesions, "image"), "Lesion size"),
            "Share called correctly at the balanced point": figures.correct_by(
                lesions, lesions.type.str.lower(), "Type"
            ),
            "Heatmaps": each_set(figures.heatmaps),
            "Calipers drawn onto BrEaST's lesions": _calipers(lesions),
        }
    )


def descriptors_worth_showing(metrics: Metrics) -> list[str]:
    """Those that beat always giving the commonest term, by a point or more across the interval."""
    gains = {k.removesuffix(_GAIN): v for k, v in metrics.get(WORDS, {}).items() if _GAIN in k}
    return [name for name, gain in gains.items() if (gain["low"] or 0) >= 0.01]


def plot(table: pd.DataFrame) -> Figure:
    table = _scored(table)
    figure, (roc, reliability, coverage) = plots.panels(3)

    def curves(rows: pd.DataFrame) -> plots.Curves:
        return {str(k): (r.label == "malignant", r.malignant) for k, r in rows.groupby("source")}

    plots.plot_roc(roc, curves(table[table.label != "normal"]), "Benign against malignant")
    plots.plot_reliability(reliability, curves(table), "Calibration of malignant")
    plots.plot_coverage(coverage, figures.is_wrong(table), table.doubt)
    return figure


def _scored(table: pd.DataFrame) -> pd.DataFrame:
    name = "Curated BUSI" if not table.scored.all() else "BUSI"
    table = table[table.scored].replace({"source": {"BUSI": name}})
    return table.assign(type=table.type.fillna("").astype(str).replace("", None))


def _ensemble_gain(rows: pd.DataFrame, suffix: str) -> Section:
    cancer = rows.label == "malignant"
    gain = estimate(auc_gain, rows.group, cancer, rows.malignant, rows.linear_malignant)
    return {f"Gain over the linear head alone (paired){suffix}": gain}


def _marks(rows: pd.DataFrame, suffix: str) -> Section:
    return {
        f"Top mark inside the mask{suffix}": share(rows, rows.hit),
        f"The same, and strong enough to be shown{suffix}": share(
            rows, rows.hit * rows.called_abnormal
        ),
        f"Outline Dice{suffix}": share(rows, rows.dice),
    }


def _normals_marked(lesion: np.ndarray, abnormal: np.ndarray) -> float:
    if lesion.all() or not lesion.any():
        return np.nan
    return float((abnormal[~lesion] >= threshold_for_sensitivity(abnormal[lesion], 0.95)).mean())


def _with_reader(rows: pd.DataFrame, suffix: str) -> Section:
    if "combined" not in rows or not rows.birads.isin(COMBINABLE).any():
        return {}
    patients = per_patient(rows.dropna(subset="combined"))
    groups, cancer, reader = patients.group, patients.cancer, patients.birads.map(_RANKS)
    both, model = patients.combined, patients.malignant
    return {
        f"AUC of the reader{suffix}": estimate(auc, groups, cancer, reader),
        f"AUC of the model{suffix}": estimate(auc, groups, cancer, model),
        f"AUC of both{suffix}": estimate(auc, groups, cancer, both),
        f"Gain over the reader (paired){suffix}": estimate(auc_gain, groups, cancer, both, reader),
        f"Gain over the model (paired){suffix}": estimate(auc_gain, groups, cancer, both, model),
        f"Sensitivity of the reader, at category 4 and above{suffix}": share(
            patients[cancer], reader >= 4
        ),
        f"Benign biopsies avoided at that sensitivity{suffix}": estimate(
            _biopsies_avoided, groups, cancer, reader, both
        ),
    }


def _biopsies_avoided(cancer: np.ndarray, reader: np.ndarray, both: np.ndarray) -> float:
    """The net share, read off the ROC curve, with every 4c and 5 still biopsied."""
    biopsied = reader >= 4
    if not (biopsied & cancer).any() or not (biopsied & ~cancer).any():
        return np.nan
    both = np.where(reader >= _RANKS["4c"], 1, both)
    cut = threshold_for_sensitivity(both[cancer], biopsied[cancer].mean())
    return float(1 - (both[~cancer] >= cut).sum() / biopsied[~cancer].sum())


def _words(lesions: pd.DataFrame) -> Section:
    lesions = lesions.assign(**{"given category": lesions.birads.astype("str").str[0]})
    section = {}
    for name in (
        c.removeprefix("suggested ") for c in lesions.columns if c.startswith("suggested ")
    ):
        rows = lesions.dropna(subset=[f"given {name}", f"suggested {name}"])
        given = rows[f"given {name}"]
        agrees = (rows[f"suggested {name}"] == given).astype(float)
        section[f"{name}: agreement with the radiologists"] = share(rows, agrees)
        section[name + _GAIN] = share(rows, agrees - (given == given.mode().iloc[0]))
    if "given_mm" in lesions:
        error = (lesions.measured_mm - lesions.given_mm).abs().dropna()
        section["longest diameter: median error in mm"] = estimate(
            lambda values: float(np.median(values)), lesions.group.loc[error.index], error
        )
    return section


def _calipers(lesions: pd.DataFrame) -> Section:
    if "with_calipers" not in lesions:
        return {}
    rows = lesions.dropna(subset="with_calipers")
    moved, cancer = rows.with_calipers - rows.malignant, rows.label == "malignant"
    return {
        "Mean change in the malignant probability": share(rows, moved),
        "Mean size of the change": share(rows, moved.abs()),
        "Change in AUC (paired)": estimate(
            auc_gain, rows.group, cancer, rows.with_calipers, rows.malignant
        ),
    }

"""The ultrasound card's figures, from its prediction tables alone."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from breastcad.birads import BAND_RANGES, CATEGORY_ORDER, COMBINABLE, band_of
from breastcad.evaluation import plots
from breastcad.evaluation.metrics import (
    auc,
    auc_gain,
    calibration_slope,
    defined,
    ece,
    estimate,
    threshold_for_sensitivity,
)
from breastcad.models.bundles.card import Metrics
from breastcad.training.cards import figures
from breastcad.training.cards.decide import case_weights, per_patient
from breastcad.training.cards.figures import Section, share
from breastcad.training.ultrasound import detection_figures

AUC, WORDS = "Benign against malignant: AUC per image", "BI-RADS terms"
NORMALS = "Normal images and lesions, as the app shows them"
Measures = Callable[[pd.DataFrame, str], Section]
HEADLINE = {"section": AUC, "measure": "All sets", "chance": 0.5}
_UNSEEN = "unseen_malignant"
_GAIN = ": gain over the commonest term (paired)"


def summarise(table: pd.DataFrame, candidates: pd.DataFrame, normal_share: float | None) -> Metrics:
    scored = _scored(table)
    table = _called(table)
    lesions, found = table[table.label != "normal"], figures.with_cases(candidates, table)
    left_out = scored.dropna(subset=_UNSEEN) if _UNSEEN in table else table[:0]
    top = found.drop_duplicates("name")
    sets = {str(name): rows for name, rows in lesions.groupby("source")}
    mix = ", all sets weighted as in calibrating" if normal_share else ", all sets"

    def each_set(measures: Measures, rows: pd.DataFrame = lesions) -> Section:
        parts = (measures(part, f", {name}") for name, part in rows.groupby("source"))
        return {key: value for part in parts for key, value in part.items()}

    return defined(
        {
            AUC: {name: figures.cancer_auc(rows) for name, rows in sets.items()}
            | {"All sets": figures.cancer_auc(lesions)}
            | {
                f"{name}, with the set left out of training": figures.cancer_auc(rows, _UNSEEN)
                for name, rows in left_out[left_out.label != "normal"].groupby("source")
            }
            | each_set(_close_up_gain)
            | each_set(detection_figures.if_a_lesion)
            | detection_figures.if_a_lesion(lesions, ", all sets"),
            NORMALS: each_set(detection_figures.detection, table)
            | detection_figures.detection(table, ", all sets"),
            "Hospitals left out of training": each_set(detection_figures.left_out, left_out),
            "When the reader points at the lesion": each_set(detection_figures.pointing),
            "Sonographers' own calipers, which no other figure uses": each_set(
                detection_figures.measuring, table
            ),
            "Marks and outlines": each_set(detection_figures.marks, top[top.label != "normal"])
            | each_set(detection_figures.false_marks, found[found.label != "normal"]),
            "Calibration": figures.calibration(table, mix, case_weights(table, normal_share))
            | {k: v for k, v in each_set(figures.calibration, table).items() if "malignant" in k}
            | _finding_calibration(found[found.shown]),
            "Share of cancers in each band": figures.cancers_by_band(table),
            "Each band of P(malignant if a lesion), among lesions": _bands_if_a_lesion(lesions),
            "Advice against a biopsy": _advice(lesions, ", all sets") | each_set(_advice),
            "Operating points, among lesions": figures.operating_points(lesions)
            | each_set(figures.operating_points),
            "Deferral, at the balanced point, among lesions": figures.deferral(lesions)
            | each_set(figures.deferral),
            "AUC for foreseeing an error at the balanced point, among lesions": _foreseeing_errors(
                lesions
            ),
            "Reader and model, per patient (retrospective)": each_set(_with_reader),
            WORDS: _words(top[top.label != "normal"]) | _called_irregular(top, lesions),
            "AUC by subgroup": figures.auc_by(lesions, lesions.scanner, "Scanner")
            | figures.auc_by(lesions, figures.lesion_sizes(lesions, "image"), "Lesion size"),
            "Share called correctly at the balanced point": figures.correct_by(
                lesions, lesions.type.str.lower(), "Type"
            ),
            "Heatmaps": each_set(figures.heatmaps, found),
            "Calipers drawn onto BrEaST's lesions": _calipers(lesions),
            "Drawings, added at random to one image in four": detection_figures.drawings(
                table, ", all sets"
            )
            | each_set(detection_figures.drawings, table),
            "Mirrored left for right": _mirror(lesions),
        }
    )


def descriptors_worth_showing(metrics: Metrics) -> list[str]:
    """Those that beat always giving the commonest term, by a point or more across the interval."""
    gains = {k.removesuffix(_GAIN): v for k, v in metrics.get(WORDS, {}).items() if _GAIN in k}
    return [name for name, gain in gains.items() if (gain["low"] or 0) >= 0.01]


def plot(table: pd.DataFrame) -> Figure:
    table = _called(table)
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
    return table.assign(type=table.type.astype("str"))


def _called(table: pd.DataFrame) -> pd.DataFrame:
    """The scored images of the folds that were tested."""
    return _scored(table).dropna(subset="malignant").astype({"deferred": bool})


def _close_up_gain(rows: pd.DataFrame, suffix: str) -> Section:
    gain = figures.gain(rows, "malignant", "without_close_up")
    return {f"Gain from the judges that read a close-up (paired){suffix}": gain}


def _foreseeing_errors(lesions: pd.DataFrame) -> Section:
    """A probability near a half has a wide spread whatever the passes do, but its logit has not."""
    signs = {
        "MC-dropout's spread, as shown": lesions.spread,
        "MC-dropout's spread in logits": lesions.logit_spread,
        "Nearness to the threshold, which defers": lesions.doubt,
    }
    wrong = figures.is_wrong(lesions)
    return {name: estimate(auc, lesions.group, wrong, sign) for name, sign in signs.items()}


def _finding_calibration(shown: pd.DataFrame) -> Section:
    """A finding is a cancer if it lies on the lesion of a malignant image."""
    shown = shown.dropna(subset="real")
    cancer = (shown.real > 0) & (shown.label == "malignant")
    further = shown.duplicated("name")
    real = shown[shown.real > 0].drop_duplicates("name")
    answers = {
        "probability": (shown.group, cancer, shown.malignant),
        "P(lesion)": (shown.group, shown.real > 0, shown.abnormal),
        "P(malignant if a lesion)": (
            real.group,
            real.label == "malignant",
            real.malignant / real.abnormal,
        ),
    }
    return {
        f"each finding's {name}: {title}": estimate(of, *columns)
        for name, columns in answers.items()
        for title, of in (("slope", calibration_slope), ("ECE", ece))
    } | {
        "findings after an image's first: mean probability": share(shown[further], shown.malignant),
        "findings after an image's first: share that are cancers": share(shown[further], cancer),
    }


def _bands_if_a_lesion(lesions: pd.DataFrame) -> Section:
    section, band = {}, lesions.if_lesion.map(band_of)
    for place, words in enumerate(BAND_RANGES):
        rows = lesions[band == place]
        section[f"{words}: mean probability"] = share(rows, rows.if_lesion)
        section[f"{words}: share that are cancers"] = share(rows, rows.label == "malignant")
    return section


def _advice(lesions: pd.DataFrame, suffix: str) -> Section:
    """By itself the model never suggests category 2, which needs the reader's word."""
    cancer, told = lesions.label == "malignant", lesions.category == "3"
    low = lesions[lesions.birads.isin(("2", "3"))]
    section = {
        f"Benign lesions given category 3{suffix}": share(lesions[~cancer], told),
        f"Cancers given category 3{suffix}": share(lesions[cancer], told),
        f"Share of cancer in category 3{suffix}": share(lesions[told], cancer),
    }
    if "challenged" not in lesions:
        return section
    return section | {
        f"The radiologists' 2s and 3s that it challenges{suffix}": share(low, low.challenged),
        f"Share of cancer in those that it does not{suffix}": share(
            low[low.challenged == 0], cancer
        ),
    }


def _with_reader(rows: pd.DataFrame, suffix: str) -> Section:
    if "combined" not in rows or not rows.birads.isin(COMBINABLE).any():
        return {}
    patients = per_patient(rows.dropna(subset="combined"))
    groups, cancer, reader = patients.group, patients.cancer, patients.birads.map(CATEGORY_ORDER)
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
    both = np.where(reader >= CATEGORY_ORDER["4c"], 1, both)
    cut = threshold_for_sensitivity(both[cancer], biopsied[cancer].mean())
    return float(1 - (both[~cancer] >= cut).sum() / biopsied[~cancer].sum())


def _words(lesions: pd.DataFrame) -> Section:
    section = {}
    for name in (c.removeprefix("given ") for c in lesions.columns if c.startswith("given ")):
        every = lesions.dropna(subset=f"given {name}")
        rows = every.dropna(subset=f"suggested {name}")
        given = rows[f"given {name}"]
        if given.empty:
            continue
        section[f"{name}: lesions given a term"] = share(every, every[f"suggested {name}"].notna())
        section[f"{name}: agreement if none were left blank"] = share(
            every, every[f"likeliest {name}"] == every[f"given {name}"]
        )
        agrees = (rows[f"suggested {name}"] == given).astype(float)
        section[f"{name}: agreement with the radiologists"] = share(rows, agrees)
        section[name + _GAIN] = share(rows, agrees - (given == given.mode().iloc[0]))
    if "given_mm" in lesions:
        error = (lesions.measured_mm - lesions.given_mm).abs().dropna()
        section["longest diameter: median error in mm"] = estimate(
            lambda values: float(np.median(values)), lesions.group.loc[error.index], error
        )
    return section


def _called_irregular(top: pd.DataFrame, lesions: pd.DataFrame) -> Section:
    if "suggested shape" not in top:
        return {}
    irregular = lesions.name.isin(top.name[top["suggested shape"] == "irregular"])
    return {
        f"{kind}s called irregular": share(lesions[lesions.type.str.lower() == kind], irregular)
        for kind in ("cyst", "fibroadenoma")
    }


def _mirror(lesions: pd.DataFrame) -> Section:
    if "mirrored" not in lesions:
        return {}
    moved = (lesions.mirrored - lesions.malignant).abs()
    return {"Mean size of the change in the malignant probability": share(lesions, moved)}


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
        "Mean size of the change, when they are not painted out": share(
            rows, (rows.with_missed_calipers - rows.malignant).abs()
        ),
    }

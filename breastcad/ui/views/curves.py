"""A model's ROC and calibration curves, as SVG, from the out-of-fold predictions in its bundle."""

import numpy as np
import pandas as pd

from breastcad.models.bundles.bundle import PREDICTIONS, Bundle
from breastcad.templating import render

_BINS = 8


def curves_html(bundle: Bundle) -> str:
    """A curve for each data set that has both answers. It is empty if there are no predictions."""
    path = bundle.folder / PREDICTIONS
    if not path.is_file() or bundle.card.classifier:
        return ""
    rows = pd.read_csv(path, low_memory=False)
    if not {"source", "label", "scored", "abnormal", "malignant"} <= set(rows):
        return ""
    rows = rows[rows.scored & (rows.get("unit", "breast") == "breast")]
    finds_masses = "auc for tumorous" in {key.partition("/")[0] for key in bundle.card.figures}
    truth = rows.label != "normal" if finds_masses else rows.label == "malignant"
    rows = rows.assign(truth=truth, score=rows.abnormal if finds_masses else rows.malignant)
    sets = {
        str(name): own.sort_values("score", ascending=False)
        for name, own in rows.dropna(subset="score").groupby("source")
        if own.truth.nunique() == 2
    }
    plots = {
        "ROC": ("False alarms", "Masses found" if finds_masses else "Cancers found", _roc),
        "Calibration": ("The model's probability", "Share that truly were", _calibration),
    }
    drawn = {
        title: (across, up, [_points(*curve(own)) for own in sets.values()])
        for title, (across, up, curve) in plots.items()
    }
    return str(render("app/curves.html", plots=drawn, names=list(sets)))


def _roc(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    counts = rows.groupby("score", sort=False).truth.agg(["sum", "size"]).cumsum()
    hits, alarms = np.r_[0, counts["sum"]], np.r_[0, counts["size"] - counts["sum"]]
    return alarms / alarms[-1], hits / hits[-1]


def _calibration(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    bins = np.arange(len(rows)) * np.clip(len(rows) // 40, 2, _BINS) // len(rows)
    means = rows.groupby(bins)[["score", "truth"]].mean()
    return means.score.to_numpy(), means.truth.to_numpy()


def _points(across: np.ndarray, up: np.ndarray) -> str:
    points = (f"{100 * x:.0f},{100 - 100 * y:.0f}" for x, y in zip(across, up, strict=True))
    return " ".join(dict.fromkeys(points))

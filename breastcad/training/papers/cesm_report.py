"""The CESM paper's measures and figures."""

import itertools
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from sklearn.metrics import ConfusionMatrixDisplay, precision_recall_curve

from breastcad.calibration.logistic import logit
from breastcad.evaluation import plots
from breastcad.evaluation.metrics import auc, auc_gain, brier, defined, ece, estimate, exact, mean
from breastcad.imaging.scan import View
from breastcad.models.bundles.card import Metrics
from breastcad.models.papers.heads import Transformer
from breastcad.training.papers.assembly import Parts
from breastcad.training.papers.explain import draw_heat, members_heat
from breastcad.training.papers.inputs import Cases

SPECIFICITIES = (0.90, 0.95, 0.97)


def _pr_auc(truth: np.ndarray, probability: np.ndarray) -> float:
    """Average precision, without the checks that make scikit-learn's too slow to resample."""
    ranked = np.sort(probability)
    positives = np.sort(probability[truth])
    above = len(ranked) - np.searchsorted(ranked, positives)
    return mean((len(positives) - np.searchsorted(positives, positives)) / above)


def _nll(truth: np.ndarray, probability: np.ndarray) -> float:
    return mean(np.logaddexp(0, np.where(truth, -1, 1) * logit(probability)))


Measure = Callable[[np.ndarray, np.ndarray], float]
_OF_CALLS: dict[str, Measure] = {
    "accuracy": lambda truth, called: mean(truth == called),
    "sensitivity": lambda truth, called: mean(called[truth]),
    "specificity": lambda truth, called: mean(~called[~truth]),
    "precision": lambda truth, called: mean(truth[called]),
    "F1": lambda truth, called: 2 * (truth & called).sum() / max(truth.sum() + called.sum(), 1),
}
_OF_PROBABILITIES: dict[str, Measure] = {
    "ROC-AUC": auc, "PR-AUC": _pr_auc, "Brier": brier, "ECE": ece, "NLL": _nll,
}  # fmt: skip
_AVERAGED = (
    "accuracy",
    "F1",
    "ROC-AUC",
    "PR-AUC",
    "Brier",
    "ECE",
    "NLL",
)  # as the paper gives them


def summarise(table: pd.DataFrame, main: str, latency: dict[str, dict[str, float]]) -> Metrics:
    """Pooled over the folds' test cases, but for the figures that say otherwise."""
    sections = {}
    for name, rows in table.groupby("model", sort=False):
        truth = rows.truth > 0
        section = {k: estimate(m, rows.group, truth, rows.called) for k, m in _OF_CALLS.items()}
        section |= {
            k: estimate(m, rows.group, truth, rows.probability)
            for k, m in _OF_PROBABILITIES.items()
        }
        folds = by_fold(rows)
        for measure in _AVERAGED:
            section[f"{measure}, mean over folds"] = exact(folds[measure].mean(), len(folds))
            section[f"{measure}, SD over folds"] = exact(folds[measure].std(ddof=1), len(folds))
        for target in SPECIFICITIES:
            for kind in ("sensitivity", "specificity"):
                called = rows[f"called at {target}"]
                section[f"{kind} at specificity {target:.2f}"] = estimate(
                    _OF_CALLS[kind], rows.group, truth, called
                )
        if name != main and len(leading := table[table.model == main]):
            section[f"ROC-AUC of {main} less this (paired)"] = estimate(
                auc_gain, rows.group, truth, leading.probability, rows.probability
            )
        sections[str(name)] = section | {k: exact(ms, 1) for k, ms in latency[str(name)].items()}
    return defined(sections)


def by_fold(rows: pd.DataFrame) -> pd.DataFrame:
    """One model's measures, with a row for each fold."""
    folds = []
    for _, own in rows.groupby("fold"):
        truth = own.truth.to_numpy() > 0
        called, probability = own.called.to_numpy(), own.probability.to_numpy()
        folds.append(
            {name: measure(truth, called) for name, measure in _OF_CALLS.items()}
            | {name: measure(truth, probability) for name, measure in _OF_PROBABILITIES.items()}
        )
    return pd.DataFrame(folds)


def fold_sections(table: pd.DataFrame, main: str) -> Metrics:
    """The paper's table 1, and the threshold that each fold's validation breasts chose."""
    rows = table[table.model == main]
    thresholds = rows.groupby("fold").threshold
    folds = by_fold(rows).assign(threshold=thresholds.first().to_numpy())
    return defined(
        {
            f"{main}, fold {n + 1}": {k: exact(v, int(size)) for k, v in folds.iloc[n].items()}
            for n, size in enumerate(thresholds.size())
        }
    )


def plot(table: pd.DataFrame, main: str) -> Figure:
    figure, (roc, precision, reliability, spread, confusion) = plots.panels(5, columns=3)
    curves = {str(name): (r.truth, r.probability) for name, r in table.groupby("model", sort=False)}
    main = main if main in curves else next(iter(curves))
    rows = table[table.model == main]
    plots.plot_roc(roc, curves)
    precision.plot(*precision_recall_curve(*curves[main])[1::-1])
    plots.finish(precision, f"{main}: precision and recall", "Recall", "Precision")
    plots.plot_reliability(reliability, {main: curves[main]})
    right = rows.called == (rows.truth > 0)
    spread.hist([rows.uncertainty[right], rows.uncertainty[~right]], 20, label=["right", "wrong"])
    plots.finish(spread, f"{main}: uncertainty", "MC-dropout standard deviation", "Breasts")
    ConfusionMatrixDisplay.from_predictions(
        rows.truth,
        rows.called.astype(int),
        labels=[0, 1],
        display_labels=["normal", "tumorous"],
        ax=confusion,
        colorbar=False,
    )
    return figure


def explain(parts: Parts, tested: Cases, rows: pd.DataFrame, out: Path) -> None:
    """The paper's figure 9: token attention and Grad-CAM of a true, a false and a missed case.

    Each is the most confident of its sort among `tested`, whose predictions are `rows`.
    """
    head = parts.whole.head
    if not isinstance(head, Transformer):
        return
    tumorous, called = rows.truth > 0, rows.called
    outcomes = {
        "True positive": rows.probability[tumorous & called],
        "False positive": rows.probability[~tumorous & called],
        "Missed": -rows.probability[tumorous & ~called],
    }
    names = ["CLS", *(f"{each.name} {view}" for each in parts.encoders.members for view in View)]
    figure, axes = plots.panels(3 * len(outcomes), columns=3)
    for row, (outcome, confidence) in enumerate(outcomes.items()):
        matrix, *panes = axes[3 * row : 3 * row + 3]
        if confidence.empty:
            matrix.set_title(f"{outcome}: none in this fold")
            for each in (matrix, *panes):
                each.set_axis_off()
            continue
        index = int(confidence.idxmax())
        views, present, _ = tested[index]
        with torch.no_grad():
            embeddings = parts.encoders(views[None].to(head.fusion.cls.device))
            figure.colorbar(matrix.imshow(head.attention(embeddings)[0].cpu()), shrink=0.7)
        matrix.set_xticks(range(len(names)), names, rotation=60, ha="right")
        matrix.set_yticks(range(len(names)), names)
        score = f"{rows.probability[index]:.2f} ± {rows.uncertainty[index]:.2f}"
        matrix.set_title(f"{outcome}: {score}")
        for _, heat in itertools.islice(members_heat(parts, views, present, label=1), 1):
            for pane, view, image, own, there in zip(
                panes, View, views, heat, present, strict=True
            ):
                draw_heat(pane, image, own * float(there), view if there else f"No {view} view")
    figure.savefig(out / "attention-and-grad-cam.png", dpi=90)

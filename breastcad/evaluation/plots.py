"""Plots that model cards, audits and the paper recipes share."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from sklearn.metrics import roc_curve

from breastcad.evaluation.metrics import auc

Curves = Mapping[str, tuple[ArrayLike, ArrayLike]]  # a name, then truth and probability
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")


def panels(count: int, columns: int = 4) -> tuple[Figure, list[Axes]]:
    """A figure outside pyplot, so that it needs no display and holds no global state."""
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = Figure(figsize=(3.9 * columns, 3.7 * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for panel in axes:
        panel.set_prop_cycle(color=_COLOURS)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plot_roc(axes: Axes, curves: Curves, title: str = "ROC") -> None:
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for name, (truth, score) in curves.items():
        area = auc(np.asarray(truth), np.asarray(score))
        if np.isfinite(area):
            axes.plot(*roc_curve(truth, score)[:2], label=f"{name} ({area:.3f})")
    finish(axes, title, "1 - specificity", "Sensitivity")


def plot_reliability(axes: Axes, curves: Curves, title: str = "Calibration") -> None:
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for name, pair in curves.items():
        truth, probability = (np.asarray(column, float) for column in pair)
        bins = np.array_split(
            probability.argsort(), min(len(truth), np.clip(len(truth) // 30, 4, 10))
        )
        points = [(probability[rows].mean(), truth[rows].mean()) for rows in bins]
        axes.plot(*zip(*points, strict=True), "o-", markersize=3, label=name)
    finish(axes, title, "Predicted probability", "Observed share")


def plot_coverage(axes: Axes, wrong: ArrayLike, doubt: ArrayLike) -> None:
    errors = np.asarray(wrong)[np.argsort(np.asarray(doubt))]
    answered = np.arange(1, len(errors) + 1)
    start = len(errors) // 10
    axes.plot((answered / len(errors))[start:], (errors.cumsum() / answered)[start:])
    finish(axes, "Error against coverage", "Share of cases answered", "Error rate among them")


def finish(axes: Axes, title: str, across: str, up: str) -> None:
    axes.set(title=title, xlabel=across, ylabel=up)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, fontsize=8)

"""Measures of discrimination and calibration, with intervals that resample whole patients."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from breastcad.calibration.logistic import logit, sigmoid
from breastcad.models.bundles.card import Estimate, Metrics

RESAMPLES = 1000


def estimate(
    statistic: Callable[..., float], groups: ArrayLike, *columns: ArrayLike
) -> Estimate | None:
    """`statistic(*columns)` with a 95% percentile bootstrap interval; None if it is undefined."""
    arrays = [np.asarray(column) for column in columns]
    if not len(arrays[0]) or not np.isfinite(value := statistic(*arrays)):
        return None
    _, owner = np.unique(np.asarray(groups).astype(str), return_inverse=True)
    count, rng, draws = owner.max() + 1, np.random.default_rng(0), []
    for _ in range(RESAMPLES):
        times = np.bincount(rng.integers(count, size=count), minlength=count)
        rows = np.repeat(np.arange(len(owner)), times[owner])
        draws.append(statistic(*(array[rows] for array in arrays)))
    finite = [draw for draw in draws if np.isfinite(draw)]
    low, high = np.percentile(finite, [2.5, 97.5]).round(4).tolist() if finite else (None, None)
    if statistic is mean and value in (0, 1) and np.isin(arrays[0], (0, 1)).all():
        # None or all: every resample is alike, so the exact binomial limit stands in.
        limit = round(0.025 ** (1 / int(count)), 4)
        low, high = (limit, 1.0) if value else (0.0, round(1 - limit, 4))
    return Estimate(value=round(float(value), 4), low=low, high=high, n=len(owner))


def exact(value: float | np.floating, n: int) -> Estimate | None:
    """A figure that has no interval, such as a time or a count."""
    finite = np.isfinite(value)
    return Estimate(value=round(float(value), 4), low=None, high=None, n=n) if finite else None


def defined(sections: dict[str, dict[str, Estimate | None]]) -> Metrics:
    kept = {name: {k: v for k, v in rows.items() if v} for name, rows in sections.items()}
    return {name: rows for name, rows in kept.items() if rows}


def mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan


def auc(truth: np.ndarray, score: np.ndarray) -> float:
    """Mann-Whitney's form: many times faster than scikit-learn's, which a bootstrap needs."""
    truth = truth.astype(bool)
    positives, negatives = int(truth.sum()), int((~truth).sum())
    if not positives or not negatives:
        return np.nan
    wins = rankdata(score)[truth].sum() - positives * (positives + 1) / 2
    return float(wins / (positives * negatives))


def auc_gain(truth: np.ndarray, score: np.ndarray, baseline: np.ndarray) -> float:
    return auc(truth, score) - auc(truth, baseline)


def ece(truth: np.ndarray, probability: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Expected calibration error over ten bins of equal width."""
    weights = np.ones(len(truth)) if weights is None else weights
    bins = np.minimum((probability * 10).astype(int), 9)
    return float(abs(np.bincount(bins, weights * (probability - truth))).sum() / weights.sum())


def brier(truth: np.ndarray, probability: np.ndarray) -> float:
    return float(((probability - truth) ** 2).mean())


def calibration_slope(
    truth: np.ndarray, probability: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """The outcome's logistic slope on the predicted logit; under 1 means overconfident."""
    if truth.all() or not truth.any():
        return np.nan
    design = np.column_stack([logit(probability), np.ones(len(truth))])
    fit = np.zeros(2)
    weighted = design.T if weights is None else design.T * weights
    for _ in range(25):
        fitted = sigmoid(design @ fit)
        curvature = (weighted * (fitted * (1 - fitted))) @ design + 1e-6 * np.eye(2)
        step = np.linalg.solve(curvature, weighted @ (truth - fitted))
        fit += step
        if abs(step).max() < 1e-6:
            return float(fit[0])
    return np.nan  # the classes are perfectly separated


def threshold_for_sensitivity(positives: ArrayLike, sensitivity: float) -> float:
    """The highest threshold that at least that share of the scores reach."""
    ranked = np.sort(np.asarray(positives, float))
    return float(ranked[int((1 - sensitivity) * len(ranked) + 1e-9)])


def threshold_for_specificity(negatives: ArrayLike, specificity: float) -> float:
    """The lowest threshold that at least that share of the scores stay under."""
    highest = -threshold_for_sensitivity(-np.asarray(negatives, float), specificity)
    return float(np.nextafter(highest, np.inf))


def balanced_threshold(truth: np.ndarray, score: np.ndarray) -> float:
    """Where sensitivity equals specificity; steadier on few cases than Youden's maximum."""
    candidates = np.unique(score)
    missed = np.searchsorted(np.sort(score[truth]), candidates) / truth.sum()
    cleared = np.searchsorted(np.sort(score[~truth]), candidates) / (~truth).sum()
    return float(candidates[abs(1 - missed - cleared).argmin()])

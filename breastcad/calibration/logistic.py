"""Logistic calibration: named scores in, a probability out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Numbers = NDArray[np.float64]


def logit(probability: ArrayLike) -> Numbers:
    clipped = np.clip(np.asarray(probability, float), 1e-6, 1 - 1e-6)
    return np.log(clipped / (1 - clipped))


def sigmoid(score: ArrayLike) -> Numbers:
    return 0.5 + 0.5 * np.tanh(np.asarray(score, float) / 2)


@dataclass(frozen=True)
class Logistic:
    weights: dict[str, float]
    bias: float

    def __call__(self, scores: Mapping[str, Any]) -> Numbers:
        terms = [weight * np.asarray(scores[name], float) for name, weight in self.weights.items()]
        return sigmoid(np.sum(terms, 0) + self.bias)

    @classmethod
    def fit(cls, scores: Mapping[str, Any], truth: ArrayLike, ridge: float = 1.0) -> "Logistic":
        from sklearn.linear_model import LogisticRegression

        columns = np.column_stack([np.asarray(values, float) for values in scores.values()])
        fitted = LogisticRegression(C=1 / ridge, max_iter=1000).fit(columns, truth)
        weights = dict(zip(scores, fitted.coef_[0].tolist(), strict=True))
        return cls(weights, float(fitted.intercept_[0]))

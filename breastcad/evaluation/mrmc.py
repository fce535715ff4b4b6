"""Intervals for a study in which every reader reads every case, with both counted as random.

The method is Obuchowski and Rockette's (Commun Stat Simul Comput 24, 1995), with Hillis's degrees
of freedom (Stat Med 26, 2007), and covariances from a jackknife over the patients.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from breastcad.calibration.logistic import Numbers
from breastcad.models.bundles.card import Estimate


@dataclass(frozen=True)
class Jackknifed:
    """A measure for each reader, and the same without each patient in turn."""

    whole: Numbers  # (readers,)
    without: Numbers  # (readers, patients)
    limits: tuple[float, float] = (0, 1)

    def __sub__(self, other: "Jackknifed") -> "Jackknifed":
        return Jackknifed(self.whole - other.whole, self.without - other.without, (-1, 1))

    def of_reader(self, reader: int) -> Estimate:
        """For this one reader, only the cases are random."""
        return self._estimate(self.whole[reader], self._covariances()[reader, reader], np.inf)

    def mean(self) -> Estimate:
        if (readers := len(self.whole)) < 2:
            return self._estimate(self.whole[0], np.nan, np.nan)
        between = self._covariances()[~np.eye(readers, dtype=bool)].mean()
        spread = self.whole.var(ddof=1)
        total = spread + readers * np.maximum(between, 0)
        freedom = (readers - 1) * (total / spread) ** 2 if spread > 1e-12 else np.inf
        return self._estimate(self.whole.mean(), total / readers, freedom)

    def _covariances(self) -> Numbers:
        centred, patients = self.without - self.without.mean(1)[:, None], self.without.shape[1]
        return centred @ centred.T * (patients - 1) / patients

    def _estimate(self, value: float, variance: float, freedom: float) -> Estimate:
        """Where nothing varied, the data say nothing of the error, and there is no interval."""
        low = high = None
        if variance > 1e-12:
            reach = stats.t.ppf(0.975, freedom) * np.sqrt(variance)
            low, high = np.clip([value - reach, value + reach], *self.limits).round(4).tolist()
        return Estimate(value=round(float(value), 4), low=low, high=high, n=self.without.shape[1])


def areas(scores: Numbers, cancer: np.ndarray, patients: np.ndarray) -> Jackknifed:
    """Each reader's AUC. `scores` is (readers, cases)."""
    member = _membership(patients)
    positives, negatives = member[:, cancer], member[:, ~cancer]
    wins = (np.sign(scores[:, cancer, None] - scores[:, None, ~cancer]) + 1) / 2
    lost = wins.sum(2) @ positives.T + wins.sum(1) @ negatives.T
    lost -= ((positives @ wins) * negatives).sum(2)  # a patient's pairs with herself, counted twice
    pairs = (cancer.sum() - positives.sum(1)) * ((~cancer).sum() - negatives.sum(1))
    return Jackknifed(wins.mean((1, 2)), _ratio(wins.sum((1, 2))[:, None] - lost, pairs))


def shares(right: np.ndarray, among: np.ndarray, patients: np.ndarray) -> Jackknifed:
    """How often each reader is right on those cases. `right` is (readers, cases)."""
    member, right = _membership(patients)[:, among], right[:, among].astype(float)
    left = right.sum(1)[:, None] - right @ member.T
    return Jackknifed(right.mean(1), _ratio(left, among.sum() - member.sum(1)))


def _membership(patients: np.ndarray) -> Numbers:
    return (np.unique(patients)[:, None] == patients).astype(float)


def _ratio(top: Numbers, bottom: Numbers) -> Numbers:
    """Not a number where one patient has all the cases of a class."""
    return top / np.where(bottom > 0, bottom, np.nan)

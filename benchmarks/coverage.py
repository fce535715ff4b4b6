"""python -m benchmarks.coverage [STUDIES]: how often a reader study's intervals hold the truth.

Studies are drawn from Roe and Metz's model (Acad Radiol 4, 1997), in which a rating is a sum of
normal effects of reader, case and modality. Each patient has two cases, which share an effect.
"""

import sys

import numpy as np
from scipy.stats import norm

from breastcad.evaluation import mrmc

_SEPARATIONS = np.array([1.5, 1.8])  # of cancers from the rest: unaided, then aided
_READER, _READER_BY_MODALITY = 0.03, 0.01  # variances
_PATIENT, _CASE, _CASE_BY_MODALITY, _CASE_BY_READER, _REST = 0.15, 0.2, 0.15, 0.25, 0.25
_BIOPSY_FROM = 0.75


def coverage(readers: int, cases: int, studies: int, seed: int = 0) -> dict[str, float]:
    """For each measure's mean over the readers, and for its gain. Half of the cases are cancers."""
    rng, patients = np.random.default_rng(seed), np.arange(cases) // 2
    cancer = patients >= cases // 4
    spread = np.sqrt(
        1 + _READER + _READER_BY_MODALITY
    )  # of one rating; the case's effects sum to 1
    truths = {
        "AUC": norm.cdf(_SEPARATIONS / (spread * np.sqrt(2))),
        "sensitivity": norm.cdf((_SEPARATIONS - _BIOPSY_FROM) / spread),
        "specificity": norm.cdf(np.full(2, _BIOPSY_FROM) / spread),
    }

    def effect(variance: float, *shape: int) -> np.ndarray:
        return rng.normal(0, np.sqrt(variance), shape)

    held: dict[str, list[bool]] = {}
    for _ in range(studies):
        by_class = effect(_READER, readers, 2) + effect(_READER_BY_MODALITY, 2, readers, 2)
        scores = _SEPARATIONS[:, None, None] * cancer + by_class[..., cancer.astype(int)]
        scores += effect(_PATIENT, cases)[patients] + effect(_CASE, cases)
        scores += effect(_CASE_BY_MODALITY, 2, 1, cases) + effect(_CASE_BY_READER, readers, cases)
        scores += effect(_REST, 2, readers, cases)
        found = {
            "AUC": [mrmc.areas(each, cancer, patients) for each in scores],
            "sensitivity": [mrmc.shares(x >= _BIOPSY_FROM, cancer, patients) for x in scores],
            "specificity": [mrmc.shares(x < _BIOPSY_FROM, ~cancer, patients) for x in scores],
        }
        for name, (unaided, aided) in found.items():
            before, after = truths[name]
            for title, measure, truth in (
                (name, unaided, before),
                (f"gain in {name}", aided - unaided, after - before),
            ):
                mean = measure.mean()
                held.setdefault(title, []).append(
                    (mean["low"] or 0) <= truth <= (mean["high"] or 0)
                )
    return {title: float(np.mean(each)) for title, each in held.items()}


if __name__ == "__main__":
    for size in ((3, 60), (5, 100), (10, 200)):
        found = coverage(*size, int(sys.argv[1]) if sys.argv[1:] else 2000)
        shares = ", ".join(f"{title} {share:.1%}" for title, share in found.items())
        print(f"{size[0]} readers, {size[1]} cases: {shares}")

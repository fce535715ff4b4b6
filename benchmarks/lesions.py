"""python -m benchmarks.lesions: one score for a lesion, on BUS-BRA's patients with two images.

It reads the ultrasound bundle's out-of-fold predictions, and needs no images.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from breastcad.evaluation.card import metrics_markdown
from breastcad.evaluation.metrics import auc, auc_gain, brier, defined, estimate, mean
from breastcad.reading.examination.lesions import DISAGREE, lesion_score

PREDICTIONS = Path(__file__).parents[1] / "weights" / "ultrasound" / "predictions.csv"


def main() -> None:
    images = pd.read_csv(PREDICTIONS).query("source == 'BUS-BRA'").dropna(subset="if_lesion")
    pairs = images.groupby("group").filter(lambda own: len(own) == 2).groupby("group")
    truth = pairs["label"].first() == "malignant"
    both = np.array([pairs["if_lesion"].first(), pairs["if_lesion"].last()])
    ways = {"First image": both[0], "Second image": both[1], "The higher": both.max(0)}
    joined, apart = lesion_score(both), np.ptp(both, axis=0) >= DISAGREE
    sections = {
        name: {
            "AUC": estimate(auc, truth.index, truth, score),
            "Brier score": estimate(brier, truth.index, truth, score),
        }
        for name, score in ({"The lesion's score": joined} | ways).items()
    }
    for name, score in ways.items():
        gain = estimate(auc_gain, truth.index, truth, joined, score)
        sections[name]["AUC that the lesion's score gains on it"] = gain
    sections["Disagreement"] = {
        "Pairs that disagree": estimate(mean, truth.index, apart),
        "Cancers among those": estimate(mean, truth.index[apart], truth[apart]),
    }
    print(metrics_markdown(defined(sections)))


if __name__ == "__main__":
    main()

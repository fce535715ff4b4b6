"""The scores that an ultrasound judge can give: what each reads, and what it answers."""

from typing import Literal, NamedTuple

LIKENESS = "likeness_malignant"  # a linear row like the others, to which `Likeness` adds
CNN = "cnn_malignant"  # not among SCORES, as `CnnJudge` gives it


class Score(NamedTuple):
    reads: Literal["both", "whole image", "close-up"]
    question: Literal["abnormal", "malignant"]


SCORES = {
    "linear_abnormal": Score("both", "abnormal"),
    "linear_malignant": Score("both", "malignant"),
    "scene_abnormal": Score("whole image", "abnormal"),
    "scene_malignant": Score("whole image", "malignant"),
    "close_up_abnormal": Score("close-up", "abnormal"),
    "close_up_malignant": Score("close-up", "malignant"),
    LIKENESS: Score("both", "malignant"),
}

"""Everything fitted after the heads: calibration, thresholds, deferral and the reader's share."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import TypeAdapter

from breastcad.birads import fits_the_risk
from breastcad.calibration.logistic import Logistic, Numbers, logit

SENSITIVE, BALANCED, SPECIFIC = "98% sensitivity", "balanced", "high specificity"
# The first name is stored, and is in the JSON. New patients don't get 98%, so no reader is told it.
POINT_LABELS = {SENSITIVE: "high sensitivity"}
EDITION = 2  # of the rules that a new model gets
_BENDS = (0.05, 0.1, 0.5)


@dataclass(frozen=True)
class Rules:
    """The limits that a call is made by, on the model's own scale. A reading keeps a copy."""

    operating_points: dict[str, float]  # thresholds on the malignant probability
    defer_within: float  # of the balanced threshold, in logits
    mark_from: float  # the importance that a candidate needs to be shown
    with_reader: Logistic | None = None
    # Such a model leads with P(tumorous), which is its P(abnormal), and suggests no category.
    normal_or_tumorous: bool = False
    # The importance that a possible finding needs, where its image shows a worse one already
    further_from: float = 0.0
    edition: int = 1  # of the rules for advice; see `heeds_the_reader`

    @property
    def heeds_the_reader(self) -> bool:
        """Whether a special case, the breast's signs and a category of 2 or 3 change the advice."""
        return self.edition >= 2

    def shows(self, importance: float, further: bool = False) -> bool:
        """The one rule by which a mark is shown."""
        return importance >= max(self.mark_from, self.further_from if further else 0)

    def suggests(self, name: str, term: str, malignant_if_lesion: float) -> bool:
        """A term that the model's own score does not bear out is unsure, and is left blank."""
        return self.edition < 2 or fits_the_risk(name, term, malignant_if_lesion)

    def doubt(self, abnormal: ArrayLike, malignant: ArrayLike) -> Numbers:
        """Highest (zero) where the model's leading answer changes, and most errors lie."""
        if self.normal_or_tumorous and self.edition >= 2:
            return -abs(logit(abnormal))
        return -abs(logit(malignant) - logit(self.operating_points[BALANCED]))

    def defers(self, abnormal: float, malignant: float) -> bool:
        return bool(self.doubt(abnormal, malignant) > -self.defer_within)


@dataclass(frozen=True)
class Decisions:
    """A card's calibration: from named scores to probabilities, and the rules for calling them."""

    abnormal: Logistic
    malignant_if_abnormal: Logistic
    rules: Rules
    benign_worth: float = 0.0  # of marking a benign lesion, where marking a cancer is worth 1
    benign_from: float = 0.0  # the P(abnormal) below which only the risk of cancer earns a mark
    curve: Logistic | None = None  # bends P(malignant if abnormal): a slope for each of `stretches`

    @classmethod
    def from_dict(cls, entry: dict[str, Any]) -> "Decisions":
        return TypeAdapter(cls).validate_python(entry)

    def probabilities(self, scores: Mapping[str, Any]) -> dict[str, Numbers]:
        """A product, so that malignant can never exceed abnormal."""
        abnormal = self.abnormal(scores)
        return {"abnormal": abnormal, "malignant": abnormal * self.if_a_lesion(scores)}

    def if_a_lesion(self, scores: Mapping[str, Any]) -> Numbers:
        straight = self.malignant_if_abnormal(scores)
        return self.curve(stretches(straight)) if self.curve else straight

    def importance(self, abnormal: float, malignant: float) -> float:
        """How much a candidate deserves a mark. It is never below its chance of being a cancer."""
        if abnormal < self.benign_from:
            return malignant
        return malignant + self.benign_worth * (abnormal - malignant)


def stretches(probability: ArrayLike) -> dict[str, Numbers]:
    """A logit cut at the bends into parts that add up to it, each to get its own slope."""
    score, edges = logit(probability), (-np.inf, *logit(_BENDS), np.inf)
    return {
        f"from {start:.0%}": score.clip(low, high) - np.clip(0, low, high)
        for start, (low, high) in zip((0, *_BENDS), pairwise(edges), strict=True)
    }


def point_label(point: str) -> str:
    return POINT_LABELS.get(point, point)


def reader_terms(malignant: ArrayLike, category: ArrayLike) -> dict[str, Numbers]:
    """The model's logit, and a step for each category reached, so rare ones borrow strength."""
    given = np.asarray(category)
    terms = {"model": logit(malignant)}
    for step in ("3", "4", "5"):
        terms[f"at least {step}"] = (given >= step).astype(float)
    return terms | {name: (given == name).astype(float) for name in ("4a", "4b", "4c")}

"""Everything fitted after the heads: calibration, thresholds, deferral and the reader's share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import TypeAdapter

from breastcad.calibration.logistic import Logistic, Numbers, logit

SENSITIVE, BALANCED, SPECIFIC = "98% sensitivity", "balanced", "high specificity"
# The first name is stored, and is in the JSON. New patients don't get 98%, so no reader is told it.
POINT_LABELS = {SENSITIVE: "high sensitivity"}


@dataclass(frozen=True)
class Rules:
    """The limits that a call is made by, on the model's own scale. A reading keeps a copy."""

    operating_points: dict[str, float]  # thresholds on the malignant probability
    defer_within: float  # of the balanced threshold, in logits
    mark_from: float  # the importance that a candidate needs to be shown
    with_reader: Logistic | None = None
    # Such a model leads with P(tumorous), which is its P(abnormal), and suggests no category.
    normal_or_tumorous: bool = False

    def shows(self, importance: float) -> bool:
        """The one rule by which a mark is shown."""
        return importance >= self.mark_from

    def doubt(self, malignant: ArrayLike) -> Numbers:
        """Highest (zero) at the balanced threshold, where most errors lie."""
        return -abs(logit(malignant) - logit(self.operating_points[BALANCED]))

    def defers(self, malignant: float) -> bool:
        return bool(self.doubt(malignant) > -self.defer_within)


@dataclass(frozen=True)
class Decisions:
    """A card's calibration: from named scores to probabilities, and the rules for calling them."""

    abnormal: Logistic
    malignant_if_abnormal: Logistic
    rules: Rules
    benign_worth: float = 0.0  # of marking a benign lesion, where marking a cancer is worth 1

    @classmethod
    def from_dict(cls, entry: dict[str, Any]) -> "Decisions":
        return TypeAdapter(cls).validate_python(entry)

    def probabilities(self, scores: Mapping[str, Any]) -> dict[str, Numbers]:
        """A product, so that malignant can never exceed abnormal."""
        abnormal = self.abnormal(scores)
        return {"abnormal": abnormal, "malignant": abnormal * self.malignant_if_abnormal(scores)}

    def importance(self, abnormal: float, malignant: float) -> float:
        """How much a candidate deserves a mark. It is never below its chance of being a cancer."""
        return malignant + self.benign_worth * (abnormal - malignant)


def point_label(point: str) -> str:
    return POINT_LABELS.get(point, point)


def reader_terms(malignant: ArrayLike, category: ArrayLike) -> dict[str, Numbers]:
    """The model's logit, and a step for each category reached, so rare ones borrow strength."""
    given = np.asarray(category)
    terms = {"model": logit(malignant)}
    for step in ("3", "4", "5"):
        terms[f"at least {step}"] = (given >= step).astype(float)
    return terms | {name: (given == name).astype(float) for name in ("4a", "4b", "4c")}

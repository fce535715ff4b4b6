"""Everything fitted after the heads: calibration, thresholds, deferral and the reader's share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from breastcad.calibration.logistic import Logistic, Numbers, logit
from breastcad.errors import BreastCADError

SENSITIVE, BALANCED, SPECIFIC = "98% sensitivity", "balanced", "high specificity"
CATEGORIES = ("0", "1", "2", "3", "4", "4a", "4b", "4c", "5", "6")
COMBINABLE = ("2", "3", "4", "4a", "4b", "4c", "5")
SUGGESTED = ("2", "3", "4", "5")


@dataclass(frozen=True)
class Decisions:
    abnormal: Logistic
    malignant_if_abnormal: Logistic
    abnormal_threshold: float
    operating_points: dict[str, float]  # thresholds on the malignant probability
    defer_within: float  # of the balanced threshold, in logits
    mark_threshold: float  # on the abnormal probability (ultrasound) or a mark's score (CESM)
    with_reader: Logistic | None = None
    category_cuts: list[float] = field(default_factory=list)

    @classmethod
    def from_dict(cls, entry: dict[str, Any]) -> "Decisions":
        fits = ("abnormal", "malignant_if_abnormal", "with_reader")
        lines: dict[str, Any] = {name: Logistic(**entry[name]) for name in fits if entry.get(name)}
        return cls(**entry | lines)

    def probabilities(self, scores: Mapping[str, Any]) -> dict[str, Numbers]:
        """A product, so that malignant can never exceed abnormal."""
        abnormal = self.abnormal(scores)
        return {"abnormal": abnormal, "malignant": abnormal * self.malignant_if_abnormal(scores)}

    def doubt(self, malignant: ArrayLike) -> Numbers:
        """Highest (zero) at the balanced threshold, where most errors lie."""
        return -abs(logit(malignant) - logit(self.operating_points[BALANCED]))

    def defers(self, malignant: ArrayLike) -> NDArray[np.bool_]:
        return self.doubt(malignant) > -self.defer_within

    def suggested_category(self, malignant: ArrayLike) -> NDArray[np.str_]:
        return np.array(SUGGESTED)[np.searchsorted(self.category_cuts, np.asarray(malignant))]


def reader_terms(malignant: ArrayLike, category: ArrayLike) -> dict[str, Numbers]:
    """The model's logit, and a step for each category reached, so rare ones borrow strength."""
    given = np.asarray(category)
    terms = {"model": logit(malignant)}
    for step in ("3", "4", "5"):
        terms[f"at least {step}"] = (given >= step).astype(float)
    return terms | {name: (given == name).astype(float) for name in ("4a", "4b", "4c")}


def parse_category(text: str) -> str:
    """'BI-RADS 4A' and '4.0' as '4a' and '4'."""
    bare = "".join(text.lower().split()).replace("-", "").removeprefix("birads")
    bare = bare.removesuffix(".0").removesuffix(",0")
    if bare not in CATEGORIES:
        raise BreastCADError(f"'{text}' is not a BI-RADS category ({', '.join(CATEGORIES)})")
    return bare

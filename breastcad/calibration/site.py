"""A hospital's own recalibration of a model's probabilities."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from breastcad.calibration.decisions import BALANCED
from breastcad.calibration.logistic import Logistic, Numbers, logit, sigmoid
from breastcad.errors import BreastCADError, ModelError, faults_of

FORMAT = 2  # adds a threshold, and is written only where there is one
_Share = Annotated[float, Field(gt=0, le=1)]
FEWEST_OF_EACH = 30  # patients with and without the outcome; fewer make the slope mostly noise


@dataclass(frozen=True)
class Line:
    """A straight line on the logit scale. It rises, so cases keep their order."""

    slope: Annotated[FiniteFloat, Field(gt=0)]
    intercept: FiniteFloat
    cases: int
    prevalence: float
    sensitivity: _Share | None = None  # that the site asked for
    threshold: _Share | None = None  # that gives it, on the model's own scale

    def __post_init__(self) -> None:
        if (self.sensitivity is None) != (self.threshold is None):
            raise ValueError("a sensitivity needs its threshold")

    @property
    def point(self) -> str:
        """The name of the site's own operating point."""
        return f"{100 * (self.sensitivity or 0):g}% sensitivity at this site"

    def __call__(self, probability: ArrayLike) -> Numbers:
        return sigmoid(self.slope * logit(probability) + self.intercept)

    @classmethod
    def fit(cls, probability: ArrayLike, truth: np.ndarray) -> "Line":
        fitted = Logistic.fit({"logit": logit(probability)}, truth)
        if fitted.weights["logit"] <= 0:
            raise BreastCADError(
                "the model ranks these cases no better than chance, which calibration can't mend; "
                "check the labels"
            )
        return cls(fitted.weights["logit"], fitted.bias, len(truth), float(truth.mean()))


# By a model's name and version, and then by a probability's name.
SiteCalibration = dict[str, dict[str, Line]]


class _Versioned(BaseModel):
    format: Annotated[int, Field(ge=1)]


class _Stored(_Versioned):
    models: SiteCalibration


def write_site_calibration(calibration: SiteCalibration, path: Path) -> None:
    def stored(line: Line) -> dict[str, float]:
        return {name: value for name, value in asdict(line).items() if value is not None}

    models = {model: {k: stored(v) for k, v in of.items()} for model, of in calibration.items()}
    version = 2 if any(line.threshold for of in calibration.values() for line in of.values()) else 1
    path.write_text(json.dumps({"format": version, "models": models}, indent=1) + "\n", "utf-8")


def default_point(site: Mapping[str, Line]) -> str:
    """A site's own operating point takes the place of the balanced one."""
    line = site.get("malignant")
    return line.point if line and line.threshold is not None else BALANCED


def read_site_calibration(path: Path | None) -> SiteCalibration:
    """Empty where there is no file to read."""
    if path is None:
        return {}
    try:
        text = path.read_text("utf-8-sig")
        if (version := _Versioned.model_validate_json(text).format) > FORMAT:
            raise ModelError(
                f"The site calibration is in format {version}, which needs a later release of "
                "BreastCAD."
            )
        return _Stored.model_validate_json(text).models
    except (OSError, ValueError) as error:
        fault = faults_of(error) if isinstance(error, ValidationError) else error
        raise ModelError(
            f"The site calibration {path} can't be read.",
            f"The fault is: {fault}. Write it again with `breastcad calibrate`, or unset "
            "BREASTCAD_CALIBRATION.",
        ) from error

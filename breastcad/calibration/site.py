"""A hospital's own recalibration of a model's probabilities."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from breastcad.calibration.logistic import Logistic, Numbers, logit, sigmoid
from breastcad.errors import BreastCADError, ModelError

FORMAT = 1
FILE_VARIABLE = "BREASTCAD_CALIBRATION"
FEWEST_OF_EACH = 30  # patients with and without the outcome; fewer make the slope mostly noise


@dataclass(frozen=True)
class Line:
    """A straight line on the logit scale. It rises, so cases keep their order."""

    slope: float
    intercept: float
    cases: int
    prevalence: float

    def __post_init__(self) -> None:
        if not (self.slope > 0 and np.isfinite([self.slope, self.intercept]).all()):
            raise ValueError("the slope must be positive, and both numbers finite")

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


SiteCalibration = dict[
    str, dict[str, Line]
]  # a model's name and version, then a probability's name


def write_site_calibration(calibration: SiteCalibration, path: Path) -> None:
    models = {model: {k: asdict(v) for k, v in of.items()} for model, of in calibration.items()}
    path.write_text(json.dumps({"format": FORMAT, "models": models}, indent=1) + "\n", "utf-8")


def active_site_calibration() -> SiteCalibration:
    """The file that the environment names, or nothing."""
    if not (name := os.environ.get(FILE_VARIABLE)):
        return {}
    try:
        stored = json.loads(Path(name).read_text("utf-8-sig"))
        if stored["format"] != FORMAT:
            raise ModelError(
                f"The site calibration is in format {stored['format']}, and this release reads "
                f"{FORMAT}. Upgrade BreastCAD."
            )
        return {
            model: {key: Line(**line) for key, line in lines.items()}
            for model, lines in stored["models"].items()
        }
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(
            f"The site calibration {name} can't be read.",
            f"The fault is: {error}. Write it again with `breastcad calibrate`, or unset "
            f"{FILE_VARIABLE}.",
        ) from error

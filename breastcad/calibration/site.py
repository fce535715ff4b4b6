"""A hospital's own recalibration of a model's probabilities."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from breastcad.calibration.logistic import Logistic, Numbers, logit, sigmoid
from breastcad.errors import BreastCADError, ModelError

READABLE = (1, 2)  # format 2 adds a threshold, and is written only where there is one
FILE_VARIABLE = "BREASTCAD_CALIBRATION"
FEWEST_OF_EACH = 30  # patients with and without the outcome; fewer make the slope mostly noise


@dataclass(frozen=True)
class Line:
    """A straight line on the logit scale. It rises, so cases keep their order."""

    slope: float
    intercept: float
    cases: int
    prevalence: float
    sensitivity: float | None = None  # that the site asked for
    threshold: float | None = None  # that gives it, on the model's own scale

    def __post_init__(self) -> None:
        if not (self.slope > 0 and np.isfinite([self.slope, self.intercept]).all()):
            raise ValueError("the slope must be positive, and both numbers finite")
        asked = (self.sensitivity, self.threshold)
        if asked != (None, None) and not all(value and 0 < value <= 1 for value in asked):
            raise ValueError("the sensitivity and its threshold must both be from 0 to 1")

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


SiteCalibration = dict[
    str, dict[str, Line]
]  # a model's name and version, then a probability's name


def write_site_calibration(calibration: SiteCalibration, path: Path) -> None:
    def stored(line: Line) -> dict[str, float]:
        return {name: value for name, value in asdict(line).items() if value is not None}

    models = {model: {k: stored(v) for k, v in of.items()} for model, of in calibration.items()}
    version = 2 if any(line.threshold for of in calibration.values() for line in of.values()) else 1
    path.write_text(json.dumps({"format": version, "models": models}, indent=1) + "\n", "utf-8")


def active_site_calibration() -> SiteCalibration:
    """The file that the environment names, or nothing."""
    if not (name := os.environ.get(FILE_VARIABLE)):
        return {}
    try:
        stored = json.loads(Path(name).read_text("utf-8-sig"))
        if stored["format"] not in READABLE:
            raise ModelError(
                f"The site calibration is in format {stored['format']}, which needs a later "
                "release of BreastCAD."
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

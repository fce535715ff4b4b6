"""The result of reading one lesion or one breast."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from breastcad.calibration.decisions import BALANCED
from breastcad.imaging.scan import Floats, Kind, Modality, Scan, Side, View
from breastcad.preprocessing.framing import Framing

if TYPE_CHECKING:
    from breastcad.models.scoring import Located

SCHEMA = 1
NOTICE = "Research use only, not a medical device"
SYNTHETIC = "synthetic: shows the interface only"
CONSPICUOUS = "most conspicuous region, not a detection"
READ, REFUSED = "read", "refused"


@dataclass(frozen=True)
class Mark:
    """A place in the upright original's pixels."""

    file: str
    x: int
    y: int
    box: tuple[int, int, int, int]
    score: float
    outline: tuple[tuple[float, float], ...] = field(repr=False)
    size_mm: tuple[float, float] | None = None  # the longest diameter, and the width across it

    def to_dict(self) -> dict[str, Any]:
        return {
            "file": self.file,
            "x": self.x,
            "y": self.y,
            "box": list(self.box),
            "score": self.score,
            "size_mm": self.size_mm and list(self.size_mm),
            "outline": [list(point) for point in self.outline],
        }


@dataclass(frozen=True, eq=False)
class Picture:
    """One image of a reading, with what is drawn on it."""

    scan: Scan
    kind: Kind
    view: View | None
    framing: Framing
    marks: tuple[Mark, ...] = ()
    heat: Floats | None = None  # Grad-CAM over the model's square
    located: "Located | None" = None  # kept, so that pointing at a lesion runs no backbone


@dataclass(frozen=True)
class Opinion:
    """The reader's own BI-RADS category, and what it comes to beside the model's reading."""

    first: str
    final: str | None = None
    agrees: bool | None = None
    combined: float | None = None
    note: str = ""


@dataclass(frozen=True, eq=False)
class Reading:
    """`to_dict` gives the JSON form; `heatmaps` the Grad-CAM maps. See docs/interface.md."""

    case: str
    modality: Modality | None
    model: str = ""
    side: Side | None = None
    status: str = READ
    message: str = ""
    probabilities: dict[str, float] | None = None
    uncertainty: dict[str, float] | None = None
    defer: bool = False
    marks: tuple[Mark, ...] = ()
    warnings: tuple[str, ...] = ()
    finding: bool = False
    thresholds: dict[str, float] = field(default_factory=dict)
    operating_point: str = BALANCED
    descriptors: dict[str, str] = field(default_factory=dict)
    opinion: Opinion | None = None
    attention: Floats | None = field(default=None, repr=False)
    pictures: tuple[Picture, ...] = field(default=(), repr=False)
    # The bundle's own malignant probability, before any site calibration.
    model_malignant: float | None = field(default=None, repr=False)

    @classmethod
    def refusal(cls, case: str, message: str, modality: Modality | None = None) -> "Reading":
        return cls(case, modality, status=REFUSED, message=message, defer=True)

    @property
    def heatmaps(self) -> dict[str, Floats]:
        """For each file, Grad-CAM from 0 to 1 in the upright original's pixels."""
        return {
            p.scan.name: np.clip(p.framing.map_to_original(p.heat, p.scan.pixels.shape), 0, 1)
            for p in self.pictures
            if p.heat is not None
        }

    @property
    def suspicious(self) -> bool | None:
        if self.probabilities is None:
            return None
        return self.probabilities["malignant"] >= self.thresholds[self.operating_point]

    @property
    def summary(self) -> str:
        """The result in one plain sentence."""
        if self.status == REFUSED:
            return f"Not read. {self.message}"
        if self.probabilities is None:
            return f"The mark is the {CONSPICUOUS}."
        recombined = any(picture.kind is Kind.RECOMBINED for picture in self.pictures)
        thing = "enhancing finding" if recombined else "lesion"
        one = "An" if recombined else "A"
        if self.suspicious:
            sentence = f"{one} {thing} that is suspicious for malignancy"
        elif self.finding:
            sentence = f"{one} {thing} that looks more benign than malignant"
        else:
            faint = self.marks or self.probabilities["abnormal"] >= 0.5
            sentence = f"No convincing {thing}" if faint else f"No {thing} found"
        return sentence + (", but don't rely on the model here." if self.defer else ".")

    def at(self, operating_point: str) -> "Reading":
        """The same reading called at another operating point, if this model offers it."""
        if operating_point in self.thresholds or not self.thresholds:
            return replace(self, operating_point=operating_point)
        note = f"Too few cancers support a {operating_point} point for this model."
        return replace(self, warnings=(*self.warnings, note))

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            "case": self.case,
            "modality": self.modality.value if self.modality else "unknown",
            "model": self.model,
            "side": self.side.value if self.side else None,
            "status": self.status,
            "message": self.message,
            "summary": self.summary,
            "probabilities": self.probabilities,
            "uncertainty": self.uncertainty,
            "defer": self.defer,
            "suspicious": self.suspicious,
            "operating_point": self.operating_point if self.thresholds else None,
            "thresholds": self.thresholds,
            "descriptors": self.descriptors,
            "opinion": self.opinion and dict(vars(self.opinion)),
            "files": [
                {
                    "file": picture.scan.name,
                    "kind": picture.kind.value,
                    "view": picture.view.value if picture.view else None,
                    "frame": picture.scan.frame,
                }
                for picture in self.pictures
            ],
            "marks": [mark.to_dict() for mark in self.marks],
            "warnings": list(self.warnings),
            "notice": NOTICE,
        }

"""The result of reading one lesion or one breast: a Record, its call, and its pictures."""

import base64
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.imaging.kinds import Kind, Modality
from breastcad.imaging.scan import Floats, Scan, View
from breastcad.notes import sentences
from breastcad.preprocessing.framing import Framing
from breastcad.reading.result.call import Call, Opinion, ShownFinding
from breastcad.reading.result.deciding import make_call
from breastcad.reading.result.headline import headline, percent
from breastcad.reading.result.record import REFUSED, Mark, Record
from breastcad.templating import render

if TYPE_CHECKING:
    from breastcad.models.papers.classifier import Classifier, Embedded
    from breastcad.models.scoring import Located
    from breastcad.reading.inference.loaded import Model
    from breastcad.reading.result.plotting import Figure

SCHEMA = 1
NOTICE = "Research use only, not a medical device"
_LOW_ENERGY_KEYS = ("model", "tumorous", "uncertainty")


@dataclass(frozen=True, eq=False)
class Picture:
    """One image's pixels and features: what pointing and heatmaps need, and no call does."""

    scan: Scan
    kind: Kind
    view: View | None
    framing: Framing
    model: "Model | None" = None  # that has read its case
    heat: Floats | None = None  # Grad-CAM over the model's square
    located: "Located | None" = None
    member_heat: dict[str, Floats] = field(default_factory=dict)  # a paper's model's, by member
    classified: "tuple[Classifier, Embedded] | None" = None  # what such a model made of the case

    def __getstate__(self) -> dict[str, Any]:
        """A copy that is pickled, as between processes, leaves the model behind."""
        return vars(self) | {"model": None, "located": None, "classified": None}


@dataclass(frozen=True, eq=False, repr=False)
class Reading(Record):
    """Every field of the JSON form is an attribute. docs/python.md describes the others."""

    schema: ClassVar[int] = SCHEMA
    notice: ClassVar[str] = NOTICE
    pictures: tuple[Picture, ...] = field(default=(), repr=False)
    recommendation: str | None = None  # its examination's

    __eq__, __hash__ = object.__eq__, object.__hash__  # a Record's would skip the pictures

    def __repr__(self) -> str:
        return f"<Reading of {self.case}: {self._title}>"

    @property
    def _title(self) -> str:
        if self.category and (verdict := self.call.verdict):
            score = percent(verdict.malignant)
            if self.call.category_range:  # which the summary gives
                return f"{score} malignant. {self.summary}"
            return f"BI-RADS {self.category}, {score} malignant. {self.summary}"
        return self.summary

    @classmethod
    def refusal(cls, case: str, message: str, modality: Modality | None = None) -> "Reading":
        return cls(case, modality, REFUSED, message)

    def at(self, operating_point: str) -> "Reading":
        """The same reading at another operating point, which moves only `suspicious`.

        Args:
            operating_point: One of the keys of `thresholds`. If the model has no such point, its
                balanced one stands in, with a warning.
        """
        return replace(self, chosen_point=operating_point)

    @cached_property
    def call(self) -> Call:
        return make_call(self)

    @property
    def summary(self) -> str:
        return headline(self, self.call)

    @property
    def probabilities(self) -> dict[str, float] | None:
        return self.call.probabilities

    @property
    def uncertainty(self) -> dict[str, float] | None:
        return self.call.uncertainty

    @property
    def classes(self) -> dict[str, float] | None:
        return self.call.classes

    @property
    def defer(self) -> bool:
        return self.call.defer

    @property
    def suspicious(self) -> bool | None:
        return self.call.suspicious

    @property
    def operating_point(self) -> str:
        return self.call.operating_point

    @property
    def thresholds(self) -> dict[str, float]:
        return self.call.thresholds

    @property
    def opinion(self) -> Opinion | None:
        return self.call.opinion

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(sentences(self.call.notes))

    @property
    def descriptors(self) -> dict[str, str]:
        """The worst finding's terms, and the suggested category's digit."""
        worst = min(self.call.standing, key=lambda x: (x.possible, x.rank), default=None)
        category = {"category": self.call.category[0]} if self.call.category else {}
        return (worst.terms if worst else {}) | category

    @property
    def marks(self) -> tuple[Mark, ...]:
        """Every outline that is drawn: those that the reader pointed at, then the strongest."""
        return tuple(replace(mark, finding=number) for number, mark in self.numbered_marks())

    def numbered_marks(self, file: str | None = None) -> list[tuple[int, Mark]]:
        """The outlines with their findings' numbers; with `file`, those drawn on that image."""
        drawn = [
            (listed, mark)
            for listed in self.call.findings
            for mark in listed.finding.marks
            if mark.outline and not listed.finding.rejected
            if file is None or self.shows(mark, file)
        ]
        drawn.sort(key=lambda pair: (pair[0].finding.non_enhancing, -pair[1].score))
        return [(listed.number, mark) for listed, mark in drawn]

    @property
    def heatmaps(self) -> dict[str, Floats]:
        """For each file, Grad-CAM from 0 to 1 in the upright original's pixels."""
        return {
            p.scan.name: np.clip(p.framing.map_to_original(p.heat, p.scan.pixels.shape), 0, 1)
            for p in self.pictures
            if p.heat is not None
        }

    @property
    def masks(self) -> dict[str, NDArray[np.bool_]]:
        """For each file, True inside every outline that is drawn on it."""
        masks = {}
        for scan in (picture.scan for picture in self.pictures):
            masks[scan.name] = self.mask_on(scan.name, scan.pixels.shape)
        return masks

    def mask_on(self, file: str, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        mask = np.zeros(shape, np.uint8)
        for _, mark in self.numbered_marks(file):
            cv2.fillPoly(mask, [np.array(mark.outline).astype(np.int32)], (1,))
        return mask > 0

    @property
    def files(self) -> list[dict[str, Any]]:
        return [
            {
                "file": image.file,
                "kind": image.kind.value,
                "view": image.view.value if image.view else None,
                "frame": image.frame,
            }
            for image in self.images
        ]

    @property
    def category(self) -> str | None:
        return self.call.category

    @property
    def findings(self) -> list[dict[str, Any]]:
        return [_finding_dict(listed) for listed in self.call.findings]

    @property
    def warning_kinds(self) -> list[str]:
        return list(dict.fromkeys(note.why.value for note in self.call.notes))

    @property
    def class_uncertainty(self) -> dict[str, float] | None:
        return self.call.class_uncertainty

    @property
    def birads_classes(self) -> dict[str, float] | None:
        return (self.classification.birads if self.classification else None) or None

    @property
    def density(self) -> str | None:
        return (self.suggested_fields | self.reader_fields).get("density") or None

    @property
    def suspicion(self) -> float:
        """What lists are ranked by. Refusals come last, and readings with no score above them."""
        if self.probabilities:
            return max(self.probabilities["malignant"], self.call.unread_frame_score)
        if self.status == REFUSED:
            return -2
        return (self.classes or {}).get("tumorous", -1)

    def plot(self, heatmaps: bool = True) -> "Figure":
        """A matplotlib figure of each image with its outlines, under the summary.

        Args:
            heatmaps: Whether to add a row with each image's Grad-CAM.
        """
        from breastcad.reading.result.plotting import Panel, figure_of

        heat = self.heatmaps if heatmaps else {}
        panels = [
            Panel(scan, self.numbered_marks(scan.name), heat.get(scan.name))
            for scan in (picture.scan for picture in self.pictures)
        ]
        return figure_of(panels, self._title, NOTICE)

    def _repr_html_(self) -> str:
        """How Jupyter shows it."""
        picture = base64.b64encode(self.plot()._repr_png_()).decode() if self.pictures else ""
        return str(render("reading.html", reading=self, picture=picture))

    def to_dict(self) -> dict[str, Any]:
        beside = self.low_energy
        return {
            "schema": self.schema,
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
            "files": self.files,
            "marks": [mark.to_dict() | {"finding": mark.finding} for mark in self.marks],
            "warnings": list(self.warnings),
            "notice": self.notice,
            "category": self.category,
            "findings": self.findings,
            "reader_fields": self.reader_fields,
            "warning_kinds": self.warning_kinds,
            "reader_scales": self.reader_scales,
            "classes": self.classes,
            "class_uncertainty": self.class_uncertainty,
            "birads_classes": self.birads_classes,
            "low_energy": beside and {key: getattr(beside, key) for key in _LOW_ENERGY_KEYS},
            "density": self.density,
            "examination": self.examination or None,
            "recommendation": self.recommendation,
        }


def _finding_dict(listed: ShownFinding) -> dict[str, Any]:
    finding = listed.finding
    by_reader = {
        "pointed": finding.pointed,
        "rejected": finding.rejected,
        "confirmed": finding.confirmed and not finding.pointed,
        "regrouped": finding.regrouped,
        "outline": any(mark.redrawn for mark in finding.marks),
    }
    return {
        "number": listed.number,
        "seen": listed.seen,
        "probability": listed.probability,
        "rank": listed.rank,
        "terms": listed.terms,
        "marks": [mark.to_dict() for mark in finding.marks],
        "by_reader": [*(part for part, done in by_reader.items() if done), *finding.reader_terms],
        "lesion": listed.lesion,
        "malignant_if_lesion": listed.malignant_if_lesion,
        "possible": listed.possible,
        "measured": finding.measured,
        "non_enhancing": finding.non_enhancing,
        "reader_category": finding.category,
    }

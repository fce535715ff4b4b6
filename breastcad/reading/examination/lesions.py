"""A lesion: its marks in every image that shows it, and the one score that they come to."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from breastcad.birads import BAND_CATEGORIES, TYPICALLY_BENIGN, any_suspicious, band_of
from breastcad.calibration.logistic import logit, sigmoid
from breastcad.calibration.site import default_point
from breastcad.imaging.kinds import Modality
from breastcad.imaging.scan import Side
from breastcad.reading.examination.geometry import POSITION, terms_from, written_on
from breastcad.reading.examination.work import Place, Prior
from breastcad.reading.result.call import ShownFinding
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.record import Finding, ImageFacts, Mark, Probabilities

DISAGREE = 0.4  # two images of one lesion disagree if their probabilities differ by this much
# A mass that has grown by over a fifth is no longer probably benign. BI-RADS says so of six months.
# A longer interval counts too, as nothing shows when in it the mass grew.
_GROWN = 1.2
Sighting = tuple[Reading, ShownFinding]


@dataclass(frozen=True)
class Change:
    """A lesion's longest diameter at two visits, in one modality and the same views."""

    modality: Modality
    views: tuple[str, ...]  # of a mammogram
    before_mm: float
    now_mm: float


@dataclass(frozen=True)
class Comparison:
    examination: str  # the earlier one
    lesion: str  # its key there
    days: int | None  # between the two
    changes: tuple[Change, ...] = ()
    why_not: str = ""  # there are none

    @property
    def grew(self) -> bool:
        return any(change.now_mm > _GROWN * change.before_mm for change in self.changes)


@dataclass(frozen=True, eq=False)
class Lesion:
    """One row of a breast's findings, which may be only possible, or rejected."""

    key: str  # names it in events. Unlike its number, it never passes to another.
    side: Side | None
    number: int  # within its breast
    places: tuple[Place, ...]
    originals: tuple[Mark, ...]  # the model's own outlines, which the reader may have redrawn
    sightings: tuple[Sighting, ...]  # in each reading that shows it
    summaries: tuple[Sighting, ...]  # in each of its breast's summaries
    link: Prior | None = None  # as the reader made it
    comparison: "Comparison | None" = None  # while that link holds

    @property
    def rejected(self) -> bool:
        return self.summaries[0][1].finding.rejected

    @property
    def possible(self) -> bool:
        return all(listed.possible for _, listed in self.summaries)

    @property
    def unconfirmed_mass(self) -> bool:
        """Only the low-energy model marks it, whose false alarms may be many."""
        own = (listed.finding for _, listed in self.summaries)
        return all(x.non_enhancing and not (x.is_given or x.rejected) for x in own)

    @property
    def is_lesion(self) -> bool:
        """Whether the reader or the model takes it for one."""
        judged = any(reading.rules or x.finding.is_given for reading, x in self.summaries)
        doubtful = (self.possible or self.unconfirmed_mass) and not self.category
        return judged and not (self.rejected or doubtful)

    @property
    def accepted(self) -> bool:
        """Whether the reader has confirmed, outlined, joined, described or linked it."""
        own = [listed.finding for _, listed in self.summaries]
        worked_on = any(x.confirmed or x.pointed or x.regrouped or x.reader_terms for x in own)
        return self.is_lesion and bool(worked_on or self.category or self.link)

    @property
    def flagged(self) -> bool:
        """At the default operating point, so that choosing another changes no report."""
        return any(
            score >= reading.thresholds.get(default_point(reading.site), 1)
            for reading, score in self.scores
        )

    @property
    def suggestion(self) -> str | None:
        """The model's category for it. Category 3 is given only where its whole breast has that."""
        if self.score is None or not self.is_lesion:
            return None
        band = band_of(self.score)
        is_withheld = band == 0 and not all(reading.category == "3" for reading, _ in self.scores)
        return None if is_withheld else BAND_CATEGORIES[band]

    @property
    def pointed(self) -> bool:
        return not self.originals

    @property
    def category(self) -> str | None:
        """The reader's. Naming a typically benign special case, such as a simple cyst, gives 2."""
        given = next(filter(None, (x.finding.category for _, x in self.summaries)), None)
        if given is None and any(listed.special_case for _, listed in self.summaries):
            return "2"
        return given

    @cached_property
    def scores(self) -> list[tuple[Reading, float]]:
        """From each modality that has one: how likely it is to be malignant, if it is a lesion."""
        return [
            (r, score) for r, x in self.summaries if (score := sighting_score(r, x)) is not None
        ]

    @property
    def score(self) -> float | None:
        """Nothing measures ultrasound and CESM together, so the higher counts."""
        return max((score for _, score in self.scores), default=None)

    @property
    def disagreement(self) -> tuple[float, float] | None:
        """The lowest and the highest of its images' own scores, where those lie far apart."""
        own = [score for r, x in self.sightings if (score := sighting_score(r, x)) is not None]
        return (min(own), max(own)) if own and max(own) - min(own) >= DISAGREE else None

    @cached_property
    def marks(self) -> list[tuple[Mark, ImageFacts]]:
        """The one that shows it best comes first."""
        ranked = sorted(self.sightings, key=lambda pair: -(sighting_score(*pair) or 0))
        return [
            (mark, next(image for image in reading.images if image.file == mark.file))
            for reading, listed in ranked
            for mark in sorted(listed.finding.marks, key=lambda mark: -mark.score)
        ]

    @property
    def is_placed_apart(self) -> bool:
        """Whether the words on its images name different places, and the reader has given none."""
        written = written_on([image for _, image in self.marks])
        terms = self.terms(Modality.ULTRASOUND)
        return any(len(written.get(name, ())) > 1 and name not in terms for name in POSITION)

    @property
    def modalities(self) -> list[Modality]:
        return list(dict.fromkeys(r.modality for r, _ in self.summaries if r.modality))

    def places_in(self, modality: Modality) -> tuple[Place, ...]:
        files = {mark.file for mark, image in self.marks if image.kind.modality == modality}
        return tuple(place for place in self.places if place.mark.file in files)

    def measured_terms(self, modality: Modality) -> dict[str, str]:
        """Those that its outlines give. A model that only marks draws no lesion's edge."""
        if not any(reading.rules for reading, _ in self.sightings if reading.modality == modality):
            return {}
        return terms_from([pair for pair in self.marks if pair[1].kind.modality == modality])

    def suggested(self, modality: Modality) -> dict[str, str]:
        """The terms that the model and the outlines give."""
        own = (x.finding.terms for reading, x in self.summaries if reading.modality == modality)
        return {name: term for terms in own for name, term in terms.items()}

    def terms(self, modality: Modality) -> dict[str, str]:
        own = (x.finding.reader_terms for r, x in self.summaries if r.modality == modality)
        terms = {k: v for each in own for k, v in each.items()}
        suggested = self.suggested(modality)
        if terms.get("special case") in TYPICALLY_BENIGN:  # which overrules a suspicious term
            suggested = {k: v for k, v in suggested.items() if not any_suspicious({k: v})}
        terms = suggested | terms
        return {name: term for name, term in terms.items() if term}

    @property
    def all_terms(self) -> dict[str, str]:
        """In every modality that shows it."""
        return {name: term for each in self.modalities for name, term in self.terms(each).items()}

    def size_mm(
        self, modality: Modality, views: Collection[str] = ()
    ) -> tuple[float, float] | None:
        """Of its largest outline in the `views`, unless the reader typed a size or struck it."""
        own = [x for r, x in self.summaries if r.modality == modality and (r.rules or _drawn(x))]
        if any("size" in listed.finding.reader_terms for listed in own):
            return None
        other = {m.file for m, image in self.marks if views and image.view not in (*views, None)}
        marks = (m for x in own for m in x.finding.marks if m.file not in other)
        return max((mark.size_mm for mark in marks if mark.size_mm), default=None)

    @property
    def views(self) -> set[str]:
        return {image.view for _, image in self.marks if image.view}

    def longest_mm(self, modality: Modality, views: Collection[str] = ()) -> float | None:
        typed = self.terms(modality).get("size", "").lower().replace(",", ".")
        if (numbers := re.findall(r"\d*\.?\d+", typed)) and ("mm" in typed) != ("cm" in typed):
            return max(map(float, numbers)) * (10 if "cm" in typed else 1) or None
        return size[0] if (size := self.size_mm(modality, views)) else None


def lesion_score(probabilities: Sequence[float] | np.ndarray) -> np.ndarray:
    """One lesion's probability from each of its images', along the first axis: their mean logit."""
    return sigmoid(logit(probabilities).mean(0))


def fused(findings: Sequence[Finding]) -> Finding:
    """Join one lesion's ultrasound views. The terms are those of its most suspicious image."""
    if len(findings) == 1:
        return findings[0]
    known = [each.probabilities.if_a_lesion for each in findings if each.probabilities]
    probabilities = None
    if known:
        rows = np.array([(each.malignant, *each.malignant_passes) for each in known])
        malignant, *passes = lesion_score(rows).tolist()
        probabilities = Probabilities(1, malignant, (1,) * len(passes), tuple(passes))
    worst = max(
        findings, key=lambda x: x.probabilities.if_a_lesion.malignant if x.probabilities else 0
    )
    return replace(together(findings, worst), probabilities=probabilities)


def together(findings: Sequence[Finding], lead: Finding) -> Finding:
    """The lead's evidence, with every mark and all that the reader has said of any."""
    return replace(
        lead,
        marks=tuple(mark for each in findings for mark in each.marks),
        pointed=all(each.pointed for each in findings),
        confirmed=any(each.confirmed for each in findings),
        measured=any(each.measured for each in findings),
        regrouped=any(each.regrouped for each in findings),
        reader_terms={k: v for each in reversed(findings) for k, v in each.reader_terms.items()},
        category=next(filter(None, (each.category for each in findings)), None),
    )


def sighting_score(reading: Reading, listed: ShownFinding) -> float | None:
    """A mammogram's score is the breast's, and belongs to the finding that it rests on."""
    if not listed.stands:
        return None
    if not reading.breast:
        return listed.malignant_if_lesion if listed.possible else listed.probability
    models = [
        x for x in reading.call.findings if not (x.finding.pointed or x.finding.non_enhancing)
    ]
    lead = max(models, key=lambda x: (x.finding.importance, x.stands), default=None)
    if listed is not lead or reading.classes or not (verdict := reading.call.verdict):
        return None
    return verdict.malignant_if_lesion if listed.possible else verdict.malignant


def _drawn(listed: ShownFinding) -> bool:
    return any(mark.redrawn for mark in listed.finding.marks)

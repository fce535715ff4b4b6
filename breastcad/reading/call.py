"""The one place where a call is made: a pure function from a Record to all that is shown.

The app, the commands, the node, the exports, the audit and the model cards all come through
`make_call`, so they can't disagree.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from breastcad.calibration import bands
from breastcad.calibration.decisions import BALANCED, COMBINABLE, Rules, reader_terms
from breastcad.calibration.site import Line
from breastcad.notes import Note, Why
from breastcad.reading.lexicon import any_suspicious
from breastcad.reading.record import READ, Chances, Finding, Record

NEEDS_BIOPSY = ("4b", "4c", "5", "6")  # against these, the model never suggests less
_ENRICHED = "The combined estimate comes from patients who were mostly biopsied, so it runs high."
_NEVER_LESS = "A category {} needs a biopsy whatever the model says."
_NOT_AT_THIS_SITE = "There is no combined estimate, as it has not been calibrated for this site."


@dataclass(frozen=True)
class Listed:
    """A finding as it is shown."""

    number: int
    index: int  # among the Record's candidates
    finding: Finding
    seen: bool  # False where the reader pointed and the model sees nothing
    terms: dict[str, str]  # the model's, under the reader's
    probability: float | None = None  # of malignancy, where the card measures it
    rank: int | None = None  # among the findings that stand, the most important first

    @property
    def stands(self) -> bool:
        """Whether it counts toward the call."""
        return self.seen and not self.finding.rejected


@dataclass(frozen=True)
class Opinion:
    """The reader's own BI-RADS category, and what it comes to beside the model's reading."""

    first: str
    final: str | None = None
    agrees: bool | None = None
    combined: float | None = None
    note: str = ""
    model_is: str | None = None  # "higher" or "lower" than the first opinion, where they differ
    model_seen: bool | None = None  # before the first opinion was given


@dataclass(frozen=True)
class Call:
    findings: tuple[Listed, ...] = ()
    notes: tuple[Note, ...] = ()
    defer: bool = False
    probabilities: dict[str, float] | None = None
    uncertainty: dict[str, float] | None = None
    own: Chances | None = None  # what the probabilities come from
    band: int | None = None  # of the malignant probability, where a finding stands
    category: str | None = None  # the band's, or none: never another
    operating_point: str = BALANCED
    thresholds: dict[str, float] = field(default_factory=dict)
    suspicious: bool | None = None
    opinion: Opinion | None = None

    @property
    def standing(self) -> list[Listed]:
        return [listed for listed in self.findings if listed.stands]

    @property
    def likelier_normal(self) -> bool:
        """Whether the case is more likely normal than not, as it can be under a faint mark."""
        return self.probabilities is not None and self.probabilities["abnormal"] < 0.5


def make_call(record: Record) -> Call:
    if record.status != READ:
        return Call(notes=record.notes, defer=True)
    call = Call(_listed(record), record.notes)
    if record.rules and (own := _case_chances(record, call)):
        call = _with_probabilities(call, record, record.rules, own)
    call = replace(call, defer=any(note.defers for note in call.notes))
    return replace(call, category=_category(call, record), opinion=_opinion(call, record))


def _listed(record: Record) -> tuple[Listed, ...]:
    listed: list[Listed] = []
    for index, finding in enumerate(record.candidates):
        seen = record.rules is None or record.rules.shows(finding.importance)
        if seen or finding.pointed:
            terms = (finding.terms if seen else {}) | finding.reader_terms
            chances = finding.chances if seen else None
            probability = _calibrated(chances, record.site)[0]["malignant"] if chances else None
            kept = {name: term for name, term in terms.items() if term}
            listed.append(Listed(len(listed) + 1, index, finding, seen, kept, probability))
    ranked = sorted((x for x in listed if x.stands), key=lambda x: -x.finding.importance)
    ranks = {each.number: rank for rank, each in enumerate(ranked, 1)}
    return tuple(replace(each, rank=ranks.get(each.number)) for each in listed)


def _case_chances(record: Record, call: Call) -> Chances | None:
    """The case takes its worst finding. A score that rested on a rejected finding is withheld."""
    seen = [listed.finding for listed in call.findings if listed.seen]
    if not seen:
        pool = [record.breast, *(each.chances for each in record.candidates if not each.pointed)]
    else:
        pool = [each.chances for each in seen if not each.rejected]
        strongest = max(
            seen, key=lambda each: (not each.pointed, each.importance, not each.rejected)
        )
        pool += [] if strongest.rejected else [record.breast]
    if not (known := [chances for chances in pool if chances]):
        return None
    clearest = max(known, key=lambda chances: chances.abnormal)
    worst = max(known, key=lambda chances: chances.malignant)
    return replace(worst, abnormal=clearest.abnormal, abnormal_passes=clearest.abnormal_passes)


def _with_probabilities(call: Call, record: Record, rules: Rules, own: Chances) -> Call:
    probabilities, uncertainty = _calibrated(own, record.site)
    malignant, notes = probabilities["malignant"], list(call.notes)
    # The thresholds move with a site's scale, so calibrating changes no flag.
    line = record.site.get("malignant", float)
    thresholds = {name: round(float(line(at)), 4) for name, at in rules.operating_points.items()}
    # A site's own point takes the place of the balanced one, which is the default.
    chosen, site = record.chosen_point, record.site.get("malignant")
    if site and site.threshold is not None:
        thresholds[site.point] = round(float(line(site.threshold)), 4)
        chosen = site.point if chosen == BALANCED else chosen
    if not call.standing:  # nothing is flagged without a mark: it would first have to earn one
        least = max(round(float(line(rules.mark_from)), 4), round(malignant + 1e-4, 4))
        thresholds = {name: max(at, least) for name, at in thresholds.items()}
    point = chosen if chosen in thresholds else BALANCED

    if record.site:
        notes.append(Note(Why.SITE_CALIBRATED))
    if rules.defers(own.malignant):
        notes.append(Note(Why.TOO_CLOSE))
    if record.recombined and malignant < thresholds[BALANCED]:
        notes.append(Note(Why.NON_ENHANCING_NOT_EXCLUDED))
    if point != chosen:
        notes.append(Note(Why.NO_SUCH_OPERATING_POINT, facts=(record.chosen_point,)))
    return replace(
        call,
        notes=tuple(notes),
        probabilities=probabilities,
        uncertainty=uncertainty,
        own=own,
        band=bands.band_of(malignant) if call.standing else None,
        operating_point=point,
        thresholds=thresholds,
        suspicious=malignant >= thresholds[point],
    )


def _calibrated(
    own: Chances, site: Mapping[str, Line]
) -> tuple[dict[str, float], dict[str, float]]:
    """The probabilities as they are shown, and their standard deviations over the passes."""
    shown, spread = {}, {}
    given: dict[str, Sequence[float]] = {
        "abnormal": (own.abnormal, *own.abnormal_passes),
        "malignant": (own.malignant, *own.malignant_passes),
    }
    for name, values in given.items():
        value, *passes = site[name](values) if name in site else values
        shown[name], spread[name] = round(float(value), 4), round(float(np.std(passes or 0)), 4)
    return shown | {"abnormal": max(shown.values())}, spread


def _category(call: Call, record: Record) -> str | None:
    """Category 3 tells a reader not to biopsy, so it is withheld at any doubt."""
    if call.band is None or call.probabilities is None:
        return None
    kept = [listed for listed in call.findings if not listed.finding.rejected]
    doubts = (
        call.defer,
        any(any_suspicious(listed.terms) or listed.probability is None for listed in kept),
        call.probabilities["malignant"] >= min(call.thresholds.values()),
        record.first_opinion in NEEDS_BIOPSY or record.final_opinion in NEEDS_BIOPSY,
    )
    return None if call.band == 0 and any(doubts) else bands.CATEGORIES[call.band]


def _opinion(call: Call, record: Record) -> Opinion | None:
    if (first := record.first_opinion) is None:
        return None
    # With nothing marked, the model's opinion is that of the lowest band.
    step = bands.compare(call.band or 0, first) if call.probabilities else None
    current, notes, combined = record.final_opinion or first, [], None
    if current in NEEDS_BIOPSY[:-1] and call.probabilities and not call.band:
        notes.append(_NEVER_LESS.format(current))
    if call.own and record.rules and record.rules.with_reader and first in COMBINABLE:
        if "malignant" in record.site:
            notes.append(_NOT_AT_THIS_SITE)
        else:
            terms = reader_terms(call.own.malignant, first)
            combined = round(float(record.rules.with_reader(terms)), 4)
            notes.append(_ENRICHED)
    agrees, model_is = (
        None if step is None else step == 0,
        {1: "higher", -1: "lower"}.get(step or 0),
    )
    note, seen = " ".join(notes), record.model_seen_first
    return Opinion(first, record.final_opinion, agrees, combined, note, model_is, seen)

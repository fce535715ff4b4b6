"""A call's category, what withholds a low one, and how the reader's own compares with it."""

from dataclasses import replace

from breastcad import birads
from breastcad.birads import COMBINABLE, NEEDS_BIOPSY
from breastcad.calibration.decisions import Rules, reader_terms
from breastcad.reading.result.call import Call, Opinion
from breastcad.reading.result.probabilities import (
    calibrated,
    without_special_cases,
)
from breastcad.reading.result.record import Probabilities, Record

_ENRICHED = "The combined estimate comes from patients who were mostly biopsied, so it runs high."
_NEVER_LESS = "A category {} needs a biopsy whatever the model says."
_NOT_AT_THIS_SITE = "There is no combined estimate, as it has not been calibrated for this site."


def with_category(call: Call, record: Record) -> Call:
    if call.band is None or call.probabilities is None or call.classes:
        return call
    if call.band > 0:
        upheld = call.opinion is not None and call.opinion.upheld
        return call if upheld else replace(call, category=birads.BAND_CATEGORIES[call.band])
    if causes := _against_reassuring(call, record):
        return replace(call, withheld=tuple(dict.fromkeys(causes)))
    lesions = [listed for listed in call.standing if not listed.possible]
    return replace(call, category="2" if all(each.special_case for each in lesions) else "3")


def opinion_of(call: Call, record: Record) -> Opinion | None:
    if (first := record.first_opinion) is None:
        return None
    # With nothing marked, the model's opinion is that of the lowest band. It has none on a finding
    # that is only possible.
    banded = (call.band is not None or call.unmarked) and not call.classes
    step = birads.compare(_models_band(call), first) if banded else None
    current, notes, combined = record.final_opinion or first, [], None
    if current in NEEDS_BIOPSY[:-1] and (call.probabilities or call.classes) and not call.band:
        notes.append(_NEVER_LESS.format(current))
    own = None if call.unread_frame_score else call.own  # the reader may have judged that frame
    if own and record.rules and record.rules.with_reader and first in COMBINABLE:
        if "malignant" in record.site:
            notes.append(_NOT_AT_THIS_SITE)
        elif not (call.unmarked and heeds_the_reader(record)):  # a miss must not reassure
            combined = combined_estimate(record.rules, own, first)
            notes.append(_ENRICHED)
    upheld = (
        heeds_the_reader(record)
        and {first, current} <= {"2", "3"}
        and step == 1
        and combined is not None
        and birads.band_of(combined) == 0
        and not (call.defer or _signs(call, record, with_the_models=False))
    )
    step = 0 if upheld else step
    agrees = None if step is None else step == 0
    model_is = {1: "higher", -1: "lower"}.get(step or 0)
    note, seen = " ".join(notes), record.model_seen_first
    return Opinion(first, record.final_opinion, agrees, combined, note, model_is, seen, upheld)


def _models_band(call: Call) -> int:
    """A special case lowers the call's band, but not the opinion of a model that flags it."""
    flagged = (x for x in call.standing if x.number in call.flagged_special_cases)
    return max([call.band or 0, *(birads.band_of(x.malignant_if_lesion or 0) for x in flagged)])


def combined_estimate(rules: Rules, own: Probabilities, category: str) -> float | None:
    """Of the model's probability and the reader's category together."""
    if rules.with_reader is None or category not in COMBINABLE:
        return None
    return round(float(rules.with_reader(reader_terms(own.malignant, category))), 4)


def heeds_the_reader(record: Record) -> bool:
    return record.rules is not None and record.rules.heeds_the_reader


def _against_reassuring(call: Call, record: Record) -> list[str]:
    """Categories 2 and 3 tell a reader not to biopsy, so each of these withholds them."""
    causes = _signs(call, record, with_the_models=True)
    if call.defer:
        causes.append("the case is deferred")
    if any(each.probability is None for each in call.findings if not each.finding.rejected):
        causes.append("a finding has no score of its own")
    if rest := without_special_cases(call, record):
        malignant = calibrated(rest, record.site)[0]["malignant"]
        if birads.band_of(malignant) > 0:
            causes.append("a possible finding scores over 2%")
        elif malignant >= min(call.thresholds.values()):
            causes.append("the most sensitive threshold would flag it")
    if record.rules and any(record.rules.shows(each.finding.importance) for each in call.faint):
        causes.append("a possible finding scores over 2%")
    for opinion in (record.first_opinion, record.final_opinion):
        if opinion in NEEDS_BIOPSY:
            causes.append(f"the reader gave category {opinion}")
    return causes


def _signs(call: Call, record: Record, with_the_models: bool) -> list[str]:
    """What a radiologist would name against a low category: growth, a term, the nodes or skin."""
    heeds = heeds_the_reader(record)
    signs = birads.suspicious_signs(record.reader_fields) if heeds else []
    for listed in (each for each in call.findings if not each.finding.rejected):
        if listed.finding.grew and not listed.special_case:
            signs.append("growth of over 20% since the prior")
        # A reader who sees a simple cyst has overruled the model's words for it. It may be round.
        by_the_model = with_the_models and not listed.special_case
        terms = listed.terms if by_the_model else listed.finding.reader_terms
        against = birads.suspicious_terms(terms, round_too=heeds and not listed.special_case)
        where = f" in finding {listed.number}" if len(call.findings) > 1 else ""
        signs += [term + where for term in against]
    return signs

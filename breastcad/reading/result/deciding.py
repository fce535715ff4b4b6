"""The one place where a call is made: a pure function from a Record to all that is shown.

The app, the commands, the node, the exports, the audit and the model cards all come through
`make_call`, so they can't disagree.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from breastcad import birads
from breastcad.birads import TYPICALLY_BENIGN
from breastcad.calibration.decisions import BALANCED, Rules, point_label
from breastcad.calibration.site import Line, default_point
from breastcad.notes import Note, Why
from breastcad.reading.result.advice import heeds_the_reader, opinion_of, with_category
from breastcad.reading.result.call import Call, ShownFinding
from breastcad.reading.result.probabilities import (
    calibrated,
    case_probabilities,
    verdict_on,
    without_special_cases,
)
from breastcad.reading.result.record import READ, Classification, Finding, Probabilities, Record


def make_call(record: Record) -> Call:
    if record.status != READ:
        return Call(notes=record.notes, defer=True)
    listed = _listed(record)
    others = (x for x in record.candidates if all(x is not each.finding for each in listed))
    faint = tuple(as_asked(each, record) for each in others if not each.rejected)
    call = Call(listed, record.notes, faint=faint)
    if record.rules and (own := case_probabilities(record, call.findings)):
        call = _with_probabilities(_with_verdict(call, record), record, record.rules, own)
    elif record.classification:
        call = _with_classes(call, record.classification, record.site)
    beside = record.low_energy
    if beside and beside.flagged and call.non_enhancing and not call.band:
        numbers = " or ".join(str(listed.number) for listed in call.non_enhancing)
        call = replace(call, notes=(*call.notes, Note(Why.NON_ENHANCING_MASS, (numbers,))))
    call = replace(call, defer=any(note.defers for note in call.notes))
    return with_category(replace(call, opinion=opinion_of(call, record)), record)


def as_asked(finding: Finding, record: Record) -> ShownFinding:
    """What the model thinks of a place that is no finding, such as a click's. Its number is 0."""
    return _with_answers(ShownFinding(0, finding, False, {}), record.site)


def is_seen(finding: Finding, record: Record) -> bool:
    """Whether the model marks it by itself. An image shows only its worst faint candidate."""
    if record.rules is None or finding.non_enhancing:  # its own model has shown it
        return True
    files = [mark.file for mark in finding.marks]
    further = any(
        other.importance > finding.importance
        and other.probabilities is not None
        and other.probabilities.abnormal < 0.5
        and not (other.pointed or other.measured)
        and [mark.file for mark in other.marks] == files
        for other in record.candidates
    )
    return record.rules.shows(finding.importance, further)


def _listed(record: Record) -> tuple[ShownFinding, ...]:
    listed: list[ShownFinding] = []
    for finding in record.candidates:
        seen = is_seen(finding, record)
        # Pointing confirms a finding, except in a reading that an earlier release stored.
        counts = seen or finding.is_given
        if counts or finding.pointed:
            terms = (finding.terms if counts else {}) | finding.reader_terms
            kept = {name: term for name, term in terms.items() if term}
            each = ShownFinding(finding.number or len(listed) + 1, finding, seen, kept)
            if heeds_the_reader(record) and kept.get("special case") in TYPICALLY_BENIGN:
                each = replace(each, special_case=kept["special case"])
            listed.append(_with_answers(each, record.site) if counts else each)
    standing = (each for each in listed if each.stands)
    ranked = sorted(standing, key=lambda x: (-(x.probability or 0), -x.finding.importance))
    ranks = {each.number: rank for rank, each in enumerate(ranked, 1)}
    return tuple(replace(each, rank=ranks.get(each.number)) for each in listed)


def _with_answers(listed: ShownFinding, site: Mapping[str, Line]) -> ShownFinding:
    """Is it a lesion, and is it malignant if so? The model's answers only where it has its own."""
    if (own := listed.finding.counted_probabilities) is None:
        return replace(listed, lesion=1.0 if listed.finding.is_given else None)
    own_verdict = verdict_on(own, site)
    return replace(
        listed,
        probability=own_verdict.malignant,
        lesion=own_verdict.abnormal,
        malignant_if_lesion=own_verdict.malignant_if_lesion,
    )


def _with_verdict(call: Call, record: Record) -> Call:
    """A possible finding earns no category, and takes none away from a lesion beside it."""
    if not call.standing or (own := case_probabilities(record, call.findings)) is None:
        return call
    whole = verdict_on(own, record.site)  # speaks for a finding with no answers of its own

    def is_possible(listed: ShownFinding) -> bool:
        lesion = whole.abnormal if listed.lesion is None else listed.lesion
        return listed.stands and lesion < 0.5 and not listed.special_case

    findings = tuple(replace(each, possible=is_possible(each)) for each in call.findings)
    lesions = [listed for listed in findings if listed.stands and not listed.possible]
    lesions = [listed for listed in lesions if not listed.special_case] or lesions
    if record.breast:
        verdict = whole
    elif lesions and (judged := case_probabilities(record, lesions)):
        verdict = verdict_on(judged, record.site)
    else:
        known = filter(None, (each.finding.counted_probabilities for each in call.standing))
        worst = max(known, key=lambda each: each.if_a_lesion.malignant)
        verdict, lesions = verdict_on(worst, record.site), []
    band = birads.band_of(verdict.malignant) if lesions else None
    if lesions and lesions[0].special_case:
        band = 0
    return replace(call, findings=findings, verdict=verdict, band=band)


def _thresholds(call: Call, record: Record, rules: Rules, malignant: float) -> dict[str, float]:
    """They move with a site's scale, so calibrating changes no flag."""
    points = dict(rules.operating_points)
    site = record.site.get("malignant")
    if site and site.threshold is not None:
        points[site.point] = site.threshold
    thresholds = {name: _on_the_sites_scale(at, record) for name, at in points.items()}
    if call.standing:
        return thresholds
    # Nothing is flagged without a mark: it would first have to earn one.
    least = max(_on_the_sites_scale(rules.mark_from, record), round(malignant + 1e-4, 4))
    return {name: max(at, least) for name, at in thresholds.items()}


def _on_the_sites_scale(malignant: float, record: Record) -> float:
    line = record.site.get("malignant")
    return round(float(line(malignant) if line else malignant), 4)


def _with_probabilities(call: Call, record: Record, rules: Rules, own: Probabilities) -> Call:
    probabilities, uncertainty = calibrated(own, record.site)
    malignant, notes = probabilities["malignant"], list(call.notes)
    thresholds = _thresholds(call, record, rules, malignant)
    chosen = default_point(record.site) if record.chosen_point == BALANCED else record.chosen_point
    point = chosen if chosen in thresholds else BALANCED

    if record.site:
        notes.append(Note(Why.SITE_CALIBRATED))
    # The default point decides this, so that choosing another moves only the flag.
    default = thresholds[default_point(record.site)]
    rest = without_special_cases(call, record)
    if numbers := _would_be_flagged(call, default):
        notes.append(Note(Why.LOOK_HERE, facts=(" or ".join(numbers),)))
    elif rest and rules.defers(rest.abnormal, rest.malignant):
        notes.append(Note(Why.TOO_CLOSE))
    passed_over = _suspicious_frames(record, default) if malignant < default else {}
    notes += passed_over
    if record.recombined and malignant < thresholds[BALANCED]:
        notes.append(Note(Why.NON_ENHANCING_NOT_EXCLUDED))
    if point != chosen:
        notes.append(Note(Why.NO_SUCH_OPERATING_POINT, facts=(point_label(record.chosen_point),)))
    if rules.normal_or_tumorous:
        tumorous, spread = probabilities["abnormal"], uncertainty["abnormal"]
        classes = {"normal": round(1 - tumorous, 4), "tumorous": tumorous}
        call = replace(call, classes=classes, class_uncertainty=dict.fromkeys(classes, spread))
    return replace(
        call,
        notes=tuple(notes),
        probabilities=probabilities,
        uncertainty=uncertainty,
        own=own,
        operating_point=point,
        thresholds=thresholds,
        suspicious=malignant >= thresholds[point],
        unread_frame_score=max(passed_over.values(), default=0),
        flagged_special_cases=tuple(
            each.number
            for each in call.standing
            if each.special_case and (each.malignant_if_lesion or 0) >= default
        ),
    )


def _with_classes(call: Call, given: Classification, site: Mapping[str, Line]) -> Call:
    """A paper's model flags the case if its class is the worst. It has no threshold to choose."""
    classes, passes = given.probabilities, given.passes
    spread = {name: round(float(np.std(each)), 4) for name, each in passes.items()}
    suspicious = given.predicted in ("malignant", "tumorous")
    call = replace(call, classes=classes, class_uncertainty=spread, suspicious=suspicious)
    if "malignant" not in classes:
        return call
    # A model with no class for normal takes every picture for a lesion.
    normal = passes.get("normal", (0,) * len(passes["malignant"]))
    abnormal = 1 - classes.get("normal", 0)
    own = Probabilities(
        abnormal, classes["malignant"], tuple(1 - x for x in normal), passes["malignant"]
    )
    probabilities, uncertainty = calibrated(own, site)
    notes = (*call.notes, Note(Why.SITE_CALIBRATED)) if site else call.notes
    return replace(call, notes=notes, probabilities=probabilities, uncertainty=uncertainty, own=own)


def _would_be_flagged(call: Call, threshold: float) -> list[str]:
    """The numbers of the possible findings that would reach the threshold if they were lesions."""
    whole = call.verdict.malignant_if_lesion if call.verdict else 0
    return [
        str(each.number)
        for each in call.findings
        if each.possible
        and (whole if each.lesion is None else each.malignant_if_lesion or 0) >= threshold
    ]


def _suspicious_frames(record: Record, threshold: float) -> dict[Note, float]:
    """Each clip's worst sample, if that is not the frame that was read, and would be flagged."""
    found = {}
    for image in record.images:
        if image.worst_frame is None:
            continue
        frame, own = image.worst_frame
        score = _on_the_sites_scale(own, record)
        if frame != image.frame and score >= threshold:
            found[Note(Why.SUSPICIOUS_FRAME, (str(frame),), (image.file,))] = score
    return found

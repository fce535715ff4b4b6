"""A call in a few plain words. They follow the verdict's band, and no operating point."""

from breastcad.birads import ASSESSMENTS, band_of
from breastcad.reading.result.advice import heeds_the_reader
from breastcad.reading.result.call import Call
from breastcad.reading.result.record import READ, Record

CONSPICUOUS = "most conspicuous region, not a detection"
NOTHING_MARKED = "Nothing is marked. The model can miss a cancer, so trust your own reading."
DEFERRED = "The model leaves this case to the reader."
_ON_LOW_ENERGY = {  # by whether its enhancement is not assessed
    False: "the low-energy images alone, and may not enhance",
    True: "a low-energy view that has no recombined image, so enhancement is not assessed there",
}


def headline(record: Record, call: Call) -> str:
    if record.status != READ:
        return f"Not read. {record.message}"
    if record.only_marks:
        return f"The mark is the {CONSPICUOUS}."
    if given := record.classification:
        sentence = f"Our replica calls it {given.predicted}"
        sentence += f", at {rounded(given.probabilities[given.predicted])}."
        if given.threshold is not None:
            sentence += f" Its threshold is {tumorous(given.threshold)}."
    elif call.probabilities is None:
        if not any(listed.finding.rejected for listed in call.findings):
            return "The model has not judged what the reader marked."
        return "The reader rejected the finding that the model's probability rested on."
    elif call.classes:
        sentence = f"{tumorous(call.classes['tumorous']).capitalize()}. {_marks(record, call)}"
    else:
        sentence = _marks(record, call)
    for number in call.flagged_special_cases:
        sentence += f" {special_case_warning(number)}"
    for not_assessed, words in _ON_LOW_ENERGY.items():
        findings = (listed.finding for listed in call.non_enhancing)
        if count := sum(each.enhancement_not_assessed == not_assessed for each in findings):
            masses = f"{count} masses are" if count > 1 else "A mass is"
            sentence += f" {masses} marked on {words}."
    return f"{sentence} {DEFERRED}" if call.defer else sentence


def special_case_warning(number: int) -> str:
    return f"The model would flag finding {number}, so check that it is typical in every respect."


def percent(probability: float) -> str:
    """Whole above 5%. It is never 0% or 100%, and never rounded into another BI-RADS band."""
    if not 0.005 < probability < 0.995:
        return "<1%" if probability <= 0.005 else ">99%"
    shown: float = round(100 * probability)
    if band_of(shown / 100) == band_of(probability):
        return f"{shown}%"
    if probability < 0.05:
        return f"{max(round(100 * probability, 1), 2.1)}%"
    return f"{shown + 1 if 100 * probability > shown else shown - 1}%"


def rounded(probability: float) -> str:
    """Never 0% or 100%, which no model earns."""
    if 0.005 <= probability < 0.995:
        return f"{probability:.0%}"
    return "<1%" if probability < 0.005 else ">99%"


def tumorous(probability: float) -> str:
    if probability == 1:
        return "tumorous, on the reader's word"
    return f"{rounded(probability)} tumorous"


def _marks(record: Record, call: Call) -> str:
    if call.unmarked:
        return "No enhancement is marked." if call.non_enhancing else NOTHING_MARKED
    if call.band is None:
        subject = _counted(len(call.standing), f"possible {_thing(record)}")
        sentence = f"Look here: {subject}" if call.look_here else subject.capitalize()
        return f"{sentence}, which the reader has not confirmed."
    count = sum(not listed.possible for listed in call.standing)
    subject = _counted(count, _thing(record)).capitalize()
    if call.classes:
        return f"{subject} {'are' if count > 1 else 'is'} marked."
    if call.category == "2":
        names = dict.fromkeys(x.special_case for x in call.standing if x.special_case)
        return f"{subject} that the reader calls benign: {', '.join(names)}."
    if count > 1 and not _all_called_benign(call):
        subject += ", the worst"
    return f"{subject} {_verdict(record, call, count)}."


def _all_called_benign(call: Call) -> bool:
    return all(listed.special_case or listed.possible for listed in call.standing)


def _thing(record: Record) -> str:
    return "enhancing finding" if record.recombined else "lesion"


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}s" if count > 1 else f"{'an' if thing[0] == 'e' else 'a'} {thing}"


def _verdict(record: Record, call: Call, count: int) -> str:
    that_is = "that is " if count == 1 else ""
    if call.opinion and call.opinion.upheld:
        assert call.opinion.combined is not None
        return (
            f"with a combined estimate of {percent(call.opinion.combined)}, which does not "
            f"challenge the reader's category {call.opinion.first}"
        )
    newer = heeds_the_reader(record)
    if call.category is None:
        causes = f" ({'; '.join(call.withheld)})" if newer else ""
        if _all_called_benign(call):
            return f"that the reader calls benign, although the model has other doubts{causes}"
        return f"with a very low score, which is not enough to call it probably benign{causes}"
    if call.category_range and newer:
        between = "between categories {} and {}".format(*call.category_range)
        return f"{that_is}{'borderline' if call.borderline else 'uncertain'}, {between}"
    if call.category.startswith("4"):
        return f"with {ASSESSMENTS[call.category]}"
    return f"{that_is}{ASSESSMENTS[call.category]}"

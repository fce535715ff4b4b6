"""A call in a few plain words. They follow the verdict's band, and no operating point."""

from breastcad.reading.call import Call
from breastcad.reading.lexicon import ASSESSMENTS
from breastcad.reading.record import READ, Record

CONSPICUOUS = "most conspicuous region, not a detection"
NOTHING_MARKED = "Nothing is marked. That excludes nothing."
DEFERRED = "Deferred to the reader."


def headline(record: Record, call: Call) -> str:
    if record.status != READ:
        return f"Not read. {record.message}"
    if record.rules is None:
        return f"The mark is the {CONSPICUOUS}."
    if call.probabilities is None:
        return "The reader rejected the finding that the model's probability rested on."
    if call.unmarked:
        sentence = NOTHING_MARKED
    elif call.band is None:
        subject = _counted(len(call.standing), f"possible {_thing(record)}")
        sentence = f"Look here: {subject}" if call.look_here else subject.capitalize()
        sentence += ", which the reader has not confirmed."
    else:
        count = sum(not listed.possible for listed in call.standing)
        subject = _counted(count, _thing(record)).capitalize() + ", the worst" * (count > 1)
        sentence = f"{subject} {_verdict(call.category, count)}."
    return f"{sentence} {DEFERRED}" if call.defer else sentence


def _thing(record: Record) -> str:
    return "enhancing finding" if record.recombined else "lesion"


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}s" if count > 1 else f"{'an' if thing[0] == 'e' else 'a'} {thing}"


def _verdict(category: str | None, count: int) -> str:
    if category is None:
        return "with a very low score, which is not enough to call it probably benign"
    if category.startswith("4"):
        return f"with {ASSESSMENTS[category]}"
    return f"{'that is ' * (count == 1)}{ASSESSMENTS[category]}"

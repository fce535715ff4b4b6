"""A call in one plain sentence. It follows the probability's band, and no operating point."""

from breastcad.calibration import bands
from breastcad.reading.call import Call
from breastcad.reading.lexicon import ASSESSMENTS
from breastcad.reading.record import READ, Record

CONSPICUOUS = "most conspicuous region, not a detection"


def headline(record: Record, call: Call) -> str:
    if record.status != READ:
        return f"Not read. {record.message}"
    if record.rules is None:
        return f"The mark is the {CONSPICUOUS}."
    if call.probabilities is None:
        return "The reader rejected the finding that the model's probability rested on."
    thing = "enhancing finding" if record.recombined else "lesion"
    if call.band is None:
        faint = not call.likelier_normal or bands.band_of(call.probabilities["malignant"]) > 0
        sentence = f"No {thing} is clear enough to mark" if faint else f"No {thing} found"
    else:
        thing = f"possible {thing}" if call.likelier_normal else thing
        count, one = len(call.standing), "An" if thing.startswith("e") else "A"
        subject = f"{one} {thing}" if count == 1 else f"{count} {thing}s, the worst"
        sentence = f"{subject} {_verdict(call.category, count)}"
    return sentence + (", but don't rely on the model here." if call.defer else ".")


def _verdict(category: str | None, count: int) -> str:
    if category is None:
        return "with a very low score, which is not enough to call it probably benign"
    if category.startswith("4"):
        return f"with {ASSESSMENTS[category]}"
    return f"{'that is ' * (count == 1)}{ASSESSMENTS[category]}"

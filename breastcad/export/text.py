"""What the model says, in the words that the page and the report share."""

from collections.abc import Iterable

from breastcad import birads
from breastcad.imaging.kinds import Kind, Modality
from breastcad.reading.examination.breast import Breast
from breastcad.reading.result.call import Verdict
from breastcad.reading.result.headline import percent, rounded, special_case_warning, tumorous
from breastcad.reading.result.reading import Reading


def sentence(words: str) -> str:
    return words and f"{capital(words).removesuffix('.')}."


def capital(words: str) -> str:
    return words[:1].upper() + words[1:]


def sentences_of(parts: Iterable[str]) -> str:
    return " ".join(sentence(part) for part in parts if part)


def modality_of(reading: Reading) -> str:
    """A mammogram is called CESM only where it has contrast."""
    if reading.modality is Modality.ULTRASOUND:
        return "ultrasound"
    has_contrast = any(image.kind is Kind.RECOMBINED for image in reading.images)
    return "CESM" if has_contrast else "mammogram"


def heading(reading: Reading) -> str:
    modality = capital(modality_of(reading))
    return f"{modality}, {reading.side.name.lower()} breast" if reading.side else modality


def score(reading: Reading) -> str:
    """The verdict's probability; empty where nothing is marked."""
    if given := reading.classification:
        return f"{rounded(given.probabilities[given.predicted])} {given.predicted}"
    if not (verdict := reading.call.verdict):
        return ""
    if reading.classes:
        return tumorous(reading.classes["tumorous"])
    if reading.call.band is None:
        return f"if this is a lesion: {percent(verdict.malignant_if_lesion)} malignant"
    return f"{percent(verdict.malignant)} malignant"


def three_ways(verdict: Verdict) -> dict[str, tuple[float, str]]:
    """Normal, benign and malignant: each one's share, and that share in words."""
    normal, benign = 1 - verdict.abnormal, verdict.abnormal - verdict.malignant
    return {
        "normal": (normal, rounded(normal) if normal else "0%"),  # nothing, on a person's word
        "benign": (benign, rounded(benign)),
        "malignant": (verdict.malignant, percent(verdict.malignant)),
    }


def shares(reading: Reading) -> dict[str, tuple[float, str]]:
    """What the bar is divided into: the model's classes, or else the verdict's three."""
    if classes := reading.classes:
        order = sorted(classes, key=lambda name: (name != "normal", name))
        own = {name: (classes[name], rounded(classes[name])) for name in order}
        return own if reading.classification or classes["normal"] else {}
    return three_ways(reading.call.verdict) if reading.call.verdict else {}


def uncertainty(reading: Reading) -> str:
    """Of the probability that the result leads with."""
    call, given = reading.call, reading.classification
    if call.class_uncertainty:
        spread = call.class_uncertainty[given.predicted if given else "tumorous"]
    else:
        spread = call.verdict.spread if call.verdict else 0
    return points(spread)


def points(spread: float) -> str:
    """A standard deviation, in percentage points."""
    whole = round(100 * spread)
    return f"±{whole} point{'' if whole == 1 else 's'}" if whole else "±<1 point"


def other_results(reading: Reading) -> list[str]:
    """What another model, or another head, says beside the verdict."""
    lines = []
    if result := reading.low_energy:
        spread = points(result.uncertainty)
        lines.append(f"Low-energy images: {tumorous(result.probabilities.abnormal)} ({spread}).")
    if (given := reading.classification) and given.birads and given.predicted != "normal":
        each = ", ".join(f"{name} at {rounded(share)}" for name, share in given.birads.items())
        likeliest = max(given.birads, key=given.birads.__getitem__)
        lines.append(
            f"A separate classifier, which may disagree, gives BI-RADS {likeliest} ({each})."
        )
    return lines


def suggestion(reading: Reading) -> str:
    """The suggested category and its band; empty where the model suggests none."""
    call = reading.call
    if call.category is None or call.band is None:
        return ""
    if call.category_range or call.category == "2":  # the summary gives these
        return ""
    return f"it suggests BI-RADS {call.category} ({birads.BAND_RANGES[call.band]})"


def caveats(reading: Reading) -> list[str]:
    """Why a low score is not category 3; and any special case that the model would flag."""
    lines = [special_case_warning(number) for number in reading.call.flagged_special_cases]
    if reading.call.withheld and not reading.defer:
        lines.append(f"It is not called probably benign ({'; '.join(reading.call.withheld)}).")
    return lines


def opinions(breast: Breast) -> list[str]:
    """The reader's categories, beside the model's most suspicious reading of the breast."""
    answered = [each for each in breast.summaries if each.opinion]
    reading = max(answered, key=lambda each: each.suspicion, default=None)
    if reading is None or (opinion := reading.opinion) is None:
        return []
    seen = "the reader had seen the model's reading first" if opinion.model_seen else ""
    first = [f"reader's first opinion: BI-RADS {opinion.first}", seen, comparison(reading)]
    final = f"Final opinion: BI-RADS {opinion.final}." if opinion.final else ""
    return list(filter(None, [sentences_of(first), combined(reading), final]))


def combined(reading: Reading) -> str:
    """What the first opinion and the model come to together, and any caveat."""
    if (opinion := reading.opinion) is None:
        return ""
    if opinion.combined is None:
        return opinion.note
    both = "the first opinion and the model" if opinion.final else "the two"
    return sentences_of([f"{both} together: {percent(opinion.combined)} malignant", opinion.note])


def signature(readings: Iterable[Reading]) -> str:
    used = (x for r in readings for x in (r.model, r.low_energy and r.low_energy.model) if x)
    models = " and ".join(dict.fromkeys(used))
    return f"BreastCAD, model {models}." if models else "BreastCAD."


def numbers(reading: Reading) -> list[str]:
    """Its probabilities, with their uncertainty."""
    words = {name: share for name, (_, share) in shares(reading).items()}
    if not words:
        return []
    if reading.classes:
        each = ", ".join(f"{name} {share}" for name, share in words.items())
        return [f"{each} (uncertainty {uncertainty(reading)})"]
    if reading.call.band is None:
        return [score(reading), f"normal tissue is more likely, at {words['normal']}"]
    given = ", given that it is a lesion" if rests_on_a_persons_word(reading) else ""
    return [f"{score(reading)}{given} (uncertainty {uncertainty(reading)})"]


def rests_on_a_persons_word(reading: Reading) -> bool:
    """Whether confirming or measuring a finding has raised its score by a point or more."""
    for listed in reading.call.standing:
        own = listed.finding.probabilities or reading.breast
        if listed.rank == 1 and listed.finding.is_given and own and reading.call.band:
            return own.if_a_lesion.malignant - own.malignant >= 0.01
    return False


def comparison(reading: Reading) -> str:
    """Of the first opinion with the model."""
    if (opinion := reading.opinion) is None or opinion.agrees is None:
        return ""
    if not reading.call.standing:
        return f"the model marks {'no enhancement' if reading.call.non_enhancing else 'nothing'}"
    if not opinion.agrees:
        return f"the model's estimate is {opinion.model_is}"
    if causes := reading.call.withheld:
        return f"the model's score is low too, but it does not back that ({'; '.join(causes)})"
    if opinion.upheld or any(listed.special_case for listed in reading.call.standing):
        return "the model does not challenge that"  # its own score may lie in a higher band
    return "the model agrees"

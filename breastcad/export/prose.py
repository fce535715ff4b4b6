"""A lesion as a radiologist would dictate it."""

from collections.abc import Mapping

from breastcad.birads import FINDING_FIELDS
from breastcad.export.findings import millimetres
from breastcad.imaging.kinds import Modality
from breastcad.reading.examination.lesions import Change, Lesion

_PLACE = {
    "clock position": "{}",
    "location": "{}",
    "depth": "{}",
    "distance from the nipple": "{} from the nipple",
    "plane": "{} plane",
}
_NOUNS = ("special case", "type")
_ADJECTIVES = ("shape", "echo pattern")
# What follows "with", by field and then by term. "" stands for any other term.
_FEATURES = {
    "margin": {"": "{} margins", "not circumscribed": "margins that are not circumscribed"},
    "orientation": {"": "a {} orientation", "not parallel": "a non-parallel orientation"},
    "posterior features": {
        "": "posterior {}",
        "none": "no posterior features",
        "combined pattern": "combined posterior features",
    },
    "calcifications": {
        "": "calcifications {}",
        "none": "no calcifications",
        "intraductal": "intraductal calcifications",
    },
    "vascularity": {"": "{} vascularity", "absent": "no vascularity", "vessels in rim": "{}"},
    "internal enhancement": {"": "{} enhancement"},
    "distribution": {"": "a {} distribution", "multiple regions": "{}"},
    "echogenic rind": {"": "an echogenic rind", "absent": "no echogenic rind"},
}


def place_of(lesion: Lesion) -> str:
    """Such as "2 o'clock, 4 cm from the nipple"; empty where nobody has said."""
    terms = lesion.all_terms
    return ", ".join(words.format(terms[name]) for name, words in _PLACE.items() if name in terms)


def named(lesion: Lesion, modality: Modality) -> str:
    """Such as "an irregular hypoechoic mass"."""
    terms = lesion.terms(modality)
    own = [(reading, x.finding) for reading, x in lesion.summaries if reading.modality is modality]
    noun = next((terms[name] for name in _NOUNS if name in terms), "")
    if modality is Modality.ULTRASOUND:
        noun = noun or "mass"
    elif all(finding.non_enhancing for _, finding in own):
        if any(finding.enhancement_not_assessed for _, finding in own):
            noun = f"{noun or 'mass'} whose enhancement is not assessed in this view"
        else:
            noun = f"{noun or 'mass'} without enhancement"
    elif any(reading.recombined for reading, _ in own):
        noun = {"": "enhancing finding", "mass": "enhancing mass"}.get(noun, noun)
    adjectives = [terms[name] for name in _ADJECTIVES if name in terms]
    words = " ".join([*adjectives, noun or "finding"])
    if noun.endswith(("cysts", "necrosis", "distortion", "non-mass enhancement")):
        return words
    return f"{'an' if words[0] in 'aeiou' else 'a'} {words}"


def size_of(lesion: Lesion, modality: Modality) -> str:
    size = lesion.size_mm(modality)
    return lesion.terms(modality).get("size") or (millimetres(size) if size else "")


def described(lesion: Lesion, modality: Modality) -> str:
    """Such as "an irregular mass with indistinct margins, 26 × 25 mm"."""
    words = named(lesion, modality)
    if features := _features(lesion.terms(modality), modality):
        words += f" with {listed(features)}"
    return ", ".join(filter(None, (words, size_of(lesion, modality))))


def _features(terms: Mapping[str, str], modality: Modality) -> list[str]:
    told = (*_PLACE, *_NOUNS, *_ADJECTIVES, "size")
    features = []
    for name in dict.fromkeys([*_FEATURES, *FINDING_FIELDS[modality], *terms]):
        if name in terms and name not in told:
            plain = {"": f"{{}} {name}", "present": name, "absent": f"no {name}"}
            wordings = _FEATURES.get(name, plain)
            features.append(wordings.get(terms[name], wordings[""]).format(terms[name]))
    return features


def growth_of(lesion: Lesion) -> str:
    """Empty unless it is linked to a prior."""
    if not (comparison := lesion.comparison):
        return ""
    when = interval(comparison.days)
    if not comparison.changes:
        return f"It was also seen {when}. The sizes can't be compared, as {comparison.why_not}."
    return " ".join(_change(change, when, len(lesion.modalities)) for change in comparison.changes)


def _change(change: Change, when: str, modalities: int) -> str:
    before, now = max(round(change.before_mm), 1), max(round(change.now_mm), 1)
    difference = "unchanged" if now == before else f"{now - before:+d} mm, {now / before - 1:+.0%}"
    subject = "It"
    if len(change.views) == 1:
        subject = f"On {change.views[0]} it"
    elif modalities > 1:
        subject = f"On {'mammography' if change.views else 'ultrasound'} it"
    return f"{subject} measured {before} mm {when}, and {now} mm now ({difference})."


def interval(days: int | None) -> str:
    if days is None:
        return "at another time"
    count, unit = (days, "day") if days < 45 else (round(days / 30.44), "month")
    return f"{counted(count, unit)} earlier"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def listed(things: list[str]) -> str:
    *first, last = things
    return f"{', '.join(first)} and {last}" if first else last

"""An examination's report in words. It has no patient, file, date or size in pixels.

Its sections hold what the reader has accepted. All that the model says is in the appendix.
"""

from collections.abc import Iterator

from breastcad.birads import ASSESSMENTS, DENSITIES, clock_hour, most_pressing
from breastcad.export import prose, text
from breastcad.export.appendix import appendix_of, image_labels
from breastcad.imaging.scan import Side
from breastcad.notes import Note, Why
from breastcad.reading.examination.breast import Breast
from breastcad.reading.examination.examination import Examination
from breastcad.reading.examination.lesions import Lesion
from breastcad.reading.examination.signed import KeyImage, Report

SECTIONS = ("Indication", "Comparison", "Composition", "Findings", "Impression", "Recommendation")
IN_THE_READERS_WORDS = SECTIONS[-2:]  # where their text replaces ours, and does not follow it
NO_APPENDIX = "No appendix"  # anything that is written under this name leaves it out
DRAFT = "The model's draft. No reader has assessed this examination."
_COMPOSITION = ("density", "tissue composition", "background enhancement")
# Each is an hour of the left breast's clock, as one faces the patient.
_HOURS = {"upper": 12, "upper outer": 1.5, "outer": 3, "lower outer": 4.5, "lower": 6}
_HOURS |= {"lower inner": 7.5, "inner": 9, "upper inner": 10.5, "axillary tail": 1.5, "axilla": 1.5}


def report_of(examination: Examination) -> Report:
    """As it would be signed now."""
    breasts = examination.breasts
    reported = [lesion for breast in breasts for lesion in breast.reported]
    intervals = [prose.interval(x.comparison.days) for x in reported if x.comparison]
    ours = {
        "Indication": [],
        "Comparison": [f"An examination {each}." for each in dict.fromkeys(intervals)],
        "Composition": [line for breast in breasts for line in _fields(breast, composition=True)],
        "Findings": [line for breast in breasts for line in _findings(breast)],
        "Impression": [] if examination.written("Impression") else list(map(_impression, breasts)),
    }
    sections = {name: (*lines, *examination.written(name)) for name, lines in ours.items()}
    sections["Recommendation"] = examination.recommendation
    is_left_out = examination.written(NO_APPENDIX) and examination.category
    return Report(
        tuple(_assessments(examination)),
        {name: lines for name, lines in sections.items() if lines},
        tuple(map(_key_image, reported)),
        tuple(_notes(examination)),
        () if is_left_out else tuple(appendix_of(examination)),
        growth_in(examination),
    )


def growth_in(examination: Examination) -> tuple[str, ...]:
    reported = (lesion for breast in examination.breasts for lesion in breast.reported)
    return tuple(filter(None, map(prose.growth_of, reported)))


def _assessments(examination: Examination) -> Iterator[str]:
    facts, breasts = examination.facts, examination.breasts
    if facts.conflict:
        yield f"Caution: some images were moved to this patient, although {facts.conflict}."
    if facts.doubted:
        yield "Caution: these files' names differ. Check that they are all one patient's."
    if not any(breast.category for breast in breasts):
        yield DRAFT
        for breast in breasts:
            if suggested := _suggested(breast):
                yield f"{breast.title}: {suggested}"
        return
    if examination.category:
        yield f"Overall: {_category(examination.category)}"
    if len(breasts) > 1 or not examination.category:
        yield from (f"{breast.title}: {_assessment(breast)}" for breast in breasts)


def _suggested(breast: Breast) -> str:
    if (worst := most_pressing(each.category for each in breast.summaries)) is None:
        return ""
    call = next(each.call for each in breast.summaries if each.category == worst)
    if call.category_range:
        return "the model suggests BI-RADS {} to {}, and is unsure".format(*call.category_range)
    if worst == "2":
        return f"{_category(worst)}, as the reader describes it"
    return f"the model suggests {_category(worst)}"


def _assessment(breast: Breast) -> str:
    if not breast.category:
        return "not yet assessed"
    late = ", before more images were added" if breast.unanswered else ""
    return _category(breast.category) + late


def _category(category: str) -> str:
    return f"BI-RADS {category}, {ASSESSMENTS[category]}"


def _fields(breast: Breast, composition: bool) -> Iterator[str]:
    said = []
    for name, term in (breast.suggested_fields | breast.reader_fields).items():
        if term and (name in _COMPOSITION) == composition:
            meaning = f", {DENSITIES[term]}" if name == "density" else ""
            whose = "" if name in breast.reader_fields else " (the model's suggestion)"
            said.append(f"{name}: {term}{meaning}{whose}")
    if said:
        yield f"{breast.title}. {text.sentences_of(said)}"


def _findings(breast: Breast) -> Iterator[str]:
    for lesion in breast.reported:
        place = ", ".join(filter(None, (breast.title, prose.place_of(lesion))))
        parts = [prose.described(lesion, modality) for modality in lesion.modalities]
        if len(parts) > 1:
            names = (text.modality_of(reading) for reading, _ in lesion.summaries)
            parts = [f"on {x}, {y}" for x, y in zip(dict.fromkeys(names), parts, strict=False)]
        own = f"BI-RADS {lesion.category}" if lesion.category else ""
        said = [f"{place}: {'; '.join(parts)}", prose.growth_of(lesion), own]
        yield f"Finding {lesion.number}. {text.sentences_of(said)}"
    if not breast.reported:
        yield f"{breast.title}: {_nothing_listed(breast)}."
    yield from _fields(breast, composition=False)


def _nothing_listed(breast: Breast) -> str:
    if breast.for_comparison:
        return "findings are not listed while a paper's model is in use"
    return "no lesion is marked" if breast.unanswered else "no lesion is reported"


def _impression(breast: Breast) -> str:
    found = []
    for lesion in breast.reported:
        modality = lesion.modalities[-1]
        where = ", ".join(filter(None, (prose.place_of(lesion), prose.size_of(lesion, modality))))
        found.append(prose.named(lesion, modality) + (f" ({where})" if where else ""))
    what = "; ".join(found) or _nothing_listed(breast)
    if not breast.category or breast.unanswered:
        return f"{breast.title}: {what}. Awaits the reader's assessment."
    return f"{breast.title}: {what}. {_category(breast.category)}."


def _key_image(lesion: Lesion) -> KeyImage:
    mark, image = lesion.marks[0]
    terms = lesion.all_terms
    place, clock = terms.get("location", "").removesuffix(" quadrant"), None
    if hour := terms.get("clock position"):
        clock = (clock_hour(hour), 0.6)
    elif place in ("retroareolar", "central"):
        clock = (12, 0)
    elif place in _HOURS and lesion.side:
        own = _HOURS[place] if lesion.side is Side.LEFT else 12 - _HOURS[place]
        clock = (own, {"axillary tail": 0.85, "axilla": 1.15}.get(place, 0.6))
    return KeyImage(lesion.side or "", lesion.number, image, mark, clock)


def _notes(examination: Examination) -> Iterator[str]:
    if any(Note(Why.SYNTHETIC) in reading.notes for reading in examination.readings):
        yield text.sentence(str(Note(Why.SYNTHETIC)))
    labels = image_labels(examination)
    for file, frame in examination.other_frames:
        said = f"{labels[file]} is reported at one frame. The reader also worked on frame {frame}"
        yield text.sentence(said)
    if examination.unread:
        yield f"{prose.counted(len(examination.unread), 'file')} could not be read."
    if any(reading.reader_scales for reading in examination.readings):
        yield "The reader set the scale of some images."
    yield text.signature(examination.readings)

"""An examination's report in words. It has no patient, file, date or size in pixels."""

import datetime
from collections.abc import Iterator
from dataclasses import replace

from breastcad.birads import ASSESSMENTS, DENSITIES, FINDING_FIELDS, RECOMMENDATIONS, most_pressing
from breastcad.export import text
from breastcad.export.findings import millimetres
from breastcad.imaging.kinds import Modality
from breastcad.imaging.scan import Side
from breastcad.notes import Why, sentences
from breastcad.reading.examination.examination import Breast, Examination
from breastcad.reading.examination.lesions import Lesion
from breastcad.reading.examination.work import KeyImage, Report
from breastcad.reading.result.headline import percent
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.record import READ

SECTIONS = ("Indication", "Comparison", "Composition", "Findings", "Impression", "Recommendation")
IN_THE_READERS_WORDS = SECTIONS[-2:]  # where their text replaces ours, and does not follow it
_COMPOSITION = ("density", "tissue composition", "background enhancement")
_PLACE = ("clock position", "distance from the nipple", "location", "depth")
# These speak to whoever is at the screen. The model's line says if it defers.
_NOT_REPORTED = {Why.LOOK_HERE, Why.TOO_CLOSE, Why.NAMED_APART, Why.KEPT_APART, Why.CINE_FRAME}
_NOT_REPORTED |= {Why.IMAGES_DISAGREE, Why.LABEL_OVERRULED, Why.OTHER_BREAST}
# Each is an hour of the left breast's clock, as one faces the patient.
_HOURS = {"upper": 12, "upper outer": 1.5, "outer": 3, "lower outer": 4.5, "lower": 6}
_HOURS |= {"lower inner": 7.5, "inner": 9, "upper inner": 10.5, "axillary tail": 1.5}


def report_of(examination: Examination, date: str = "") -> Report:
    """`date` is the examination's, from which the time since a prior is counted."""
    breasts = examination.breasts
    intervals = (
        _interval(x.prior.date, date) for x in examination.lesions if x.prior and is_reported(x)
    )
    own = {
        "Indication": [],
        "Comparison": [f"An examination {each}." for each in dict.fromkeys(intervals)],
        "Composition": [line for breast in breasts for line in _fields(breast, composition=True)],
        "Findings": [line for breast in breasts for line in _findings(breast, date)],
        "Impression": [_impression(breast) for breast in breasts],
        "Recommendation": [_recommendation(breast) for breast in breasts],
    }
    written, sections = examination.work.texts(examination.id), {}
    for name, lines in own.items():
        theirs = [line for line in written.get(name, "").splitlines() if line.strip()]
        ours = [] if theirs and name in IN_THE_READERS_WORDS else lines
        sections[name] = tuple([*ours, *theirs] or ["Not stated."])
    return Report(
        tuple(_assessments(examination)),
        sections,
        tuple(
            _key_image(b, lesion) for b in breasts for lesion in b.lesions if is_reported(lesion)
        ),
        tuple(_notes(examination)),
    )


def is_reported(lesion: Lesion) -> bool:
    """A doubtful finding is not, until the reader confirms it or gives it a category."""
    judged = any(reading.rules or x.finding.is_given for reading, x in lesion.summaries)
    doubtful = lesion.possible or lesion.unconfirmed_mass
    return judged and not lesion.rejected and (not doubtful or bool(lesion.category))


def image_labels(examination: Examination) -> dict[str, str]:
    """What each image is called in the place of its file's name."""
    labels, number = {}, 0
    for reading in examination.readings:
        for image in reading.images:
            if image.view:
                side = reading.side.name.lower() if reading.side else ""
                labels[image.file] = f"{side} {image.view}".strip()
            else:
                labels[image.file] = f"image {(number := number + 1)}"
    return labels


def score_of(lesion: Lesion, counted: bool = True) -> str:
    """Its one score in words; empty where it has none. `counted` says from how many images."""
    if (score := lesion.score) is None:
        return ""
    words = f"{'if this is a lesion: ' * lesion.possible}{percent(score)} malignant"
    if len(lesion.scores) > 1:
        return f"{words}, the higher of its {len(lesion.scores)} scores"
    count = sum(reading.modality is Modality.ULTRASOUND for reading, _ in lesion.sightings)
    return words + f", from {count} images" * (counted and count > 1)


def disagreement_of(lesion: Lesion) -> str:
    if not lesion.disagreement:
        return ""
    return "its images disagree, from {} to {}".format(*map(percent, lesion.disagreement))


def change_of(lesion: Lesion, date: str) -> str:
    if not lesion.prior:
        return ""
    before, when = lesion.prior.size_mm, _interval(lesion.prior.date, date)
    sizes = (lesion.longest_mm(each, lesion.prior.views) for each in lesion.modalities)
    now = next(filter(None, sizes), None)
    if not (before and now):
        return f"also seen {when}; the two sizes can't be compared"
    before, now = max(round(before), 1), max(round(now), 1)
    change = "unchanged" if now == before else f"{now - before:+d} mm, {now / before - 1:+.0%}"
    where = f"on {lesion.prior.views[0]} " if len(lesion.prior.views) == 1 else ""
    return f"{where}it measured {before} mm {when}, and {now} mm now ({change})"


def _interval(earlier: str, date: str) -> str:
    if not (earlier and date):
        return "at another time"
    days = (datetime.date.fromisoformat(date) - datetime.date.fromisoformat(earlier)).days
    count, unit = (days, "day") if days < 45 else (round(days / 30.44), "month")
    return f"{count} {unit}{'s' * (count != 1)} earlier"


def _assessments(examination: Examination) -> Iterator[str]:
    if examination.conflict:
        yield f"Caution: these images were joined by hand, although {examination.conflict}."
    for breast in examination.breasts:
        yield from _assessment(breast)


def _assessment(breast: Breast) -> Iterator[str]:
    """The reader's line, and under it the model's, which is indented by a space."""
    own = f"BI-RADS {breast.category}, {ASSESSMENTS[breast.category]}" if breast.category else ""
    reader = next((each.reader for each in reversed(breast.opinions)), "")
    late = ", before more images were added" * bool(own and breast.unanswered)
    yield f"{breast.title}: {own or 'not yet assessed'}{f' ({reader})' * bool(reader)}{late}"
    for summary in breast.summaries:
        said = [summary.summary, "" if summary.classes else text.score(summary)]
        said += [f"it suggests BI-RADS {summary.category}"] * bool(summary.category)
        modality = summary.modality.traits.heading if summary.modality else ""
        yield f" {modality} model: {text.sentences_of([*said, *text.other_results(summary)])}"


def _fields(breast: Breast, composition: bool) -> Iterator[str]:
    said = []
    for name, term in (breast.suggested_fields | breast.reader_fields).items():
        if term and (name in _COMPOSITION) == composition:
            meaning = f", {DENSITIES[term]}" if name == "density" else ""
            whose = " (the model's suggestion)" * (name not in breast.reader_fields)
            said.append(f"{name}: {term}{meaning}{whose}")
    if said:
        yield f"{breast.title}. {text.sentences_of(said)}"


def _findings(breast: Breast, date: str) -> Iterator[str]:
    reported = list(filter(is_reported, breast.lesions))
    for lesion in reported:
        yield f"{breast.title}, finding {lesion.number}: {_described(lesion, date)}"
    possible = [x for x in breast.lesions if x.possible and x not in reported]
    rejected = [x for x in breast.lesions if x.rejected and not x.pointed]
    rest = [_nothing_listed(breast)] * (not reported)
    if possible:
        worst = max(each.score or 0 for each in possible)
        chance = f" (if a lesion, up to {percent(worst)} malignant)" * bool(worst)
        rest.append(
            f"the model marks {_counted(possible, 'possible finding')}{chance}, unconfirmed"
        )
    if masses := [x for x in breast.lesions if x.unconfirmed_mass and x not in reported]:
        rest.append(
            f"the low-energy model marks {_counted(masses, 'finding')} without enhancement, "
            "unconfirmed"
        )
    if rejected:
        rest.append(f"the reader rejected {_counted(rejected, 'mark')} of the model's")
    if rest:
        yield f"{breast.title}. {text.sentences_of(rest)}"
    yield from _fields(breast, composition=False)


def _described(lesion: Lesion, date: str) -> str:
    said = []
    for modality in lesion.modalities:
        terms, size = lesion.terms(modality), lesion.size_mm(modality)
        own = [x.finding for reading, x in lesion.summaries if reading.modality is modality]
        unseen = all(finding.non_enhancing for finding in own)
        kind = terms.pop("special case", "") or terms.pop("type", "")
        if not kind and not unseen and any(x.recombined for x, _ in lesion.summaries):
            kind = "enhancing finding" * (modality is Modality.CESM)
        lead = [
            f"{kind or 'finding'} without enhancement" if unseen else kind,
            terms.pop("size", "") or (size and millimetres(size)),
        ]
        lead += [_placed(name, terms.pop(name)) for name in _PLACE if name in terms]
        rest = [f"{name}: {terms[name]}" for name in FINDING_FIELDS[modality] if name in terms]
        heading = f"{modality.traits.heading}: " * (len(lesion.modalities) > 1)
        parts = (", ".join(filter(None, lead)), "; ".join(rest))
        said.append(heading + ("; ".join(filter(None, parts)) or "marked"))
    score = "; ".join(filter(None, (score_of(lesion), disagreement_of(lesion))))
    said += [change_of(lesion, date), "marked by the reader" * lesion.pointed]
    said += [score and f"model: {score}", f"BI-RADS {lesion.category}" * bool(lesion.category)]
    return text.sentences_of(said)


def _nothing_listed(breast: Breast) -> str:
    if breast.for_comparison:
        return "findings are not listed while a paper's model is in use"
    return "no lesion is marked"


def _placed(name: str, term: str) -> str:
    return {"clock position": f"at {term}", _PLACE[1]: f"{term} from the nipple"}.get(name, term)


def _impression(breast: Breast) -> str:
    reported = list(filter(is_reported, breast.lesions))
    found = _counted(reported, "finding") if reported else _nothing_listed(breast)
    if not breast.category or breast.unanswered:
        return f"{breast.title}: {found}. Awaits the reader's assessment."
    return f"{breast.title}: {found}. BI-RADS {breast.category}, {ASSESSMENTS[breast.category]}."


def _recommendation(breast: Breast) -> str:
    given = [x.category for x in breast.lesions if is_reported(x)]
    own = most_pressing(given if breast.unanswered else [breast.category, *given])
    if not (category := own or breast.suggestion):
        return f"{breast.title}: awaits the reader's assessment."
    advice = f"{breast.title}: {RECOMMENDATIONS[category[0]]}"
    if not own:
        return f"{advice} This follows the model's suggestion, and awaits the reader's assessment."
    flagged = category in ("1", "2", "3") and any(each.suspicious for each in breast.summaries)
    return advice + " This follows the reader's category; the model flags the breast." * flagged


def _key_image(breast: Breast, lesion: Lesion) -> KeyImage:
    mark, image = lesion.marks[0]
    terms = {name: term for each in lesion.modalities for name, term in lesion.terms(each).items()}
    place, clock = terms.get("location", "").removesuffix(" quadrant"), None
    if hour := terms.get("clock position"):
        clock = (float(hour.split()[0]), 0.6)
    elif place in ("retroareolar", "central"):
        clock = (12, 0)
    elif place in _HOURS and breast.side:
        own = _HOURS[place] if breast.side is Side.LEFT else 12 - _HOURS[place]
        clock = (own, 1.05 if place == "axillary tail" else 0.6)
    return KeyImage(breast.side or "", lesion.number, image, mark, clock)


def _notes(examination: Examination) -> Iterator[str]:
    summaries: list[Reading] = [each for breast in examination.breasts for each in breast.summaries]
    called = {
        file: label[0].upper() + label[1:] for file, label in image_labels(examination).items()
    }
    notes = (
        replace(note, files=tuple(called[file] for file in note.files if file in called))
        for summary in summaries
        for note in summary.call.notes
        if note.why not in _NOT_REPORTED
    )
    yield from map(text.sentence, sentences(notes))
    for file, frame in examination.other_frames:
        yield f"{called[file]} is reported at one frame. The reader also worked on frame {frame}."
    if refused := [each for each in examination.readings if each.status != READ]:
        yield text.sentence(f"{_counted(refused, 'file')} could not be read")
    if any(reading.reader_scales for reading in examination.readings):
        yield "The reader set the scale of some images."
    yield text.signature(summaries)


def _counted(things: list, noun: str) -> str:
    return f"{len(things)} {noun}{'s' * (len(things) != 1)}"

"""All that the model says of an examination, which follows the reader's report."""

from collections.abc import Iterator
from dataclasses import replace

from breastcad.export import text
from breastcad.notes import Why, sentences
from breastcad.reading.examination.breast import Breast
from breastcad.reading.examination.examination import Examination
from breastcad.reading.examination.lesions import Lesion
from breastcad.reading.result.headline import percent

_TOLD_ELSEWHERE = {Why.SYNTHETIC, Why.NAMED_APART}


def image_labels(examination: Examination) -> dict[str, str]:
    """What each image is called in the place of its file's name."""
    labels, number = {}, 0
    for reading in examination.readings:
        for image in reading.images:
            if image.view:
                side = reading.side.name.lower() if reading.side else ""
                labels[image.file] = f"{side} {image.view}".strip()
            else:
                number += 1
                labels[image.file] = f"image {number}"
    return labels


def appendix_of(examination: Examination) -> Iterator[str]:
    labels = image_labels(examination)
    for breast in examination.breasts:
        for summary in breast.summaries:
            said = [summary.summary, *text.numbers(summary), text.suggestion(summary)]
            said += text.other_results(summary)
            yield f"{breast.title}, {text.modality_of(summary)}. {text.sentences_of(said)}"
        yield from (_finding(breast, x, labels) for x in breast.lesions if not x.rejected)
        if rejected := [str(x.number) for x in breast.lesions if x.rejected and not x.pointed]:
            yield f"The reader rejected finding {', '.join(rejected)}."
        yield from filter(None, [" ".join(text.opinions(breast))])
        yield from (f"Note: {warning}" for warning in warnings_of(breast, labels, _TOLD_ELSEWHERE))


def warnings_of(breast: Breast, labels: dict[str, str], but: set[Why]) -> list[str]:
    """They call each image as the screen and the report do. Those that defer come first."""
    notes = [x for summary in breast.summaries for x in summary.call.notes if x.why not in but]
    notes.sort(key=lambda note: not note.defers)
    called = (
        replace(note, files=tuple(labels.get(file, "another image") for file in note.files))
        for note in notes
    )
    return [text.sentence(each) for each in sentences(called)]


def score_of(lesion: Lesion) -> str:
    """Its one score in words; empty where it has none."""
    if (score := lesion.score) is None:
        return ""
    words = f"{percent(score)} malignant"
    if lesion.possible:
        words = f"if this is a lesion, {words}"
    if len(lesion.scores) > 1:
        words += f", the higher of its {len(lesion.scores)} scores"
    return words


def disagreement_of(lesion: Lesion) -> str:
    if not lesion.disagreement:
        return ""
    return "its images disagree, from {} to {}".format(*map(percent, lesion.disagreement))


def _finding(breast: Breast, lesion: Lesion, labels: dict[str, str]) -> str:
    images = ", ".join(dict.fromkeys(labels[place.mark.file] for place in lesion.places))
    status = "marked by the reader" if lesion.pointed else ""
    if lesion.possible:
        status = "only possible"
    elif lesion.unconfirmed_mass:
        status = "marked without contrast only"
    left_out = "" if lesion in breast.reported else "not in the report"
    said = "; ".join(filter(None, (status, score_of(lesion), disagreement_of(lesion), left_out)))
    return f"Finding {lesion.number}, on {images}: {said or 'no score of its own'}."

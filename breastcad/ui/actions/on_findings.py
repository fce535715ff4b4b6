"""What the reader does to a breast's findings. None of it is possible while they are hidden."""

from dataclasses import replace
from functools import partial
from typing import get_args

from breastcad.errors import RefusedError
from breastcad.imaging.kinds import Modality
from breastcad.reading import inference
from breastcad.reading.examination import edits, growth, pointing, work
from breastcad.reading.examination.work import Entry, Judgements, Place
from breastcad.reading.result.headline import percent, rounded
from breastcad.reading.result.marks import is_under
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.record import Finding
from breastcad.ui.actions import comparing
from breastcad.ui.actions.context import ActionContext, Verbs, one_line
from breastcad.ui.state.screen import Probe


def select(context: ActionContext) -> None:
    """It turns to the image that shows the finding best, unless the open one shows it too."""
    lesion = context.lesion()
    context.tab.screen.selected = lesion.key
    if context.value:
        context.show(context.file_at(context.value))
    else:
        context.show(context.file if lesion in context.case.lesions else lesion.marks[0][0].file)


def ask(context: ActionContext) -> None:
    """A click asks what is there, and changes nothing."""
    _, judgements, place = _pointed(context)
    context.show(context.file)
    for finding in judgements.values():
        words = _what_is_there(context.case.worked, finding)
        context.tab.screen.probe = Probe(context.file, _box(context), place.mark.outline, words)
    if not judgements:
        _select_at(context, place)
        if not is_under(place.mark, *_box(context)[:2]):
            context.reply("The model sees nothing there but the selected finding beside it.")


def point(context: ActionContext) -> None:
    """A box, or a click that the reader has confirmed, makes a lesion."""
    entries, judgements, place = _pointed(context)
    context.record(*entries, judgements=judgements)
    context.show(context.file)
    _select_at(context, place)


def _box(context: ActionContext) -> tuple[float, ...]:
    return tuple(map(float, context.action.get("box") or context.value.split()))


def _pointed(context: ActionContext) -> tuple[tuple[Entry, ...], Judgements, Place]:
    case, picture = context.pictured()
    x0, y0, x1, y1 = _box(context)
    box = (x0, y0 / picture.scan.stretch, x1, y1 / picture.scan.stretch)
    judge = partial(inference.judge_place, case.reading, context.file, box)
    return pointing.point(context.own.saved.call, case.worked, context.file, box, judge)


def _select_at(context: ActionContext, place: Place) -> None:
    lesions = own.saved.call.lesions if (own := context.tab.afresh().examination) else ()
    meant = (x.key for x in lesions if any(each.key == place.key for each in x.places))
    context.tab.screen.selected = next(meant, "")


def _what_is_there(reading: Reading, finding: Finding) -> str:
    as_marked = replace(finding, pointed=False, confirmed=False, measured=False, importance=1)
    (listed,) = replace(reading, candidates=(as_marked,), breast=None).call.findings
    if listed.lesion is None or listed.malignant_if_lesion is None:
        return "The model has not marked the place that you clicked, and has no score for it."
    chance = f"the chance of a lesion there is {rounded(listed.lesion)}."
    if listed.lesion < 0.5:
        return f"The model takes the place that you clicked for normal tissue: {chance}"
    malignant = f"If it is one, it is {percent(listed.malignant_if_lesion)} malignant."
    return f"The model sees something where you clicked: {chance} {malignant}"


def redraw(context: ActionContext) -> None:
    """An ultrasound finding is judged by its new outline, if its own model is still at hand."""
    case, picture = context.pictured()
    lesion = context.lesion()
    if any(place.mark.file == context.file for place in lesion.places):  # though it has a twin
        picture = next(p for p in case.reading.pictures if p.scan.name == context.file)
    outline = [(float(x), float(y) / picture.scan.stretch) for x, y in context.action["outline"]]
    entry, judgements = edits.redraw(lesion, picture.scan, outline), {}
    if picture.located and not picture.kind.is_mammogram:
        judged = inference.judge_outline(case.reading, entry.place.mark)
        judgements[entry.place.key, case.reading.model] = judged
    context.record(entry, judgements=judgements)


def rule(context: ActionContext) -> None:
    context.record(edits.rule(context.lesion(), context.action["verb"]))


def dismiss(context: ActionContext) -> None:
    """The faint marks that the page listed. One that has been confirmed since is left alone."""
    lesions = map(context.lesion, context.value.split())
    if entries := [edits.rule(lesion, "reject") for lesion in lesions if not lesion.is_lesion]:
        context.record(*entries)


def describe(context: ActionContext) -> None:
    lesion = context.lesion()
    modality = context.action.get("modality")
    modality = Modality(modality) if modality else lesion.modalities[0]
    context.record(
        *edits.describe(lesion, modality, context.action["name"], one_line(context.value))
    )


def categorise(context: ActionContext) -> None:
    context.record(edits.categorise(context.lesion(), context.value))


def join(context: ActionContext) -> None:
    """The findings that the page named, and no others."""
    keys = {*context.value.split(), *filter(None, [context.action.get("finding")])}
    lesions = sorted(map(context.lesion, keys), key=lambda lesion: lesion.number)
    if len(lesions) > 1:
        context.record(edits.group(*lesions))
        context.tab.screen.selected = lesions[0].key


def split(context: ActionContext) -> None:
    context.record(edits.part(context.lesion(), context.file_at(context.value)))


def link(context: ActionContext) -> None:
    lesion, prior = context.lesion(), None
    for visit in (each.saved for each in context.tab.priors):
        for earlier in visit.call.lesions:
            if context.value == f"{visit.id} {earlier.key}" and growth.could_be(lesion, earlier):
                prior = work.Prior(visit.id, earlier.places[0])
    if context.value and prior is None:
        raise RefusedError("That finding is no longer in the prior, so nothing was changed.")
    context.record(work.Linked(lesion.places, prior))


def note(context: ActionContext) -> None:
    context.record(edits.note(context.breast, context.action["name"], one_line(context.value)))


def compare(context: ActionContext) -> None:
    """A download that failed is tried again."""
    context.tab.screen.comparing = context.case.id if context.value else ""
    if (loaded := context.case.loaded) and not comparing.replica_of(context.case):
        loaded.derived.pop("replica", None)


VERBS: Verbs = {
    **dict.fromkeys(get_args(work.Ruling), rule),
    "select": select,
    "compare": compare,
    "ask": ask,
    "point": point,
    "redraw": redraw,
    "dismiss": dismiss,
    "term": describe,
    "category": categorise,
    "join": join,
    "split": split,
    "link": link,
    "field": note,
}

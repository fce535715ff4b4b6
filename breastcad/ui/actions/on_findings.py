"""What the reader does to a breast's findings. None of it is possible while they are hidden."""

from collections.abc import Callable
from functools import partial
from typing import get_args

from breastcad.cases import priors
from breastcad.errors import RefusedError
from breastcad.imaging.kinds import Modality
from breastcad.reading import inference
from breastcad.reading.examination import edits, pointing, work
from breastcad.ui.actions.context import Doing


def select(doing: Doing) -> None:
    """It turns to the image that shows the finding best, unless the open one shows it too."""
    lesion = doing.lesion()
    doing.tab.screen.selected = lesion.key
    if doing.value and (file := doing.own.file_at(doing.value)):
        return doing.show(file)
    return doing.show(doing.file if lesion in doing.case.lesions else lesion.marks[0][0].file)


def point(doing: Doing) -> None:
    case, picture = doing.pictured()
    x0, y0, x1, y1 = map(float, doing.action["box"])
    box = (x0, y0 / picture.scan.stretch, x1, y1 / picture.scan.stretch)
    judge = partial(inference.judge_place, case.reading, doing.file, box)
    entry, judgements, place = pointing.point(
        doing.own.saved.call, case.worked, doing.file, box, judge
    )
    doing.record(entry, judgements=judgements)
    doing.show(doing.file)
    lesions = own.saved.call.lesions if (own := doing.tab.afresh().examination) else ()
    meant = (x.key for x in lesions if any(each.key == place.key for each in x.places))
    doing.tab.screen.selected = next(meant, "")


def redraw(doing: Doing) -> None:
    """An ultrasound finding is judged by its new outline, if its own model is still at hand."""
    case, picture = doing.pictured()
    lesion = doing.lesion()
    if any(place.mark.file == doing.file for place in lesion.places):  # though it has a twin
        picture = next(p for p in case.reading.pictures if p.scan.name == doing.file)
    outline = [(float(x), float(y) / picture.scan.stretch) for x, y in doing.action["outline"]]
    entry, judgements = edits.redraw(lesion, picture.scan, outline), {}
    if picture.located and not picture.kind.is_mammogram:
        judged = inference.judge_outline(case.reading, entry.place.mark)
        judgements[entry.place.key, case.reading.model] = judged
    doing.record(entry, judgements=judgements)


def rule(doing: Doing) -> None:
    doing.record(edits.rule(doing.lesion(), doing.action["verb"]))


def describe(doing: Doing) -> None:
    lesion, modality = doing.lesion(), doing.action.get("modality")
    modality = Modality(modality) if modality else lesion.modalities[0]
    doing.record(edits.describe(lesion, modality, doing.action["name"], doing.value))


def categorise(doing: Doing) -> None:
    doing.record(edits.categorise(doing.lesion(), doing.value))


def join(doing: Doing) -> None:
    if doing.value:
        lesions = sorted((doing.lesion(), doing.lesion(doing.value)), key=lambda x: x.number)
        doing.record(edits.group(*lesions))
        doing.tab.screen.selected = lesions[0].key


def join_all(doing: Doing) -> None:
    if doing.case.breast and len(main := edits.main_lesions(doing.case.breast)) > 1:
        doing.record(edits.group(*main))
        doing.tab.screen.selected = min(main, key=lambda x: x.number).key


def split(doing: Doing) -> None:
    doing.record(edits.part(doing.lesion(), doing.own.file_at(doing.value) or ""))


def link(doing: Doing) -> None:
    lesion, prior = doing.lesion(), None
    for visit in (each.saved for each in doing.tab.priors):
        for earlier in visit.call.lesions:
            if doing.value == f"{visit.id} {earlier.key}":
                prior = priors.as_prior(visit, earlier, lesion)
    if doing.value and prior is None:
        raise RefusedError("That finding is no longer in the prior, so nothing was changed.")
    doing.record(work.Linked(lesion.places, prior))


def note(doing: Doing) -> None:
    if doing.case.breast:
        doing.record(edits.note(doing.case.breast, doing.action["name"], doing.value))


VERBS: dict[str, Callable[[Doing], None]] = {
    "select": select,
    "point": point,
    "redraw": redraw,
    "term": describe,
    "category": categorise,
    "join": join,
    "join all": join_all,
    "split": split,
    "link": link,
    "field": note,
    **dict.fromkeys(get_args(work.Ruling), rule),
}

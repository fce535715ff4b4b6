"""What the reader says of the images: what they show, and whose they are."""

from collections import defaultdict
from dataclasses import replace

from breastcad.cases import changes, filing
from breastcad.errors import RefusedError
from breastcad.export.prose import counted
from breastcad.imaging.kinds import Kind
from breastcad.imaging.scan import Side, View
from breastcad.reading import pipeline
from breastcad.reading.examination import edits, work
from breastcad.ui.actions.context import IMAGE_GONE, ActionContext, Verbs, one_line
from breastcad.ui.state.screen import Question

CHOICES = {"kind": tuple(Kind), "side": tuple(Side), "view": tuple(View)}
NEW_PATIENT, NEW_VISIT = "new patient", "visit of "  # the second goes on with an examination's id


def _correct(context: ActionContext) -> None:
    name, value = context.action["name"], context.value
    if name not in CHOICES or (value and value not in CHOICES[name]):
        raise RefusedError(f"'{value}' is not a {name}.")
    context.record(work.Corrected((context.file,), name, value))


def _side(context: ActionContext) -> None:
    """Of several images at once."""
    if context.value not in CHOICES["side"]:
        raise RefusedError(f"'{context.value}' is not a side.")
    files = tuple(map(context.file_at, context.action["images"].split()))
    context.record(work.Corrected(files, "side", context.value))


def _scale(context: ActionContext) -> None:
    scan = context.pictured()[1].scan
    context.record(edits.scale(scan, context.number("pixels"), context.number("value")))


def _frame(context: ActionContext) -> None:
    """It is tried first, so that a frame that can't be read changes nothing."""
    frame = context.number("value")
    if not frame.is_integer() or frame < 1:
        raise RefusedError(f"There is no frame {frame:g}.")
    if context.own.saved.is_locked:
        raise RefusedError(changes.LOCKED)
    source = context.tab.store.source(context.own.saved.members[context.file])
    pipeline.identify(replace(source, frame=int(frame), survey=False), context.tab.service.settings)
    context.record(work.Corrected((context.file,), "frame", str(int(frame))))


def _bring_back(context: ActionContext) -> None:
    context.record(work.Added((context.file,)))
    context.show(context.file)


def _move(context: ActionContext) -> None:
    tab, ids, to = context.tab, context.action["images"].split(), context.value
    if not (ids and to):
        raise RefusedError("Tick the images to move, and choose where they are to go.")
    images = defaultdict(list)
    for each in ids:
        if (holder := tab.holding(each)) is None or (name := holder.file_at(each)) is None:
            raise RefusedError(IMAGE_GONE)
        images[holder.saved.id].append(name)
    target = "" if to == NEW_PATIENT else to.removeprefix(NEW_VISIT)
    if target and tab.holding(target) is None:
        raise RefusedError(changes.GONE)
    move = filing.Move(images, target, to.startswith(NEW_VISIT))
    if asked := filing.move_images(tab.store, move, context.by, context.action.get("agreed", "")):
        tab.screen.question = Question(asked, context.action)
        return
    tab.service.wake()
    staying = (name for name in context.own.saved.files if context.own.id_of(name) not in ids)
    tab.go_to(next(map(context.own.id_of, staying), ids[0]))
    if arrived := tab.afresh().holding(ids[0]):
        where = f"{arrived.title} {arrived.date}".strip()
        context.reply(f"Moved {counted(len(ids), 'image')} to {where}.")


def _rename(context: ActionContext) -> None:
    own, name = context.own.saved, one_line(context.value)
    if name != own.patient.name and filing.rename(context.tab.store, own, context.by, name):
        context.reply(
            f"Another patient of this list is called {name} too. They stay two patients. If they "
            "are one woman, use Move."
        )


def _date(context: ActionContext) -> None:
    if (typed := one_line(context.value)) != context.own.saved.date:
        filing.set_date(context.tab.store, context.own.saved, context.by, typed)


VERBS: Verbs = {
    "correct": _correct,
    "side": _side,
    "scale": _scale,
    "unscale": lambda context: context.record(work.Scaled((context.file,), None)),
    "frame": _frame,
    "remove": lambda context: context.record(work.Removed((context.file,))),
    "bring back": _bring_back,
    "move": _move,
    "vouch": lambda context: filing.vouch(context.tab.store, context.own.saved),
    "rename": _rename,
    "date": _date,
}

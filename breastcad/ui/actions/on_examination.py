"""What the reader does in the viewer and the panel, applied to the examination that it names."""

import time
from collections.abc import Callable

from breastcad import birads
from breastcad.calibration.decisions import BALANCED, SENSITIVE, SPECIFIC
from breastcad.cases import backlog, changes, priors
from breastcad.cases.store import lists
from breastcad.cases.store.lists import Purpose
from breastcad.errors import RefusedError
from breastcad.export.report import SECTIONS
from breastcad.export.signing import ADDENDUM, issued, signature_for, version_of
from breastcad.imaging import limits
from breastcad.imaging.kinds import Kind
from breastcad.imaging.scan import Side, View
from breastcad.reading.examination import edits, work
from breastcad.reading.result.record import READ
from breastcad.ui.actions import on_findings
from breastcad.ui.actions.context import Action, Doing
from breastcad.ui.state.open_list import OpenList

CHOICES = {"kind": tuple(Kind), "side": tuple(Side), "view": tuple(View)}
LONGEST_TEXT = 1200  # characters, in one section of a report


def apply(tab: OpenList, action: Action) -> None:
    verb = action["verb"]
    if verb == "frame":
        tab.screen.start_afresh()
    own = tab.holding(action["case"])
    if own is None and verb == "scale":
        own = next((each for each in tab.priors if each.file_at(action["case"])), None)
    if own is None:
        raise RefusedError(tab.absence or changes.GONE)
    doing = Doing(tab, own, action)
    if tab.purpose is Purpose.STUDY:
        _apply_in_study(doing)
    elif verb not in on_findings.VERBS:
        _VERBS[verb](doing)
    elif not doing.case.hidden:
        on_findings.VERBS[verb](doing)
    elif verb == "point" and doing.case in tab.hung:  # a click on the other breast turns to it
        doing.show(doing.file)


def _apply_in_study(doing: Doing) -> None:
    """Only the question on the screen can be answered, and nothing can be edited."""
    tab, case, verb = doing.tab, doing.case, doing.action["verb"]
    if case is not tab.current:
        return
    if verb == "select" and not case.hidden:
        tab.screen.selected = doing.lesion().key
    elif verb == "opinion":
        suspicion = str(doing.action.get("suspicion", "")).strip()
        if doing.value not in birads.DECISIVE:
            raise RefusedError("Choose a category first.")
        if not (suspicion.isdecimal() and int(suspicion) <= 100):
            raise RefusedError("Give your suspicion of cancer as a whole number from 0 to 100.")
        question, since = tab.screen.asked
        timed = question == (case.id, case.hidden)
        _opinion(doing, int(suspicion), round(time.monotonic() - since, 1) if timed else None)


def _opinion(doing: Doing, suspicion: int | None = None, seconds: float | None = None) -> None:
    tab, breast = doing.tab, doing.case.breast
    if not doing.value:
        raise RefusedError("Choose a category first.")
    if breast is None or tab.stored is None:
        return
    for case in (case for case in doing.own.cases if case.breast is breast):
        if case.loaded and case.loaded.problem:
            raise RefusedError(f"No opinion was recorded. {case.loaded.problem}")
    # The page says which images it showed, as others may have joined the breast since.
    shown = [doing.own.file_at(each) or "" for each in doing.action["images"].split()]
    answer = changes.Answer(doing.action["name"], doing.value, tab.reader.name, suspicion, seconds)
    # Whoever answers in a list may well be its maker, at another browser.
    viewers = {*tab.reader.owners, tab.stored.owner}
    changes.record_opinion(tab.store, doing.own.saved, shown, answer, viewers)


def _undo(doing: Doing) -> None:
    """It turns to the image that has changed, so that nothing is undone out of sight."""
    tab, redo = doing.tab, doing.action["verb"] == "redo"
    if step := changes.undo(tab.store, doing.own.saved, tab.reader.name, redo):
        named = work.files_in(step.entries) & doing.own.saved.members.keys()
        case = doing.own.case_with(doing.file)
        if named and named.isdisjoint(case.evidence.files if case else ()):
            doing.show(min(named))


def _scale(doing: Doing) -> None:
    scan = doing.pictured()[1].scan
    doing.record(edits.scale(scan, doing.number("pixels"), doing.number("value")))


def _frame(doing: Doing) -> None:
    """It is read at once, so that a frame that can't be read changes nothing."""
    tab, file, key = doing.tab, doing.file, doing.own.saved.id
    if not (frame := doing.number("value")).is_integer() or frame < 1:
        raise RefusedError(f"There is no frame {frame:g}.")
    doing.record(work.Corrected((file,), "frame", str(int(frame))))
    backlog.read(tab.store, tab.service.settings, key, tab.service.pictures)
    own = tab.afresh().holding(doing.action["case"])
    if own and (case := own.case_with(file)) and case.worked.status != READ:
        changes.undo(tab.store, own.saved, tab.reader.name)
        raise RefusedError(case.worked.message)


def _correct(doing: Doing) -> None:
    name, value = doing.action["name"], doing.value
    if name not in CHOICES or (value and value not in CHOICES[name]):
        raise RefusedError(f"'{value}' is not a {name}.")
    doing.record(work.Corrected((doing.file,), name, value))


def _side_of_all(doing: Doing) -> None:
    if doing.case.breast and doing.value in CHOICES["side"]:
        doing.record(work.Corrected(doing.case.breast.files, "side", doing.value))


def _remove(doing: Doing) -> None:
    doing.record(work.Removed((doing.file,)))


def _bring_back(doing: Doing) -> None:
    doing.record(work.Added((doing.file,)))
    doing.show(doing.file)


def _part(doing: Doing) -> None:
    changes.part(doing.tab.store, doing.own.saved, doing.tab.reader.name, [doing.file])


def _merge(doing: Doing) -> None:
    others = [doing.tab.holding(each) for each in doing.value.split()[: limits.FILES_PER_CASE]]
    visits = {each.saved.id: each.saved for each in (doing.own, *others) if each}
    if None in others:
        raise RefusedError(changes.GONE)
    if len(visits) > 1:
        changes.join(doing.tab.store, doing.tab.reader.name, *visits.values())


def _name_patient(doing: Doing) -> None:
    patient = " ".join(doing.value.split())[: lists.LONGEST_NAME]
    if patient != doing.own.saved.fact("patient"):
        changes.name_patient(doing.tab.store, doing.own.saved, doing.tab.reader.name, patient)


def _write(doing: Doing) -> None:
    if (section := doing.action["name"]) not in (*SECTIONS, ADDENDUM):
        raise RefusedError(f"The report has no section '{section}'.")
    text = doing.value.strip()[:LONGEST_TEXT].encode(errors="replace").decode()
    doing.record(work.Written(doing.own.saved.id, section, text))


def _sign(doing: Doing) -> None:
    own, tab = doing.own.saved, doing.tab
    if tab.busy:
        raise RefusedError("Some images are still being read. Look at them, and then sign.")
    with tab.store.reading() as database:
        call = priors.with_latest_priors(database, own.call)
    if doing.value != version_of(call, own.fact("date")):
        raise RefusedError("The report has just changed. Read it again, and then sign.")
    if not issued(call, own.fact("date")).is_signed:
        doing.record(signature_for(call, own.fact("date"), tab.reader.name))


def _choose_point(doing: Doing) -> None:
    if doing.tab.stored and doing.value in (SENSITIVE, BALANCED, SPECIFIC):
        lists.change(doing.tab.store, doing.tab.stored, operating_point=doing.value)


def _hang_prior(doing: Doing) -> None:
    doing.tab.screen.prior = doing.value


def _name_in_pdf(doing: Doing) -> None:
    doing.tab.screen.named_in_pdf = doing.own.saved.id * bool(doing.value)


_VERBS: dict[str, Callable[[Doing], None]] = {
    "open": lambda doing: doing.show(doing.file),
    "opinion": _opinion,
    "undo": _undo,
    "redo": _undo,
    "scale": _scale,
    "unscale": lambda doing: doing.record(work.Scaled((doing.file,), None)),
    "frame": _frame,
    "correct": _correct,
    "side": _side_of_all,
    "remove": _remove,
    "bring back": _bring_back,
    "part": _part,
    "merge": _merge,
    "patient": _name_patient,
    "read again": lambda doing: changes.read_again(doing.tab.store, doing.own.saved),
    "write": _write,
    "sign": _sign,
    "operating point": _choose_point,
    "prior": _hang_prior,
    "name in pdf": _name_in_pdf,
}

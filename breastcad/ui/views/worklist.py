"""A worklist: which one is open, and a page of its table, with a row for each examination."""

from breastcad.export import text
from breastcad.export.findings import readers_edits
from breastcad.export.prose import counted
from breastcad.reading.examination.breast import Breast
from breastcad.reading.result.headline import percent, rounded
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.record import READ
from breastcad.templating import render
from breastcad.ui.state.open_case import OpenExamination
from breastcad.ui.state.open_list import PAGE, OpenList
from breastcad.ui.state.reader import maker
from breastcad.ui.views import teaching

Line = tuple[str, str, str, str, str]  # side, modality, score, the model's word and the reader's
_HOW_TO_START = (
    "Drop many patients' files, zips or folders here. They are sorted by patient, read, and ranked "
    "by suspicion, and the list is saved."
)


def chooser_html(tab: OpenList, keyed: bool = False) -> str:
    """Which list is open, and its name. `keyed` is whether the store has a key."""
    names = {each.id: each.name for each in tab.readers_lists}
    for each in (each for each in tab.readers_lists if each.owner not in tab.reader.owners):
        names[each.id] += f" (by {maker(each.owner)})"
    is_guest = keyed and tab.reader.arrived and not tab.reader.has_key
    return str(render("app/lists.html", names=names, chosen=tab.stored, is_guest=is_guest))


def table_html(tab: OpenList) -> str:
    rows = [(own, lines_of(own), own is tab.examination) for own in tab.rows]
    first = tab.page * PAGE
    pages = {"page": tab.page, "size": tab.size, "search": tab.screen.search}
    pages |= {"first": min(first + 1, tab.size), "last": first + len(rows)}
    is_overview = tab.examination is None
    return str(
        render(
            "app/worklist.html",
            id=tab.stored.id if tab.stored else "",
            progress=progress(tab),
            rows=rows,
            pages=(tab.totals.examinations > PAGE or tab.screen.search) and pages,
            is_overview=is_overview,
            score=is_overview and teaching.score_of(tab),
        )
    )


def progress(tab: OpenList) -> list[str]:
    if tab.stored is None:
        return [tab.absence, _HOW_TO_START]
    totals = tab.totals
    count = f"{counted(totals.examinations, 'examination')} read."
    if totals.waiting:
        count = f"Reading: {totals.waiting} of {counted(totals.examinations, 'examination')} to go."
    if totals.refused:
        count += f" {counted(totals.refused, 'file')} refused."
    if totals.damaged:
        count += f" {counted(totals.damaged, 'result')} damaged."
    failure = totals.failure and f"Some could not be read yet. {totals.failure}"
    return [count, failure, *tab.stored.notes.splitlines()]


def lines_of(own: OpenExamination) -> list[Line]:
    """One for each side and modality."""
    lines = [_line(own, b, x) for b in own.saved.call.breasts for x in b.summaries]
    for case in (case for case in own.cases if case.worked.status != READ):
        given = [x.category for x in own.saved.opinions if case.evidence.files[0] in x.files]
        state = "✕ damaged" if case.is_damaged else "✕ refused"
        lines.append(("", "", "", state, "".join(given[-1:])))
    waiting = "waiting" if own.saved.files else "no image"
    return list(dict.fromkeys(lines)) or [("", "", "", waiting, _state(own))]


def _state(own: OpenExamination) -> str:
    if own.saved.is_locked:
        return "signed"
    return "to sign again" if own.saved.versions else ""


def score_in_brief(reading: Reading) -> str:
    """A percentage only for a lesion, as it would reassure anywhere else."""
    call = reading.call
    if given := reading.classification:
        return given.predicted
    if call.verdict and call.classes:
        return (
            "confirmed"
            if call.classes["tumorous"] == 1
            else f"mass {rounded(call.classes['tumorous'])}"
        )
    if call.verdict:
        return "faint" if call.band is None else percent(call.verdict.malignant)
    if call.non_enhancing:
        return "non-enhancing"
    return "no mark" if call.unmarked else "none"


def _line(own: OpenExamination, breast: Breast, summary: Reading) -> Line:
    where = (breast.side or "", text.capital(text.modality_of(summary)))
    cases = [case for case in own.cases if case.breast is breast]
    if any(case.is_damaged for case in cases):
        return (*where, "", "✕ damaged", breast.category or "")
    if cases[0].hidden:
        return (*where, "hidden", "hidden", "to read")
    model = summary.category or ""
    if summary.call.look_here or summary.call.unread_frame_score:
        model = "look here"
    elif summary.defer:
        model = "uncertain"
    if summary.suspicious:
        model = f"⚑ {model}".strip()
    edited = "edited" if any(map(readers_edits, breast.readings)) else ""
    given = "again" if breast.category and breast.unanswered else breast.category
    reader = ", ".join(filter(None, (given, _state(own) or edited)))
    return (*where, score_in_brief(summary), model or "–", reader)

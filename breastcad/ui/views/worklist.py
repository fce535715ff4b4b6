"""A worklist: which one is open, and a page of its table, with a row for each examination."""

from breastcad.cases.store import lists
from breastcad.export.findings import readers_edits
from breastcad.export.signing import issued
from breastcad.reading.examination.examination import Breast
from breastcad.reading.result.headline import percent, rounded, tumorous
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.record import READ
from breastcad.templating import render
from breastcad.ui.state.open_case import OpenExamination
from breastcad.ui.state.open_list import PAGE, OpenList
from breastcad.ui.state.reader import maker

Line = tuple[str, str, str, str, str]  # side, modality, score, the model's word and the reader's


def chooser_html(tab: OpenList, keyed: bool = False) -> str:
    """Which list is open, and its name. `keyed` is whether the store has a key."""
    names = {
        each.id: each.name + f" (by {maker(each.owner)})" * (each.owner not in tab.reader.owners)
        for each in tab.readers_lists
    }
    is_guest = keyed and tab.reader.arrived and not tab.reader.has_key
    facts = {"chosen": tab.stored, "longest": lists.LONGEST_NAME, "is_guest": is_guest}
    return str(render("app/lists.html", names=names, **facts))


def table_html(tab: OpenList) -> str:
    rows = [(own, lines_of(own, _signing(tab, own)), own is tab.examination) for own in tab.rows]
    first = tab.page * PAGE
    pages = {"page": tab.page, "size": tab.size, "search": tab.screen.search}
    pages |= {"first": min(first + 1, tab.size), "last": first + len(rows)}
    facts = {"id": tab.stored.id if tab.stored else "", "progress": progress(tab), "rows": rows}
    is_long = tab.totals.examinations > PAGE or tab.screen.search
    return str(render("app/worklist.html", pages=is_long and pages, **facts))


def progress(tab: OpenList) -> list[str]:
    if tab.stored is None:
        return [tab.absence]
    totals = tab.totals
    count = f"{totals.read} read, {totals.refused} refused"
    count += f", {totals.damaged} damaged" * bool(totals.damaged)
    count += f"; still reading, with {totals.waiting} to go" * bool(totals.waiting)
    failure = totals.failure and f"Some could not be read yet. {totals.failure}"
    return [f"{count}.", failure, *tab.stored.notes.splitlines()]


def _signing(tab: OpenList, own: OpenExamination) -> str:
    if not own.saved.work.signatures(own.saved.id):
        return ""
    whole = issued(tab.call_of(own), own.saved.fact("date"))
    return "signed" if whole.is_signed else "to sign again"


def lines_of(own: OpenExamination, signing: str = "") -> list[Line]:
    """One for each side and modality."""
    lines = [_line(own, b, x, signing) for b in own.saved.call.breasts for x in b.summaries]
    for case in (case for case in own.cases if case.worked.status != READ):
        given = [x.category for x in own.saved.opinions if case.evidence.files[0] in x.files]
        state = "✕ damaged" if case.is_damaged else "✕ refused"
        lines.append(("", "", "", state, "".join(given[-1:])))
    lines = list(dict.fromkeys(lines))
    return lines or [("", "", "", "waiting" if own.saved.files else "no image", "")]


def score_in_brief(reading: Reading) -> str:
    """A percentage only for a lesion, as it would reassure anywhere else."""
    call = reading.call
    if given := reading.classification:
        return f"{rounded(given.probabilities[given.predicted])} {given.predicted}"
    if call.verdict and call.classes:
        return "confirmed" if call.classes["tumorous"] == 1 else tumorous(call.classes["tumorous"])
    if call.verdict:
        return "possible" if call.band is None else percent(call.verdict.malignant)
    if call.non_enhancing:
        return "non-enhancing"
    return "no mark" if call.unmarked else "none"


def _line(own: OpenExamination, breast: Breast, summary: Reading, signing: str) -> Line:
    where = (breast.side or "", summary.modality.traits.heading if summary.modality else "")
    cases = [case for case in own.cases if case.breast is breast]
    if any(case.is_damaged for case in cases):
        return (*where, "", "✕ damaged", breast.category or "")
    if cases[0].hidden:
        return (*where, "hidden", "hidden", "to read")
    model = (
        summary.category,
        "⚑" * bool(summary.suspicious),
        "look here"
        if summary.call.look_here or summary.call.unread_frame_score
        else "deferred" * summary.defer,
    )
    reader = (
        "again" if breast.category and breast.unanswered else breast.category,
        signing or "edited" * any(map(readers_edits, breast.readings)),
    )
    said = " ".join(filter(None, model)) or "–", ", ".join(filter(None, reader))
    return (*where, score_in_brief(summary), *said)

"""The open breast: its verdict, its findings, the reader's opinion, and then the folded parts."""

from typing import Any

from breastcad import birads
from breastcad.calibration.decisions import BALANCED, point_label
from breastcad.cases.store.lists import Purpose
from breastcad.export import text
from breastcad.notes import sentences
from breastcad.reading.examination.examination import Breast
from breastcad.reading.examination.opinions import FINAL, FIRST
from breastcad.reading.examination.work import Ruled, Step
from breastcad.reading.result.headline import percent
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.record import READ
from breastcad.reading.sorting.visits import are_named_apart, is_another_day
from breastcad.templating import render
from breastcad.ui.state.open_case import OpenCase, OpenExamination
from breastcad.ui.state.open_list import OpenList
from breastcad.ui.views.detail import detail_html, ensemble_html
from breastcad.ui.views.finding_list import finding_list
from breastcad.ui.views.forms import report_html, sorting_html
from breastcad.ui.views.verdict import verdict_html

_ANSWER_FIRST = "Record your BI-RADS category to see the model's reading."
_PARTS = (
    "message", "verdicts", "warnings", "outdated", "truth", "findings", "opinions", "form",
    "report", "ensemble", "detail", "settings",
)  # fmt: skip


def message_html(message: str) -> str:
    return str(render("app/message.html", message=message))


def panel_html(tab: OpenList) -> str:
    own, case = tab.examination, tab.current
    if own is None or tab.busy:
        return message_html("Reading…" if tab.busy else tab.screen.notice or tab.absence)
    parts: dict[str, Any] = dict.fromkeys(_PARTS, "") | {
        "id": case.id if case else own.entrance,
        "steps": tab.purpose is Purpose.WORKLIST and _steps(tab),
        "title": own.title,
        "identity": own.identity.removeprefix(own.title).removeprefix(" · "),
        "undo": _step_in_words("Undo", own.saved.work.to_undo),
        "redo": _step_in_words("Redo", own.saved.work.to_redo),
        "notices": _notices(tab, own),
        "sorting": sorting_html(tab, own),
    }
    if case is None:
        parts["message"] = tab.totals.failure or "This examination has no image left."
    elif case.breast is None:
        parts["message"] = case.worked.summary
    elif any(each.needs_pictures for each in tab.hung):
        parts["message"] = "Opening…"
    else:
        parts |= _of_breast(tab, case, case.breast)
    return str(render("app/panel.html", **parts))


def study_html(tab: OpenList) -> str:
    """One question at a time, first unaided and then with the model's reading."""
    every, case = [case for each in tab.examinations() for case in each.cases], tab.current
    names = ", ".join(x.worked.case.partition(",")[0] for x in every if x.id in tab.screen.skipped)
    skipped = f"Skipped, as the stored copy is damaged: {names}. Tell the study's organiser."
    empty = ("id", "title", "heading", "verdict", "warnings", "findings", "unaided", "stage")
    parts: dict[str, Any] = dict.fromkeys((*empty, "message"), "") | {"skipped": names and skipped}
    if case is None or case.breast is None:
        rest = "the other cases" if names else f"all {len(every)} cases"
        return str(
            render("app/study.html", **parts | {"message": f"You have finished {rest}. Thank you."})
        )
    reading = case.reading
    parts |= {"id": case.id, "title": f"{reading.case} of {len(every)}"}
    parts |= {"heading": text.heading(reading), "categories": birads.DECISIVE}
    parts["images"] = _images(case, case.breast)
    if not reading.pictures:
        parts["message"] = case.loaded.problem if case.loaded else "Opening…"
    elif case.hidden:
        parts["message"] = "Give your own opinion. It can't be changed."
        parts |= {"warnings": _image_warnings(case.breast), "stage": FIRST}
    else:
        first = case.breast.opinions[0]
        parts["unaided"] = (
            f"Unaided, you said BI-RADS {first.category}, and {first.suspicion} of 100."
        )
        parts |= {"verdict": verdict_html(reading, can_point=False), "warnings": reading.warnings}
        parts |= {"findings": finding_list(tab, case, editable=False), "stage": FINAL}
    return str(render("app/study.html", **parts))


def _of_breast(tab: OpenList, case: OpenCase, breast: Breast) -> dict[str, Any]:
    opinions = _opinions(breast, case.hidden)
    if case.loaded and case.loaded.problem:
        return {"message": case.loaded.problem, "opinions": opinions}
    stage = FIRST if breast.unanswered else FINAL
    form = {"stage": stage, "categories": birads.CATEGORIES, "images": _images(case, breast)}
    if case.hidden:
        message = f"{breast.title}. {_ANSWER_FIRST}"
        return {
            "message": message,
            "warnings": _image_warnings(breast),
            "opinions": opinions,
            "form": form,
        }
    outdated = bool(case.loaded and case.loaded.of_another_model)
    # A paper's model judges each image alone, so only the open one's verdict is shown.
    shown = [x for x in breast.summaries if not x.classification or x.images == case.worked.images]
    warnings = sentences(note for each in shown for note in each.call.notes)
    warnings += [
        f"This result is from {case.worked.model}, which is no longer the model in use, so it has "
        "no maps, and no new outline is judged."
    ] * outdated
    return {
        "verdicts": [(_heading(case, each), verdict_html(each, not outdated)) for each in shown],
        "warnings": warnings,
        "outdated": outdated,
        "truth": _truth(tab, case),
        "findings": finding_list(tab, case),
        "opinions": opinions,
        "form": form,
        "report": report_html(tab, case.examination, breast),
        "ensemble": ensemble_html(case),
        "detail": detail_html(case, tab.service.settings.data),
        "settings": _settings(case.worked),
    }


def _heading(case: OpenCase, summary: Reading) -> str:
    """Empty where the examination has nothing else that it could be of."""
    breast = case.breast
    assert breast is not None
    if not summary.modality or (len(breast.readings) == 1 and not breast.side):
        return ""
    words = [breast.title, summary.modality.traits.heading]
    if not summary.images[0].view and len(summary.images) > 1:
        words.append(f"{len(summary.images)} images")
    elif summary.classification and not summary.images[0].view:
        words.append(case.examination.labels[summary.images[0].file])
    return ", ".join(words)


def _images(case: OpenCase, breast: Breast) -> str:
    return " ".join(map(case.examination.id_of, breast.files))


def _image_warnings(breast: Breast) -> list[str]:
    """Those that a reader needs before their first opinion."""
    notes = (note for each in breast.readings for note in each.notes)
    return sentences(note for note in notes if not note.gives_the_reading_away)


def _opinions(breast: Breast, hidden: bool) -> list[str]:
    answered = [each for each in breast.summaries if each.opinion]
    worst = max(answered, key=lambda each: each.suspicion, default=None)
    lines = text.opinions(worst) if worst and not hidden else []
    if breast.category and breast.unanswered:
        lines.append(f"You gave BI-RADS {breast.category} before images were added. Record again.")
    if given := ", ".join(f"{each.stage} {each.category}" for each in breast.earlier):
        lines.append(f"Before these images were joined or parted, your opinions were: {given}.")
    return lines


def _notices(tab: OpenList, own: OpenExamination) -> list[str]:
    """They stand whichever of the examination's images is open."""
    saved, is_list = own.saved, tab.purpose is Purpose.WORKLIST
    every = tab.in_sight
    lines = [tab.screen.notice, (tab.current and not is_list and tab.totals.failure) or ""]
    refused = [case for each in every for case in each.cases if case.worked.status != READ]
    total = sum(len(each.saved.files) for each in every)
    if (left := sum(len(case.evidence.files) for case in refused)) and total > left:
        count = f"{left} of {total} files {'was' if left == 1 else 'were'} not read."
        causes = [case.worked.message for case in refused if case is not tab.current]
        lines.append(" ".join([count, *causes[:3]]))
    reasons = (each.saved.why_apart for each in (own, *every))
    # In a list, another day's visit is no surprise: it has its own row, and is listed as a prior.
    if why := next((x for x in reasons if x and not (is_list and is_another_day(x))), ""):
        lines.append(f"Some images were kept apart, as another examination: {why}.")
    elif len(every) > 1:
        lines.append(f"These files are of {len(every)} examinations.")
    if conflict := saved.call.conflict:
        lines.append(
            f"These images were joined by hand, although {conflict}. Check whose they are."
        )
    elif not is_list and are_named_apart(saved.whose):
        lines.append("These files are read as one patient's, but their names differ. Check that.")
    lines += ["Some of your work here is damaged, and is left out."] * saved.work_is_damaged
    if tab.current and not tab.current.hidden:
        frames = [
            str(n) for file, n in saved.call.other_frames if file in tab.current.evidence.files
        ]
        lines += [f"Your work on frame {', '.join(frames)} comes back with that frame."] * bool(
            frames
        )
    return [*lines, *(tab.stored.notes.splitlines() if tab.stored and not is_list else ())]


def _step_in_words(verb: str, step: Step | None) -> str:
    if step is None:
        return ""
    entry = step.entries[0]
    keys = "Ctrl+Z" if verb == "Undo" else "Ctrl+Shift+Z"
    return f"{verb}: {entry.ruling if isinstance(entry, Ruled) else entry.verb} ({keys})"


def _truth(tab: OpenList, case: OpenCase) -> str:
    if not (example := tab.example_of(case)) or not example.truth:
        return ""
    marked = any(x.seen and not x.finding.pointed for x in case.worked.call.findings)
    missed = not (marked or case.worked.classification or example.truth.startswith("Normal"))
    return example.truth + " The model marked nothing, and so missed it." * missed


def _steps(tab: OpenList) -> dict[str, object]:
    ends = {"previous": tab.neighbour(-1), "next": tab.neighbour(1)}
    return {**ends, "unanswered": tab.totals.unanswered, "size": tab.totals.examinations}


def _settings(reading: Reading) -> dict[str, object]:
    if not reading.thresholds:
        return {}
    points = {point: point_label(point) for point in reading.thresholds}
    if (site := reading.site.get("malignant")) and site.threshold is not None:
        points[BALANCED] = points.pop(site.point)
    # A worklist's point may be one that this case's model lacks, as a warning then says.
    points.setdefault(reading.chosen_point, f"{point_label(reading.operating_point)} (stand-in)")
    limit = percent(reading.thresholds[reading.operating_point])
    return {"points": points, "chosen": reading.chosen_point, "limit": limit}

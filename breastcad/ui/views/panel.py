"""The open breast: the verdict, why, the lesions, and the reader's category."""

from typing import Any

from breastcad import birads
from breastcad.cases.store.lists import Purpose
from breastcad.export import prose, text
from breastcad.export.signing import signature
from breastcad.reading.examination.breast import Breast
from breastcad.reading.examination.work import Ruled, Step
from breastcad.reading.result.reading import Reading
from breastcad.templating import render
from breastcad.ui.state.open_case import OpenCase, OpenExamination
from breastcad.ui.state.open_list import OpenList
from breastcad.ui.views import cautions, teaching
from breastcad.ui.views.comparison import comparison_html
from breastcad.ui.views.editor import editor_html
from breastcad.ui.views.finding_list import finding_list, why
from breastcad.ui.views.tools import tools_html
from breastcad.ui.views.verdict import in_brief, verdict_html
from breastcad.ui.views.waiting import progress_in_words

_ANSWER_FIRST = "Record your BI-RADS category to see the model's reading."
_PARTS = (
    "message", "heading", "sideless", "verdict", "others", "next_step", "why", "can_point", "probe",
    "outdated", "compare", "truth", "findings", "opinions", "form",
)  # fmt: skip


def message_html(message: str) -> str:
    return str(render("app/message.html", message=message))


def panel_html(tab: OpenList) -> str:
    own, case = tab.examination, tab.current
    if tab.busy:
        return message_html(progress_in_words(tab.underway))
    if own is None:
        return message_html(tab.screen.notice or tab.absence)
    if case and tab.is_comparing:
        return comparison_html(case)
    parts = _of_examination(tab, own)
    if tab.is_reporting:
        return editor_html(tab, own, parts)
    parts |= dict.fromkeys(_PARTS, "") | {"tools": tools_html(tab, own)}
    if case is None:
        parts["message"] = tab.totals.failure or "This examination has no image left."
    elif case.breast is None:
        parts["message"] = case.worked.summary
    elif any(each.needs_pictures for each in tab.hung):
        parts["message"] = "Opening…"
    elif case.loaded and case.loaded.problem:
        parts |= {"message": case.loaded.problem, "opinions": _opinions(case.breast, hidden=True)}
    else:
        parts["warnings"] += cautions.of_breast(case, case.breast)
        parts |= _of_breast(tab, case, case.breast)
    return str(render("app/panel.html", **parts))


def _of_examination(tab: OpenList, own: OpenExamination) -> dict[str, Any]:
    """What heads both the panel and the report's editor."""
    saved, screen, author = own.saved, tab.screen, tab.reader.author
    steps: list[Step | None] = [None, None]
    if not saved.is_locked:
        steps = [
            saved.work.to_undo(author, saved.members),
            saved.work.to_redo(author, saved.members),
        ]
    unsaved = [
        f"Your text under {section} was not saved: {words}"
        for (key, section), words in screen.unsaved.items()
        if key == saved.id
    ]
    return {
        "id": tab.current.id if tab.current else own.entrance,
        "examination": saved.id,
        "steps": _steps(tab),
        "title": own.title,
        "identity": own.identity.removeprefix(own.title).removeprefix(" · "),
        "undo": _step_in_words("Undo", steps[0]),
        "redo": _step_in_words("Redo", steps[1]),
        "replies": [screen.notice, screen.reply, *unsaved],
        "question": screen.question,
        "earlier": bool(screen.earlier),
        "doubted": saved.call.facts.doubted and not saved.is_locked,
        "signed": signature(saved.versions[-1]) if saved.is_locked else "",
        "can_report": not own.hidden and bool(saved.call.breasts or saved.has_words),
        "warnings": cautions.of_examination(tab, own),
    }


def _of_breast(tab: OpenList, case: OpenCase, breast: Breast) -> dict[str, Any]:
    is_open = not case.examination.saved.is_locked
    parts = {
        "heading": breast.title if breast.side else "",
        "sideless": is_open and not breast.side and _sideless(case, breast),
        "opinions": _opinions(breast, case.hidden),
        "form": is_open and _form(case, breast),
    }
    if case.hidden:
        return parts | {"message": _ANSWER_FIRST}
    lead, *others = _summaries(case, breast)
    outdated = bool(case.loaded and case.loaded.of_another_model)
    probe = tab.screen.probe
    return parts | {
        "heading": _heading(case, breast, lead),
        "verdict": verdict_html(lead),
        "others": [f"{text.capital(text.modality_of(x))}: {in_brief(x)}" for x in others],
        "next_step": _next_step(case.examination, breast),
        "why": why(case),
        "can_point": lead.call.unmarked and not (outdated or probe),
        "probe": probe
        and probe.file in breast.files
        and (probe, case.examination.id_of(probe.file)),
        "outdated": outdated and is_open,
        "compare": not lead.classification and case.worked.modality,
        "truth": teaching.truth_of(tab, case),
        "findings": finding_list(tab, case, is_open),
    }


def _summaries(case: OpenCase, breast: Breast) -> list[Reading]:
    """The worst first. A paper's model judges each image alone, so only the open one's is shown."""
    shown = [x for x in breast.summaries if not x.classification or x.images == case.worked.images]
    return sorted(shown, key=lambda x: (x.call.band is not None, x.suspicion), reverse=True)


def _heading(case: OpenCase, breast: Breast, summary: Reading) -> str:
    side = breast.title if breast.side else ""
    is_corrected = any("side" in reading.reader_fields for reading in breast.readings)
    if side and not is_corrected and all(image.side_is_lettered for image in summary.images):
        side += " (read from the image)"
    words = [side, text.modality_of(summary)]
    if not summary.images[0].view and len(summary.images) > 1:
        words.append(f"{len(summary.images)} images")
    elif summary.classification and not summary.images[0].view:
        words.append(case.examination.labels[summary.images[0].file])
    return text.capital(", ".join(filter(None, words)))


def _next_step(own: OpenExamination, breast: Breast) -> tuple[str, str]:
    """The recommendation, less the other breasts' lines: its first sentence, and the rest."""
    call = own.saved.call
    others = tuple(f"{each.title}: " for each in call.breasts if each is not breast)
    lines = (line for line in call.recommendation if not line.startswith(others))
    whole = " ".join(line.removeprefix(f"{breast.title}: ") for line in lines)
    first, stop, rest = whole.partition(". ")
    return first + stop, rest


def _sideless(case: OpenCase, breast: Breast) -> tuple[str, str]:
    count = len(breast.files)
    words = "Which breast is this?" if count == 1 else f"Which breast are these {count} images?"
    return words, _ids(case, breast)


def _form(case: OpenCase, breast: Breast) -> dict[str, Any]:
    """Where the model has no lesion in any breast, one answer may serve for them all."""
    own = case.examination
    breasts = own.saved.call.breasts
    is_quiet = not own.hidden and not any(x.is_lesion or x.flagged for x in own.saved.call.lesions)
    for_all = is_quiet and len(breasts) == 2 and all(x.unanswered and x.side for x in breasts)
    return {
        "label": "Record" if breast.unanswered else "Record again",
        "categories": birads.CATEGORIES,
        "images": _ids(case, breast),
        "both": ",".join(_ids(case, each) for each in breasts) if for_all else "",
    }


def _ids(case: OpenCase, breast: Breast) -> str:
    return " ".join(map(case.examination.id_of, breast.files))


def _opinions(breast: Breast, hidden: bool) -> list[str]:
    lines = []
    if breast.category and not breast.unanswered:
        lines.append(f"You gave BI-RADS {breast.category}.")
        lines += [] if hidden else _beside_the_model(breast)
    if breast.category and breast.unanswered:
        lines.append(f"You gave BI-RADS {breast.category} before images were added. Record again.")
    if breast.unanswered and (given := [each.category for each in breast.earlier]):
        lines.append(
            f"Before these images were sorted again, you gave BI-RADS {prose.listed(given)}."
        )
    return lines


def _beside_the_model(breast: Breast) -> list[str]:
    reading = max(breast.summaries, key=lambda each: each.suspicion)
    if (opinion := reading.opinion) is None:
        return []
    comparison = text.comparison(reading)
    if opinion.final and opinion.final != opinion.first:
        return [f"Your first opinion was {opinion.first}."]
    return [text.sentence(comparison), text.combined(reading)]


def _step_in_words(verb: str, step: Step | None) -> str:
    if step is None:
        return ""
    entry = step.entries[0]
    keys = "Ctrl+Z" if verb == "Undo" else "Ctrl+Shift+Z"
    return f"{verb}: {entry.ruling if isinstance(entry, Ruled) else entry.verb} ({keys})"


def _steps(tab: OpenList) -> dict[str, object]:
    ends: dict[str, object] = {"previous": tab.neighbour(-1), "next": tab.neighbour(1), "list": ""}
    if tab.purpose is Purpose.WORKLIST:
        totals = tab.totals
        ends["list"] = f"{totals.unanswered} left to answer"
        if not totals.unanswered and teaching.has_truths(tab):
            ends["list"] = "See your score"
    return ends

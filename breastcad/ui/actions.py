"""What the reader does in the viewer and the panel, applied to the case that it was done on.

Each action names its case and its finding, and says what the outcome is to be rather than what to
toggle. So one that comes late, or twice, can't land anywhere else.
"""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from breastcad.calibration.decisions import BALANCED, SENSITIVE, SPECIFIC
from breastcad.cases import awaited, lists, opinions, readings, study
from breastcad.cases.lists import Purpose
from breastcad.errors import RefusedError
from breastcad.reading import edits
from breastcad.reading.record import READ
from breastcad.reading.result import Reading
from breastcad.ui.open_case import OpenCase, finding_key
from breastcad.ui.open_list import OpenList

Action = Mapping[str, Any]  # as the scripts under static/ send it
_ON_AN_IMAGE = ("point", "redraw", "scale", "frame")


def apply(tab: OpenList, action: Action) -> None:
    if action["verb"] == "frame":
        tab.screen.start_afresh()
    if (case := tab.find(action["case"])) is None or tab.stored is None:
        raise RefusedError(tab.absence or "That case is no longer open, so nothing was changed.")
    verb = action["verb"]
    if tab.purpose is Purpose.STUDY:
        return _apply_in_study(tab, case, action)
    # A click on the other breast's image turns the panel to that breast.
    if verb == "open" or (verb in ("point", "select") and case in tab.hung_with(tab.current)):
        tab.open(tab.stored, case.id)
    if verb == "open" or case.reading.status != READ:
        return None
    if verb == "opinion":
        return _record(tab, case, opinions.Answer(action["name"], action["value"], tab.reader.name))
    if verb in _ON_AN_IMAGE and case.needs_pictures:
        tab.load([case])  # they leave memory after a long pause
        case = tab.afresh().find(case.id) or case
    if verb == "frame":
        frame, file = _number_in(action, "value"), _file(case, action)
        if not frame.is_integer():
            raise RefusedError(f"There is no frame {frame:g}.")
        return awaited.choose_frame(
            tab.service, tab.stored, case.id, case.reading, file, int(frame)
        )
    if case.hidden and verb != "scale":
        return None
    if verb == "operating point" and action["value"] in (SENSITIVE, BALANCED, SPECIFIC):
        return lists.save(tab.store, replace(tab.stored, operating_point=action["value"]))
    return _edit(tab, case, action)


def _apply_in_study(tab: OpenList, case: OpenCase, action: Action) -> None:
    """Only the question on the screen can be answered, and nothing can be edited."""
    if case is not tab.current:
        return
    if action["verb"] == "select" and not case.hidden:
        _edit(tab, case, action)
    elif action["verb"] == "opinion":
        suspicion = str(action.get("suspicion", "")).strip()
        if action["value"] not in study.CATEGORIES:
            raise RefusedError("Choose a category first.")
        if not (suspicion.isdecimal() and int(suspicion) <= 100):
            raise RefusedError("Give your suspicion of cancer as a whole number from 0 to 100.")
        question, since = tab.screen.asked
        timed = question == (case.id, case.hidden)
        seconds = round(time.monotonic() - since, 1) if timed else None
        given = (action["name"], action["value"], tab.reader.name, int(suspicion), seconds)
        _record(tab, case, opinions.Answer(*given))


def _record(tab: OpenList, case: OpenCase, answer: opinions.Answer) -> None:
    if not answer.category:
        raise RefusedError("Choose a category first.")
    if case.loaded and case.loaded.problem:
        raise RefusedError(f"No opinion was recorded. {case.loaded.problem}")
    assert tab.stored is not None
    # Whoever answers in a list may well be its maker, at another browser.
    viewers = {*tab.reader.owners, tab.stored.owner}
    opinions.record(tab.store, viewers, case.id, tab.contents([case]), answer)


def _edit(tab: OpenList, case: OpenCase, action: Action) -> None:
    edited, number = _edited(case, action)
    if edited is not case.reading:
        readings.save_edits(tab.store, case.id, edited)
    if number:
        tab.screen.selected[case.id] = finding_key(edited.call.findings[number - 1])


def _edited(case: OpenCase, action: Action) -> tuple[Reading, int | None]:
    """The new reading, and the number of the finding to select."""
    verb, reading = action["verb"], case.reading
    if verb == "field":
        return edits.set_field(reading, action["name"], action["value"]), None
    if verb == "scale":
        line = _number_in(action, "pixels"), _number_in(action, "value")
        return edits.set_scale(reading, _file(case, action), *line), None
    if verb == "point":
        from breastcad.reading.pointer import point_at

        x0, y0, x1, y1 = map(float, action["box"])
        return point_at(reading, _file(case, action), (x0, y0, x1, y1))
    number = _number(case, action["finding"])
    if verb == "term":  # typed text is sent as the reader leaves it, perhaps for another finding
        return edits.set_term(reading, number, action["name"], action["value"]), None
    if verb in ("reject", "restore"):
        reading = edits.reject(reading, number, verb == "reject")
    elif verb in ("confirm", "unconfirm"):
        reading = edits.confirm(reading, number, verb == "confirm")
    elif verb == "redraw":
        from breastcad.reading.pointer import redraw

        reading = redraw(reading, number, _file(case, action), action["outline"])
    elif verb == "split":
        reading = edits.split(reading, number)
    elif verb == "join":
        other = _number(case, action["value"])
        reading, number = edits.join(reading, number, other), min(number, other)
    return reading, number


def _number(case: OpenCase, key: str) -> int:
    if (listed := case.finding(key)) is None:
        raise RefusedError("That finding has just been split or joined, so nothing was changed.")
    return listed.number


def _number_in(action: Action, name: str) -> float:
    try:
        return float(str(action[name]).lower().removesuffix("mm").replace(",", "."))
    except ValueError:
        raise RefusedError(f"'{action[name]}' is not a number.") from None


def _file(case: OpenCase, action: Action) -> str:
    if not 0 <= action["picture"] < len(case.reading.pictures):
        raise RefusedError("That image is no longer open, so nothing was changed.")
    return str(case.reading.pictures[action["picture"]].scan.name)

"""What the reader does in the viewer and the panel, applied to the case that it was done on.

Each action names its case and its finding, and says what the outcome is to be rather than what to
toggle. So one that comes late, or twice, can't land anywhere else.
"""

from collections.abc import Mapping
from typing import Any

from breastcad.calibration.decisions import BALANCED, SENSITIVE, SPECIFIC
from breastcad.errors import RefusedError
from breastcad.reading import edits
from breastcad.reading.opinion import with_opinion
from breastcad.reading.record import READ
from breastcad.ui.open_cases import OpenCase, OpenCases

Action = Mapping[str, Any]  # as static/viewer.js and static/panel.js send it


def apply(tab: OpenCases, action: Action, second_reader: bool) -> None:
    if (case := tab.find(action["case"])) is None:
        raise RefusedError("That case is no longer open, so nothing was changed.")
    verb = action["verb"]
    if verb == "open":
        tab.current = case
    elif case.reading.status != READ:
        return
    elif verb == "opinion":
        _record_opinion(case, action["name"], action["value"])
    elif case.hidden(second_reader):
        return
    elif verb == "operating point" and action["value"] in (SENSITIVE, BALANCED, SPECIFIC):
        tab.choose_point(action["value"])
    elif verb == "field":
        case.reading = edits.set_field(case.reading, action["name"], action["value"])
    elif verb == "point":
        from breastcad.reading.pointer import point_at

        x0, y0, x1, y1 = map(float, action["box"])
        case.reading, number = point_at(case.reading, _file(case, action), (x0, y0, x1, y1))
        case.select(number)
    else:
        _edit_finding(case, action)


def _record_opinion(case: OpenCase, stage: str, category: str | None) -> None:
    """The first opinion is never changed: a second thought is recorded as the final one."""
    if not category:
        raise RefusedError("Choose a category first.")
    first = case.reading.first_opinion
    if stage == "first" and first is None:
        case.reading = with_opinion(case.reading, category)
    elif stage == "final" and first is not None:
        case.reading = with_opinion(case.reading, first, category)


def _edit_finding(case: OpenCase, action: Action) -> None:
    verb, reading, number = action["verb"], case.reading, _number(case, action["finding"])
    if verb in ("reject", "restore"):
        reading = edits.reject(reading, number, verb == "reject")
    elif verb == "term":
        reading = edits.set_term(reading, number, action["name"], action["value"])
    elif verb == "redraw":
        reading = edits.redraw(reading, number, _file(case, action), action["outline"])
    elif verb == "split":
        reading = edits.split(reading, number)
    elif verb == "join":
        other = _number(case, action["value"])
        reading, number = edits.join(reading, number, other), min(number, other)
    case.reading = reading
    if verb != "term":  # typed text is sent as the reader leaves it, perhaps for another finding
        case.select(number)


def _number(case: OpenCase, key: str) -> int:
    if (listed := case.finding(key)) is None:
        raise RefusedError("That finding has just been split or joined, so nothing was changed.")
    return listed.number


def _file(case: OpenCase, action: Action) -> str:
    if not 0 <= action["picture"] < len(case.reading.pictures):
        raise RefusedError("That image is no longer open, so nothing was changed.")
    return str(case.reading.pictures[action["picture"]].scan.name)

"""The thumbnails above the viewer: by side and modality, and then each prior by its date."""

import itertools
from typing import Any

from breastcad.export import text
from breastcad.reading.result.record import READ
from breastcad.templating import render
from breastcad.ui.state.loading import thumbnail_of
from breastcad.ui.state.open_case import OpenCase
from breastcad.ui.state.open_list import OpenList
from breastcad.ui.views.worklist import score_in_brief


def strip_html(tab: OpenList) -> str:
    """In a single-case tab it has every examination of the upload."""
    if tab.busy or not (every := tab.in_sight):
        return ""
    own = tab.examination
    groups: list[dict[str, Any]] = []
    assert own is not None
    earlier = {each.saved.id for each in tab.priors}
    for each in (each for each in every if each.saved.id not in earlier):
        whose = f"{each.title} {each.date}: " if len(every) > 1 else ""
        for heading, cases in itertools.groupby(each.cases, _heading):
            buttons = [_button(tab, case) for case in cases]
            groups.append({"heading": whose + heading, "prior": None, "cases": buttons})
    for each in tab.priors:
        if buttons := [_prior_button(tab, case) for case in each.cases if case.worked.images]:
            heading = f"Prior of {each.date}" if each.date else "Another visit"
            opener = each.entrance if each.saved.list_id == own.saved.list_id else ""
            groups.append({"heading": heading, "prior": {"opener": opener}, "cases": buttons})
    if sum(len(group["cases"]) for group in groups) < 2:
        return ""
    return str(render("app/strip.html", groups=groups, examination=own.saved.id))


def _heading(case: OpenCase) -> str:
    return text.heading(case.worked) if case.worked.status == READ else "Not read"


def _button(tab: OpenList, case: OpenCase) -> dict[str, Any]:
    reading, score = case.worked, "your turn"
    if case.is_damaged or reading.status != READ:
        score = "damaged" if case.is_damaged else "refused"
    elif not case.hidden:
        score = score_in_brief(reading) + (" ⚑" if reading.suspicious else "")
    views = " ".join(dict.fromkeys(image.view for image in reading.images if image.view))
    label = views or case.examination.labels.get(case.evidence.files[0], "").capitalize()
    facts = {"case": case.id, "value": "", "name": reading.case, "shown": case is tab.current}
    own = case.examination
    can_pick = own is tab.examination and not own.saved.is_locked
    images = " ".join(map(own.id_of, case.evidence.files)) if can_pick else ""
    return facts | {"uri": thumbnail_of(case), "label": label, "score": score, "images": images}


def _prior_button(tab: OpenList, case: OpenCase) -> dict[str, Any]:
    """A second press takes it down."""
    assert tab.examination is not None
    button, shown = _button(tab, case), case is tab.prior
    label = f"{case.worked.side or ''} {button['label']}".strip()
    own = {"case": tab.examination.entrance, "value": "" if shown else case.id, "shown": shown}
    return button | own | {"label": label, "score": "" if case.hidden else button["score"]}

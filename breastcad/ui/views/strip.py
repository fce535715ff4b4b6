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
    groups = [
        (
            f"{each.title} {each.date}: " * (len(every) > 1) + heading,
            False,
            [_button(tab, x) for x in cases],
        )
        for each in every
        for heading, cases in itertools.groupby(each.cases, _heading)
    ]
    groups += [
        (f"Prior of {each.date}" if each.date else "Another visit", True, buttons)
        for each in tab.priors
        if (buttons := [_prior_button(tab, case) for case in each.cases if case.worked.images])
    ]
    several = sum(len(buttons) for *_, buttons in groups) > 1
    return str(render("app/strip.html", groups=groups)) if several else ""


def _heading(case: OpenCase) -> str:
    return text.heading(case.worked) if case.worked.status == READ else "Not read"


def _button(tab: OpenList, case: OpenCase) -> dict[str, Any]:
    reading, score = case.worked, "your turn"
    if case.is_damaged or reading.status != READ:
        score = "damaged" if case.is_damaged else "refused"
    elif not case.hidden:
        score = score_in_brief(reading) + " ⚑" * bool(reading.suspicious)
    views = " ".join(dict.fromkeys(image.view for image in reading.images if image.view))
    label = views or case.examination.labels.get(case.evidence.files[0], "").capitalize()
    facts = {"case": case.id, "value": "", "name": reading.case, "shown": case is tab.current}
    return facts | {"uri": thumbnail_of(case), "label": label, "score": score}


def _prior_button(tab: OpenList, case: OpenCase) -> dict[str, Any]:
    """A second press takes it down."""
    assert tab.examination is not None
    button, shown = _button(tab, case), case is tab.prior
    label = f"{case.worked.side or ''} {button['label']}".strip()
    own = {"case": tab.examination.entrance, "value": "" if shown else case.id, "shown": shown}
    return button | own | {"label": label, "score": "" if case.hidden else button["score"]}

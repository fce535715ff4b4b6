"""A study's panel: one question at a time, first unaided and then with the model's reading."""

from breastcad.cases import study
from breastcad.export import text
from breastcad.ui.controls import opinion_form, paragraphs
from breastcad.ui.finding_list import finding_list
from breastcad.ui.open_list import OpenList
from breastcad.ui.panel import image_warnings
from breastcad.ui.verdict import verdict_html

_SUSPICION = (
    '<label class="suspicion">Your suspicion of cancer, 0 to 100 '
    '<input type="number" name="suspicion" min="0" max="100" step="1"></label>'
)


def study_html(tab: OpenList) -> str:
    if (case := tab.current) is None:
        rest = "the other cases" if _skipped(tab) else f"all {len(tab.cases)} cases"
        done = paragraphs([f"You have finished {rest}. Thank you."], "summary")
        return f'<div class="result">{_skipped(tab)}{done}</div>'
    reading = case.reading
    parts = [
        paragraphs([f"{reading.case} of {len(tab.cases)}"], "patient"),
        paragraphs([text.heading(reading)], "small") + _skipped(tab),
    ]
    if not reading.pictures:
        parts.append(paragraphs([case.loaded.problem if case.loaded else "Opening…"], "summary"))
    elif case.hidden:
        parts.append(paragraphs(["Give your own opinion. It can't be changed."], "summary"))
        parts.append(image_warnings(reading))
        parts.append(opinion_form("first", "unaided", study.CATEGORIES, _SUSPICION))
    else:
        first = case.stored.opinions[0]
        unaided = f"Unaided, you said BI-RADS {first.category}, and {first.suspicion} of 100."
        parts += [
            verdict_html(reading, can_point=False),
            paragraphs(reading.warnings, "warning"),
            finding_list(case, editable=False),
            f'<div class="opinion">{paragraphs([unaided])}</div>',
            opinion_form("final", "aided", study.CATEGORIES, _SUSPICION),
        ]
    blocks = "".join(f"<div>{part}</div>" for part in parts)
    return f'<div class="result" data-case="{case.id}">{blocks}</div>'


def _skipped(tab: OpenList) -> str:
    names = ", ".join(case.reading.case for case in tab.cases if case.id in tab.screen.skipped)
    told = names and f"Skipped, as the stored copy is damaged: {names}. Tell the study's organiser."
    return paragraphs([told], "warning")

"""The result as HTML: the call, the findings, the reader's opinion, the report, then the detail.

Gradio patches the page element by element, so each part keeps its place even when it is empty.
A control that the reader is using then stays under their hand while the rest changes.
"""

from html import escape

from breastcad.calibration.decisions import BALANCED, CATEGORIES, point_label
from breastcad.cases.lists import Purpose
from breastcad.export import findings, text
from breastcad.export.patient import part_titles, patient_report
from breastcad.notes import sentences
from breastcad.reading.lexicon import CASE_FIELDS
from breastcad.reading.record import READ
from breastcad.reading.result import Reading
from breastcad.ui.controls import button, field, folded, menu, opinion_form, paragraphs
from breastcad.ui.detail import ensemble_html, similar_html, technical_html
from breastcad.ui.downloads import is_dicom
from breastcad.ui.finding_list import finding_list
from breastcad.ui.open_case import OpenCase, Patient
from breastcad.ui.open_list import OpenList
from breastcad.ui.verdict import verdict_html
from breastcad.ui.worklist import cells

_ANSWER_FIRST = "Record your BI-RADS category to see the model's reading."


def panel_html(tab: OpenList) -> str:
    case, patient = tab.current, tab.patient
    if case is None or patient is None:
        told = "Reading…" if tab.busy else tab.screen.notice or tab.absence
        return f'<div class="result">{paragraphs([told], "summary")}</div>'
    reading, is_list = case.reading, tab.purpose is Purpose.WORKLIST
    beside = patient.cases if is_list else [x for each in tab.patients for x in each.cases]
    parts = [
        _steps(tab) if is_list else "",
        "" if is_list else _not_read(tab, case),
        paragraphs([patient.name], "patient") * is_list,  # elsewhere the panes name the files
        _strip(beside, case),
    ]
    stage = "first" if case.unanswered else "final"
    form = _earlier(case) + opinion_form(stage, stage, CATEGORIES)
    if reading.status != READ:
        parts.append(paragraphs([reading.summary], "summary"))
    elif any(each.needs_pictures for each in tab.hung_with(case)):
        parts.append(paragraphs(["Opening…"], "summary"))
    elif case.loaded and case.loaded.problem:
        opinions = paragraphs(text.opinions(reading)) * (not case.hidden)
        parts += [paragraphs([case.loaded.problem], "summary"), opinions]
    elif case.hidden:
        parts += [paragraphs([_ANSWER_FIRST], "summary"), image_warnings(reading), form]
    else:
        opinions = paragraphs(text.opinions(reading))
        parts += [
            verdict_html(reading, can_point=not (case.loaded and case.loaded.of_another_model)),
            paragraphs([*reading.warnings, _outdated(case)], "warning"),
            _truth(tab, case),
            finding_list(case),
            opinions and f'<div class="opinion">{opinions}</div>',
            form,
            ensemble_html(case),
            similar_html(case, tab.service.settings.data),
            technical_html(reading),
            _report(case, patient),
            _settings(reading),
        ]
    blocks = "".join(f"<div>{part}</div>" for part in parts)
    return f'<div class="result" data-case="{case.id}">{blocks}</div>'


def image_warnings(reading: Reading) -> str:
    """Those that a reader needs before their first opinion."""
    notes = (note for note in reading.call.notes if not note.gives_the_reading_away)
    return paragraphs(sentences(notes), "warning")


def _not_read(tab: OpenList, current: OpenCase) -> str:
    """Whichever of an upload's results is open."""
    read = {image.file for case in tab.cases for image in case.stored.reading.images}
    lines, left = [tab.screen.notice], len(tab.files.keys() - read)
    if left and len(tab.cases) > 1:
        refused = (c.reading for c in tab.cases if c.reading.status != READ and c is not current)
        count = f"{left} of {len(tab.files)} files {'was' if left == 1 else 'were'} not read."
        lines.append(" ".join([count, *(reading.message for reading in list(refused)[:3])]))
    return paragraphs([*lines, *(tab.stored.notes.splitlines() if tab.stored else ())], "unread")


def _outdated(case: OpenCase) -> str:
    told = (
        f"This result is from {case.reading.model}, which is no longer the model in use, so it has "
        "no maps, and no new outline is judged. Add the files to a new list to have them read "
        "again."
    )
    return told * bool(case.loaded and case.loaded.of_another_model)


def _truth(tab: OpenList, case: OpenCase) -> str:
    if not (example := tab.example_of(case)) or not example.truth:
        return ""
    marked = any(x.seen and not x.finding.pointed for x in case.reading.call.findings)
    missed = not (marked or case.reading.classification or example.truth.startswith("Normal"))
    told = escape(example.truth) + " The model marked nothing, and so missed it." * missed
    return f'<p class="truth"><b>The truth in this example.</b> {told}</p>'


def _steps(tab: OpenList) -> str:
    def step(label: str, key: str, to: OpenCase | None) -> str:
        target = f'data-case="{to.id}"' if to else "disabled"
        return f'<button type="button" data-verb="open" data-key="{key}" {target}>{label}</button>'

    left = sum(any(case.unanswered for case in patient.cases) for patient in tab.patients)
    return (
        f'<div class="buttons steps">{step("Previous (P)", "p", tab.neighbour(-1))}'
        f'<span class="small">{left} of {len(tab.patients)} patients to answer</span>'
        f"{step('Next (N)', 'n', tab.neighbour(1))}</div>"
    )


def _strip(cases: list[OpenCase], current: OpenCase) -> str:
    """The other breast, modality or upload, each with its score."""
    if len(cases) < 2:
        return ""
    buttons = []
    readings = [case.stored.reading for case in cases]
    one_patient = len({case.stored.patient for case in cases}) == 1
    titles = part_titles(readings) if one_patient else [reading.case for reading in readings]
    for case, title in zip(cases, titles, strict=True):
        reading, score = case.stored.reading, "your turn"
        if case.is_damaged:
            title, score = title if reading.images else reading.case, "damaged"
        elif reading.status != READ:
            title, score = reading.case, "refused"
        elif not case.hidden:
            score = cells([case])[0] + " ⚑" * bool(reading.suspicious) + " deferred" * reading.defer
        buttons.append(
            f'<button type="button" data-verb="open" data-case="{case.id}" aria-pressed='
            f'"{str(case is current).lower()}">{escape(title)} <b>{escape(score)}</b></button>'
        )
    return f'<div class="buttons strip">{"".join(buttons)}</div>'


def _earlier(case: OpenCase) -> str:
    given = ", ".join(f"{each.stage} {each.category}" for each in case.earlier)
    told = given and f"Before these images were joined or parted, your opinions were: {given}."
    return paragraphs([told], "warning")


def _settings(reading: Reading) -> str:
    if not reading.thresholds:
        return ""
    points = {point: point_label(point) for point in reading.thresholds}
    if (site := reading.site.get("malignant")) and site.threshold is not None:
        points[BALANCED] = points.pop(site.point)
    # A worklist's point may be one that this case's model lacks, as a warning then says.
    points.setdefault(reading.chosen_point, f"{point_label(reading.operating_point)} (stand-in)")
    chosen = menu("Operating point", "operating point", points, reading.chosen_point)
    limit = text.percent(reading.thresholds[reading.operating_point])
    effect = f"Lists flag (⚑) a case from {limit} malignant. This moves no category."
    return folded(
        "Settings", f'<p class="flag">Operating point: {chosen}</p>{paragraphs([effect], "small")}'
    )


def _report(case: OpenCase, patient: Patient) -> str:
    reading, readings = case.reading, [each.reading for each in patient.cases]
    known = CASE_FIELDS[reading.modality] if reading.modality else {}
    fields = "".join(
        field(name, "field", known[name], term)
        for name, term in findings.case_fields(reading).items()
    )
    if patient.hidden:
        report = paragraphs(["The report follows your opinion on each of this patient's cases."])
    else:
        more = ", JSON and DICOM" if any(map(is_dicom, readings)) else " and JSON"
        buttons = button("Copy text", "copy") + button(f"Prepare PDF{more}", "prepare")
        words = escape(patient_report(patient.name, readings))
        report = (
            f'<pre class="report" tabindex="0">{words}</pre><div class="buttons">{buttons}</div>'
        )
    return folded("Report and downloads", f'<div class="fields">{fields}</div>{report}')

"""The numbered findings, and the selected one's controls."""

from html import escape

from breastcad.export import findings, text
from breastcad.imaging.kinds import Modality
from breastcad.reading.call import Listed
from breastcad.reading.lexicon import FINDING_FIELDS
from breastcad.reading.result import Reading
from breastcad.ui.controls import button, field, folded, paragraphs
from breastcad.ui.open_case import OpenCase, finding_key

_HINTS = {"size": "as outlined", "distance from the nipple": "with its unit"}


def finding_list(case: OpenCase, editable: bool = True) -> str:
    reading, selected = case.reading, case.selected
    rows = "".join(
        _row(reading, each, each is selected, editable) for each in reading.call.findings
    )
    caveat = paragraphs([findings.unseen_caveat(reading)], "warning")
    return f'<ol class="findings">{rows}</ol>{caveat}'


def _row(reading: Reading, listed: Listed, selected: bool, editable: bool) -> str:
    part = findings.readers_part(listed)
    if listed.finding.rejected:
        lines = {"small": "Rejected by the reader."}
    else:
        brief = findings.measured_size(reading, listed), text.standing(reading, listed)
        measured = "Measured by the sonographer." * listed.finding.measured
        lines = {
            "brief": " · ".join(filter(None, brief)),
            "terms": text.sentence(findings.terms(reading, listed)),
            "small": " ".join(filter(None, (measured, part and f"The reader {part}."))),
        }
    words = "".join(f'<span class="{k}">{escape(line)}</span>' for k, line in lines.items() if line)
    style = (
        "selected " * selected + "rejected" * listed.finding.rejected + "possible" * listed.possible
    ) + " non-enhancing" * listed.finding.non_enhancing
    pressed = "true" if selected else "false"
    return (
        f'<li class="{style}" data-finding="{finding_key(listed)}">'
        f'<button type="button" class="pick" data-verb="select" aria-pressed="{pressed}">'
        f'<b class="number">{listed.number}</b><span>{words}</span></button>'
        f"{_controls(reading, listed) if selected and editable else ''}</li>"
    )


def _controls(reading: Reading, listed: Listed) -> str:
    if listed.finding.rejected:
        return f'<div class="buttons">{button("Restore", "restore")}</div>'
    finding, buttons = listed.finding, [button("Reject", "reject")]
    if listed.possible:
        buttons.insert(0, button("Confirm as a lesion", "confirm"))
    elif finding.confirmed and not finding.pointed:
        buttons.append(button("Undo confirming", "unconfirm"))
    if reading.pictures:
        buttons.append(button("Redraw outline", "redraw"))
    if reading.modality is Modality.CESM:
        buttons += _regrouping(reading, listed)
    fields = "".join(
        field(name, "term", terms, listed.terms.get(name, ""), _HINTS.get(name, ""))
        for name, terms in (FINDING_FIELDS[reading.modality] if reading.modality else {}).items()
    )
    editor = folded("Edit terms", f'<div class="fields">{fields}</div>')
    return f'<div class="buttons">{"".join(buttons)}</div>{editor}'


def _regrouping(reading: Reading, listed: Listed) -> list[str]:
    files = {mark.file for mark in listed.finding.marks}
    if len(files) > 1:
        return [button("Split views", "split")]
    return [
        button(f"Join with {other.number}", "join", finding_key(other))
        for other in reading.call.findings
        if other.finding.non_enhancing == listed.finding.non_enhancing
        if not other.finding.rejected and files.isdisjoint(m.file for m in other.finding.marks)
    ]

"""A worklist as HTML, with a row for each patient; and as CSV, with one for each reading."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

from breastcad import disk
from breastcad.cases import lists
from breastcad.export.findings import case_fields, readers_edits
from breastcad.export.patient import most_pressing
from breastcad.export.table import COLUMNS, csv_line, table_row
from breastcad.export.text import percent, score
from breastcad.reading.record import READ
from breastcad.reading.result import Reading
from breastcad.ui.controls import button, menu, paragraphs, text_box
from breastcad.ui.open_case import OpenCase, Patient, suspicion
from breastcad.ui.open_list import OpenList
from breastcad.ui.reader import maker

_HEADERS = ("Patient", "Side", "Modality", "Malignant", "Model", "You")
_OPINION_COLUMNS = (
    "case", "files", "stage", "category", "reader", "time", "model_seen", "superseded",
)  # fmt: skip
_GUEST = (
    "You see only the lists of this browser, or of your login. If you started BreastCAD, open the "
    "link that it printed to see them all."
)


def chooser_html(tab: OpenList, keyed: bool = False) -> str:
    """Which list is open, and its name. `keyed` is whether the store has a key."""
    names = {
        each.id: each.name + f" (by {maker(each.owner)})" * (each.owner not in tab.reader.owners)
        for each in tab.readers_lists
    }
    lacks_key = keyed and tab.reader.arrived and not tab.reader.has_key
    guest = paragraphs([_GUEST], "small") * lacks_key
    if tab.stored is None:
        opened = menu("Saved lists", "open list", {"": "New list"} | names, "") if names else ""
        return f'<div class="result lists">{opened}</div>{guest}'
    return (
        f'<div class="result lists" data-list="{tab.stored.id}">'
        + menu("Saved lists", "open list", names, tab.stored.id)
        + button("New list", "new list")
        + text_box("List's name", "rename list", tab.stored.name, longest=lists.LONGEST_NAME)
        + button("Delete", "delete list")
        + f"</div>{guest}"
    )


def table_html(tab: OpenList) -> str:
    current = tab.patient
    rows = "".join(_rows(patient, patient is current) for patient in tab.patients)
    header = "".join(f"<th>{name}</th>" for name in _HEADERS)
    table = rows and f"<table><thead><tr>{header}</tr></thead>{rows}</table>"
    return (
        f'<div class="result"><div class="progress">{paragraphs(progress(tab), "small")}</div>'
        f'<div class="worklist">{table}</div></div>'
    )


def progress(tab: OpenList) -> list[str]:
    if tab.stored is None:
        return [tab.absence]
    sound = [case.stored.reading for case in tab.cases if not case.is_damaged]
    refused, damaged = sum(each.status != READ for each in sound), len(tab.cases) - len(sound)
    count = f"{len(sound) - refused} read, {refused} refused"
    count += f", {damaged} damaged" * bool(damaged)
    if tab.waiting.count:
        count += f"; still reading, with {tab.waiting.count} to go"
    failure = tab.waiting.failure and f"Some could not be read yet. {tab.waiting.failure}"
    return [f"{count}.", failure, *tab.stored.notes.splitlines()]


def cells(cases: Sequence[OpenCase]) -> tuple[str, str, str]:
    """The worst of one breast's readings in one modality, and the reader's word on them."""
    readings = [case.stored.reading for case in cases]
    if any(case.is_damaged for case in cases):
        last = [case.stored.opinions[-1].category for case in cases if case.stored.opinions]
        return "", "✕ damaged", ", ".join(last)
    if all(reading.status != READ for reading in readings):
        return "", "✕ refused", ""
    if left := sum(case.hidden for case in cases):
        return "hidden", "hidden", f"{left} to read" if len(cases) > 1 else "to read"
    model = (
        most_pressing([r.call.category for r in readings if r.call.category]),
        "⚑" * any(reading.suspicious for reading in readings),
        "look here" * any(reading.call.look_here for reading in readings),
        "deferred" * any(reading.defer for reading in readings),
    )
    given = [r.final_opinion or r.first_opinion or "" for r in readings]
    reader = (
        most_pressing(list(filter(None, given))),
        "edited" * any(map(readers_edits, readings)),
    )
    return (
        _score(readings),
        " ".join(filter(None, model)) or "–",
        ", ".join(filter(None, reader)),
    )


def _score(readings: Sequence[Reading]) -> str:
    """A percentage only for a lesion, as it would reassure anywhere else."""
    calls = [reading.call for reading in readings]
    in_classes = [r for r in readings if r.classification or (r.classes and r.call.verdict)]
    if in_classes:
        return score(max(in_classes, key=suspicion)).partition(",")[0]
    if scores := [x.verdict.malignant for x in calls if x.verdict and x.band is not None]:
        return percent(max(scores))
    if any(call.verdict for call in calls):
        return "possible"
    if any(call.non_enhancing for call in calls):
        return "non-enhancing"
    return "no mark" if any(call.unmarked for call in calls) else "none"


def tables(tab: OpenList) -> dict[str, str]:
    return {"worklist.csv": readings_csv(tab), "opinions.csv": opinions_csv(tab)}


def write_tables(texts: Mapping[str, str], folder: Path) -> tuple[Path, ...]:
    for name, text in texts.items():
        with disk.writing("The export"), disk.replacing(folder / name) as partial:
            partial.write_text(text, "utf-8-sig", errors="replace")
    return tuple(folder / name for name in texts)


def readings_csv(tab: OpenList) -> str:
    rows = [_csv_row(case).values() for patient in tab.patients for case in patient.cases]
    return "".join(map(csv_line, [COLUMNS, *rows]))


def opinions_csv(tab: OpenList) -> str:
    """Every opinion that was ever recorded on the list, the oldest first."""
    rows = [
        (
            case.reading.case,
            " | ".join(case.file_names),
            *(getattr(opinion, name) for name in _OPINION_COLUMNS[2:-1]),
            case.superseded,
        )
        for case in tab.stored_cases
        for opinion in case.opinions
    ]
    rows.sort(key=lambda row: row[_OPINION_COLUMNS.index("time")])
    return "".join(map(csv_line, [_OPINION_COLUMNS, *rows]))


def _rows(patient: Patient, is_open: bool) -> str:
    parts = defaultdict(list)
    for case in patient.cases:
        reading = case.stored.reading
        side = case_fields(reading).get("side", "")[:1].upper()
        parts[side, reading.modality.traits.heading if reading.modality else ""].append(case)
    lines = [(*part, *cells(cases)) for part, cases in parts.items()]
    columns = ("<br>".join(map(escape, column)) for column in zip(*lines, strict=True))
    return (
        f'<tr data-case="{patient.first_to_open.id}" aria-selected="{str(is_open).lower()}">'
        f"<td>{button(patient.name, 'open')}</td>{''.join(f'<td>{c}</td>' for c in columns)}</tr>"
    )


def _csv_row(case: OpenCase) -> dict[str, object]:
    reading = case.stored.reading
    if not case.hidden:
        return table_row(reading)
    blank = Reading(reading.case, reading.modality, "unanswered", side=reading.side)
    return table_row(blank) | {"summary": None, "defer": None, "model": reading.model}

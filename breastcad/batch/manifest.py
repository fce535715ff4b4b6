"""A CSV or XLSX manifest, as cases. A bad row spoils its own case and no other."""

import contextlib
import os
import re
import sys
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from breastcad.batch.labels import choice, parse_labels
from breastcad.batch.tables import Row, read_table
from breastcad.birads import parse_category
from breastcad.errors import BreastCADError
from breastcad.imaging.gather.collect import NoteTaker, Source
from breastcad.reading.case import Case, with_examinations
from breastcad.reading.sorting.boxes import with_boxes

COLUMNS = (
    "file", "case", "modality", "view", "kind", "side", "patient", "birads", "label", "mask", "box",
)  # fmt: skip
LABELS = ("normal", "benign", "malignant")
_OPINIONS = ("label", "birads")
_MUST_AGREE = (*_OPINIONS, "modality", "kind", "view", "side", "patient")


def print_note(sentence: str) -> None:
    print(f"Note: {sentence}", file=sys.stderr)


@dataclass(frozen=True)
class _Entry:
    """A row that makes sense."""

    row: Row
    source: Source
    facts: dict[str, str]

    def says(self, column: str) -> object:
        return self.facts[column] if column in _OPINIONS else getattr(self.source.given, column)


def read_manifest(
    path: Path, encoding: str | None = None, note: NoteTaker = print_note
) -> list[Case]:
    groups: dict[str | int, list[Row]] = defaultdict(list)
    for row in read_table(path, ["file"], encoding, note):
        groups[row["case"] or row.number].append(row)
    if not groups:
        raise BreastCADError(f"{path.name} has a header, but no rows under it.")
    entries: dict[int, _Entry] = {}
    problems: dict[int, str] = {}
    for row in (row for rows in groups.values() for row in rows):
        try:
            entries[row.number] = _entry(row, path.parent)
        except BreastCADError as error:
            problems[row.number] = f"Row {row.number}: {str(error).removesuffix('.')}."
    by_file = defaultdict(list)
    for _, entry in sorted(entries.items()):
        by_file[os.path.normpath(entry.source.path)].append(entry)
    for repeats in (repeats for repeats in by_file.values() if len(repeats) > 1):
        problems |= _check_repeats(repeats, note)
    return with_examinations([_case(rows, entries, problems) for rows in groups.values()])


def _entry(row: Row, folder: Path) -> _Entry:
    if row.overflows:
        raise BreastCADError("it has more cells than the header; is a separator not quoted?")
    source = Source(locate_file(row["file"], folder), _tidy(row["file"]), parse_labels(row))
    (source,) = with_boxes([source], [row["box"]])
    category = row["birads"] or row["bi-rads"] or row["bi rads"]
    facts = row.cells | {
        "birads": parse_category(category) if category else "",
        "label": choice(row, "label", dict(zip(LABELS, LABELS, strict=True))) or "",
    }
    return _Entry(row, source, facts)


def _check_repeats(repeats: list[_Entry], note: NoteTaker) -> dict[int, str]:
    """The problem with each row of one file, by row number.

    Cases with names of their own may differ on a file, as for its two lesions. Within one case
    nothing may; and rows without a case may not differ on the truth.
    """
    by_case = defaultdict(list)
    for entry in repeats:
        by_case[entry.row["case"]].append(entry)
    problems: dict[int, str] = {}
    for case, entries in by_case.items():
        if clash := _clash(entries, _MUST_AGREE if case else ("label",)):
            problem = f"{_listing(entries)}, {clash}; keep one."
            problems |= {entry.row.number: problem for entry in entries}
    if len(problems) < len(repeats):
        note(", ".join(filter(None, (_listing(repeats), _clash(repeats, _MUST_AGREE)))) + ".")
    return problems


def _listing(entries: list[_Entry]) -> str:
    *others, last = (str(entry.row.number) for entry in entries)
    return f"Rows {', '.join(others)} and {last} list the same file, {entries[0].source.name}"


def _clash(entries: list[_Entry], columns: tuple[str, ...]) -> str | None:
    for column in columns:
        values = dict.fromkeys(value for entry in entries if (value := entry.says(column)))
        if len(values) > 1:
            return f"and differ on its {column} ({' or '.join(map(str, values))})"
    return None


def _case(rows: list[Row], entries: dict[int, _Entry], problems: dict[int, str]) -> Case:
    name = rows[0]["case"] or rows[0]["file"] or f"row {rows[0].number}"
    if problem := next((problems[row.number] for row in rows if row.number in problems), None):
        return Case((), name, problem=problem)
    sources: dict[str, Source] = {}
    facts: dict[str, dict[str, str]] = {}
    for entry in (entries[row.number] for row in rows):
        source, cells = entry.source, entry.facts
        path = os.path.normpath(source.path)
        if first := sources.get(path):
            # A file that is listed again is read once, with all that its rows say.
            boxes = tuple(dict.fromkeys((*first.boxes, *source.boxes)))
            source = replace(first, given=first.given.over(source.given), boxes=boxes)
            cells = cells | {column: cell for column, cell in facts[first.name].items() if cell}
        sources[path], facts[source.name] = source, cells
    return Case(tuple(sources.values()), name if rows[0]["case"] else _tidy(name), facts)


def locate_file(cell: str, folder: Path) -> Path:
    if not cell:
        raise BreastCADError("its 'file' cell is empty")
    if "\n" in cell:
        raise BreastCADError("its 'file' cell runs over several lines; is a quote left open?")
    path = folder / _tidy(cell)
    if re.match(r"[A-Za-z]:/", _tidy(cell)) and os.name != "nt":
        raise BreastCADError(
            f"{cell} is a Windows path that is not found here; make it relative to the manifest"
        )
    return _however_accented(path)


def _however_accented(path: Path) -> Path:
    """A Mac stores an accent apart from its letter, and a spreadsheet writes the two as one."""
    if str(path).isascii() or path == path.parent or os.path.lexists(path):
        return path
    folder = _however_accented(path.parent)
    wanted = unicodedata.normalize("NFC", path.name)
    with contextlib.suppress(OSError, ValueError):
        alike = [x for x in folder.iterdir() if unicodedata.normalize("NFC", x.name) == wanted]
        if len(alike) == 1:
            return alike[0]
    return path


def _tidy(cell: str) -> str:
    return cell.strip('"').replace("\\", "/")

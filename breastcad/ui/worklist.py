"""Many cases, read and ranked. It keeps scores and no pixels; opening a case reads it again."""

from dataclasses import dataclass, field, replace

import numpy as np

from breastcad.batch.labels import parse_labels
from breastcad.batch.tables import Row
from breastcad.errors import BreastCADError
from breastcad.export.table import COLUMNS, csv_line, table_row
from breastcad.export.text import percent
from breastcad.imaging.collect import Source
from breastcad.reading.record import READ
from breastcad.reading.result import Reading
from breastcad.ui.desk import Answer, with_answer

HEADERS = ("Case", "Malignant", "Status")
SORTING_HEADERS = ("File", "Kind", "Side", "View", "Patient")


@dataclass(frozen=True)
class Entry:
    reading: Reading  # without its pictures
    sources: tuple[Source, ...]  # each given the kind, side and view that it was read as
    answer: Answer = field(default_factory=Answer)

    @classmethod
    def of(cls, reading: Reading, case: tuple[Source, ...]) -> "Entry":
        """`case` holds the files that were sorted together, some of them for other readings."""
        paths = {picture.scan.path for picture in reading.pictures}
        own = [s for s in case if s.path in paths or (not paths and s.name == reading.case)]
        blank = np.zeros((0, 0), np.uint8)
        pictures = tuple(
            replace(p, scan=replace(p.scan, pixels=blank), heat=None, located=None)
            for p in reading.pictures
        )
        return cls(replace(reading, pictures=pictures), tuple(own))

    def hidden(self, second_reader: bool) -> bool:
        return second_reader and self.reading.status == READ and self.answer.first is None


@dataclass
class Worklist:
    sources: list[Source] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    turn: int = 0

    def ordered(self, second_reader: bool) -> list[tuple[int, Entry]]:
        """By suspicion; but as uploaded while any score is hidden, as order would give it away."""
        numbered = list(enumerate(self.entries, 1))
        if any(entry.hidden(second_reader) for entry in self.entries):
            return numbered
        return sorted(numbered, key=lambda pair: -_suspicion(pair[1].reading))

    def table(self, second_reader: bool) -> list[list[str]]:
        return [
            [f"{number}. {entry.reading.case}", *_cells(entry, second_reader)]
            for number, entry in self.ordered(second_reader)
        ]

    def entry_of(self, case_cell: str) -> Entry:
        return self.entries[int(case_cell.partition(".")[0]) - 1]

    def csv(self, second_reader: bool) -> str:
        lines = [csv_line(COLUMNS)]
        for _, entry in self.ordered(second_reader):
            reading = with_answer(entry.reading, entry.answer)
            if entry.hidden(second_reader):
                reading = Reading(
                    reading.case, reading.modality, reading.model, reading.side, "unanswered"
                )
                lines.append(
                    csv_line((table_row(reading) | {"summary": None, "defer": None}).values())
                )
            else:
                lines.append(csv_line(table_row(reading).values()))
        return "".join(lines)

    def sorting(self) -> list[list[str]]:
        """How each file was read, for the user to correct."""
        read = {
            picture.scan.path: [
                str(value or "") for value in (picture.kind, entry.reading.side, picture.view)
            ]
            for entry in self.entries
            for picture in entry.reading.pictures
        }
        return [
            [s.name, *read.get(s.path, ["", "", ""]), s.given.patient or ""] for s in self.sources
        ]

    def correct(self, edited: list[list[str]]) -> None:
        """Take the cells that the user changed as their word on those files."""
        rows = {row[0]: row for row in edited}
        corrected = []
        for source, before in zip(self.sources, self.sorting(), strict=True):
            cells = zip(SORTING_HEADERS, before, rows.get(source.name, before), strict=True)
            changed = {
                name.lower(): str(new or "").strip() for name, old, new in cells if new != old
            }
            try:
                given = parse_labels(Row(0, changed)).over(source.given)
            except BreastCADError as error:
                raise BreastCADError(f"{source.name}: {error}.") from error
            corrected.append(replace(source, given=given))
        self.sources = corrected


def _suspicion(reading: Reading) -> float:
    if reading.probabilities:
        return reading.probabilities["malignant"]
    return -1 if reading.status == READ else -2


def _cells(entry: Entry, second_reader: bool) -> tuple[str, str]:
    reading, answer = entry.reading, entry.answer
    if entry.hidden(second_reader):
        return "hidden", "to read"
    if reading.status != READ:
        return "", "✕ refused"
    status = "suspicious" if reading.suspicious else "read"
    status = "⚠ deferred" if reading.defer else status
    status += f", you: {answer.final or answer.first}" if answer.first else ""
    return percent(reading.probabilities["malignant"]) if reading.probabilities else "none", status

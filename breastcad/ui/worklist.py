"""Many cases, read and ranked. Only the open one has pixels; opening a case reads it again."""

from dataclasses import dataclass, field, replace

from breastcad.batch.labels import parse_labels
from breastcad.batch.tables import Row
from breastcad.errors import BreastCADError
from breastcad.export.findings import readers_edits
from breastcad.export.table import COLUMNS, csv_line, table_row
from breastcad.export.text import percent
from breastcad.imaging.collect import Source
from breastcad.reading.pipeline import read_study
from breastcad.reading.record import READ
from breastcad.reading.result import Picture, Reading
from breastcad.ui.failures import guarded
from breastcad.ui.open_cases import OpenCase

HEADERS = ("Case", "Malignant", "Model", "You")
SORTING_HEADERS = ("File", "Kind", "Side", "View", "Patient")
_EXPIRED = "The uploaded images have expired. The reading and your edits can still be exported."


@dataclass(frozen=True)
class Entry:
    case: OpenCase  # the very one that the panel edits
    sources: tuple[Source, ...]  # one for each of the reading's images

    @classmethod
    def of(cls, reading: Reading, sorted_together: tuple[Source, ...]) -> "Entry":
        """Some of the files that were sorted together may belong to other readings."""
        by_path = {source.path: source for source in sorted_together}
        sources = tuple(by_path[picture.scan.path] for picture in reading.pictures)
        return cls(OpenCase(replace(reading, pictures=())), sources)

    def load_pictures(self) -> None:
        """The record stays as it is, with the reader's edits."""
        if self.sources and not self.case.reading.pictures:
            pictures, self.case.no_pictures = self._read_again()
            self.case.reading = replace(self.case.reading, pictures=pictures)

    def drop_pictures(self) -> None:
        if self.case.reading.pictures:
            self.case.reading = replace(self.case.reading, pictures=())

    def _read_again(self) -> tuple[tuple[Picture, ...], str]:
        """The pictures, or why there are none."""
        if not all(source.path.exists() for source in self.sources):
            return (), _EXPIRED
        fresh = guarded(lambda: read_study(self.sources))
        if refusal := next((reading for reading in fresh if reading.status != READ), None):
            return (), refusal.message
        found = {picture.scan.path: picture for reading in fresh for picture in reading.pictures}
        pictures = (found[source.path] for source in self.sources)
        # Marks know a file by its name, which was numbered if another in the upload shared it.
        named = zip(pictures, self.case.reading.images, strict=True)
        return tuple(replace(p, scan=replace(p.scan, name=image.file)) for p, image in named), ""


@dataclass
class Worklist:
    sources: list[Source] = field(default_factory=list)
    uploaded: list[str] = field(default_factory=list)  # what the sources were collected from
    notes: list[str] = field(default_factory=list)  # what was left out of them
    entries: list[Entry] = field(default_factory=list)
    unchanged: list[Entry] = field(default_factory=list)  # kept while the rest are read again
    listed: list[list[str]] | None = None  # the table as it was last sent
    exported: str = ""  # the CSV that is on offer
    turn: int = 0

    def ordered(self, second_reader: bool) -> list[tuple[int, Entry]]:
        """By suspicion; but as uploaded while any score is hidden, as order would give it away."""
        numbered = list(enumerate(self.entries, 1))
        if any(entry.case.hidden(second_reader) for entry in self.entries):
            return numbered
        return sorted(numbered, key=lambda pair: -_suspicion(pair[1].case.reading))

    def table(self, second_reader: bool) -> list[list[str]]:
        return [
            [_case_cell(number, entry), *_cells(entry.case, second_reader)]
            for number, entry in self.ordered(second_reader)
        ]

    def entry_of(self, case_cell: str) -> Entry | None:
        """None for a row of an earlier list."""
        numbered = enumerate(self.entries, 1)
        return next((entry for n, entry in numbered if _case_cell(n, entry) == case_cell), None)

    def entry_for(self, reading: Reading, sorted_together: tuple[Source, ...]) -> Entry:
        """A case that is read again from the same files keeps its edits and opinions."""
        new = Entry.of(reading, sorted_together)
        return next((old for old in self.unchanged if old.sources == new.sources != ()), new)

    def csv(self, second_reader: bool) -> str:
        rows = [_row(entry.case, second_reader) for _, entry in self.ordered(second_reader)]
        return "".join(map(csv_line, [COLUMNS, *(row.values() for row in rows)]))

    def sorting(self) -> list[list[str]]:
        """How each file was read, for the user to correct."""
        read = {
            source.path: [str(each or "") for each in (image.kind, reading.side, image.view)]
            for entry in self.entries
            for reading in [entry.case.reading]
            for source, image in zip(entry.sources, reading.images, strict=True)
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


def _case_cell(number: int, entry: Entry) -> str:
    return f"{number}. {entry.case.reading.case}"


def _cells(case: OpenCase, second_reader: bool) -> tuple[str, str, str]:
    reading = case.reading
    if case.hidden(second_reader):
        return "hidden", "hidden", "to read"
    if reading.status != READ:
        return "", "✕ refused", ""
    model = (
        reading.call.category,
        reading.suspicious and "flagged",
        reading.defer and "deferred",
    )
    reader = (reading.final_opinion or reading.first_opinion, readers_edits(reading) and "edited")
    return (
        percent(reading.probabilities["malignant"]) if reading.probabilities else "none",
        ", ".join(word for word in model if isinstance(word, str)) or "–",
        ", ".join(word for word in reader if isinstance(word, str)),
    )


def _row(case: OpenCase, second_reader: bool) -> dict[str, object]:
    reading = case.reading
    if not case.hidden(second_reader):
        return table_row(reading)
    blank = Reading(reading.case, reading.modality, "unanswered", side=reading.side)
    return table_row(blank) | {"summary": None, "defer": None, "model": reading.model}

"""Read tables as Excel and people save them."""

import csv
import io
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bs4 import UnicodeDammit

from breastcad.batch.workbook import Grid, read_sheets
from breastcad.errors import BreastCADError
from breastcad.imaging.gather.collect import NoteTaker, no_note

_HEADER_WITHIN = 30  # rows of title and notes that may come before the header
_SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class Row:
    """Cells by column, where a column's name is matched whatever its case and spacing."""

    number: int  # as a spreadsheet shows it
    cells: dict[str, str]
    overflows: bool = False  # it has more cells than the header: an unquoted separator, most likely

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column_key(column), "")


def column_key(name: str) -> str:
    return " ".join(re.sub(r"[_\ufeff]", " ", name).lower().split())


def read_table(
    path: Path, required: Sequence[str], encoding: str | None = None, note: NoteTaker = no_note
) -> list[Row]:
    """The rows under the first header that has the required columns."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise BreastCADError(f"{path.name} can't be opened: {error.strerror}.") from error
    if not data.strip():
        raise BreastCADError(f"{path.name} is empty.")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise BreastCADError(f"{path.name} is an old or protected Excel file; save it as .xlsx.")
    wanted = {column_key(name) for name in required}
    if data.startswith(b"PK\x03\x04"):
        grid = _first_sheet(path.name, data, wanted, note)
    else:
        grid = _split(path.name, _decode(path.name, data, encoding, note), wanted, note)
    if (start := _header_row(grid, wanted)) is None:
        names = ", ".join(f"'{name}'" for name in required)
        raise BreastCADError(f"{path.name} has no header row with the column {names}.")
    return _rows(path.name, grid, start)


def _header_row(grid: Grid, wanted: set[str]) -> int | None:
    first = itertools.islice(grid.items(), _HEADER_WITHIN)
    return next((number for number, cells in first if wanted <= set(map(column_key, cells))), None)


def _rows(name: str, grid: Grid, start: int) -> list[Row]:
    header = [column_key(cell) for cell in grid[start]]
    if twice := sorted({column for column in header if column and header.count(column) > 1}):
        raise BreastCADError(f"{name} has two columns named '{twice[0]}'.")
    rows = []
    for number, raw in grid.items():
        cells = [cell.strip() for cell in raw]
        if number > start and any(cells) and [column_key(cell) for cell in cells] != header:
            named = {column: cell for column, cell in zip(header, cells, strict=False) if column}
            rows.append(Row(number, named, overflows=any(cells[len(header) :])))
    return rows


def _first_sheet(name: str, data: bytes, wanted: set[str], note: NoteTaker) -> Grid:
    """A further sheet is as likely a copy or a summary as more cases, so it is named, not read."""
    sheets = sorted(read_sheets(name, data), key=lambda sheet: sheet.hidden)
    chosen = next((s for s in sheets if _header_row(s.grid, wanted) is not None), None)
    if chosen is None:
        return {}
    unread = (sheet for sheet in sheets if sheet is not chosen and sheet.grid)
    others = [f"'{x.title}' (hidden)" if x.hidden else f"'{x.title}'" for x in unread]
    if others:
        note(f"{name}: only the sheet '{chosen.title}' was read, not {', '.join(others)}.")
    # Rows as wide as the header, so that a remark in the margin is not taken for an overflow.
    width = len(chosen.grid[_header_row(chosen.grid, wanted) or 0])
    return {number: (cells + [""] * width)[:width] for number, cells in chosen.grid.items()}


def _decode(name: str, data: bytes, encoding: str | None, note: NoteTaker) -> str:
    """As the user says, or by its byte-order mark, or else as UTF-8 or Excel's plain CSV."""
    text = UnicodeDammit(data, [encoding] if encoding else [], user_encodings=["utf-8", "cp1252"])
    if encoding and text.original_encoding != encoding.lower():
        raise BreastCADError(
            f"{name} is not valid {encoding} text, or that is not a text encoding. Examples are "
            "utf-8, cp1250 and shift_jis."
        )
    if not encoding and "utf-" not in str(used := text.original_encoding):
        note(
            f"{name} is not UTF-8, and was read as {used} text. If that is wrong, give --encoding."
        )
    return (text.unicode_markup or "").removeprefix("\ufeff")


def _split(name: str, text: str, wanted: set[str], note: NoteTaker) -> Grid:
    """The cells, by the first separator that shows the header."""
    if "\0" in text:
        raise BreastCADError(
            f"{name} is damaged, is no table, or needs --encoding (such as utf-16-le)."
        )
    readings = {separator: _records(text, separator) for separator in _SEPARATORS}
    headed = [x for x, (grid, _) in readings.items() if _header_row(grid, wanted) is not None]
    separator = next(iter(headed), ",")
    grid, is_whole = readings[separator]
    if not is_whole:
        raise BreastCADError(
            f'{name}: a quote (") that opens in row {len(grid) + 1} is not closed, or has text '
            "after it. Close it or remove it."
        )
    if start := _header_row(grid, wanted):
        _tell_swallowed_rows(name, grid, len(grid[start]), separator, note)
    return grid


def _records(text: str, separator: str, strict: bool = False) -> tuple[Grid, bool]:
    """The rows up to any whose quotes are wrong, and whether that is all of them."""
    lines = io.StringIO(f"{text}\n", newline="")
    grid = Grid()
    try:
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict):
            if not strict and any("\n" in cell or "\r" in cell for cell in cells):
                return _records(text, separator, strict=True)  # within a line, it harms no other
            grid[len(grid) + 1] = cells
    except csv.Error:
        return grid, False
    return grid, True


def _tell_swallowed_rows(
    name: str, grid: Grid, columns: int, separator: str, note: NoteTaker
) -> None:
    """Two stray quotes make a valid cell of all that lies between them."""
    for number, cells in grid.items():
        later_lines = [line for cell in cells for line in cell.splitlines()[1:]]
        if any(line.count(separator) >= columns - 1 for line in later_lines):
            note(
                f"{name}: row {number} has a quoted cell whose lines look like further rows. They "
                "were read as that cell's text; check its quotes."
            )

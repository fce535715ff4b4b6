"""Read tables as Excel and people save them, and write text that stays text."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from breastcad.errors import BreastCADError

_HEADER_WITHIN = 30  # rows of title and notes that may come before the header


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


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    """The rows under the first header, in any sheet, that has the required columns."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise BreastCADError(f"{path.name} can't be opened: {error.strerror}.") from error
    if not data.strip():
        raise BreastCADError(f"{path.name} is empty.")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise BreastCADError(f"{path.name} is an old or protected Excel file; save it as .xlsx.")
    wanted = {column_key(name) for name in required}
    for grid in _sheets(path, data) if data.startswith(b"PK") else _splits(path, data):
        for start, cells in enumerate(grid[:_HEADER_WITHIN]):
            if wanted <= set(header := [column_key(cell) for cell in cells]):
                if twice := sorted({name for name in header if name and header.count(name) > 1}):
                    raise BreastCADError(f"{path.name} has two columns named '{twice[0]}'.")
                return _rows(header, grid[start + 1 :], start + 2)
    names = ", ".join(f"'{name}'" for name in required)
    raise BreastCADError(f"{path.name} has no header row with the column {names}.")


def as_text(value: object) -> str:
    """A CSV cell on one line that a spreadsheet won't run as a formula."""
    text = "" if value is None else re.sub(r"[\r\n\t]+", " ", str(value))
    # Where the list separator is a semicolon, Excel starts a new cell after one, quoted or not.
    return re.sub(r"(^|;)(?=\s*[=+\-@])", r"\1'", text) if isinstance(value, str) else text


def _rows(header: list[str], body: list[list[str]], first: int) -> list[Row]:
    rows = []
    for number, raw in enumerate(body, first):
        cells = [cell.strip() for cell in raw]
        if any(cells) and [column_key(cell) for cell in cells] != header:
            named = {name: cell for name, cell in zip(header, cells, strict=False) if name}
            rows.append(Row(number, named, overflows=any(cells[len(header) :])))
    return rows


def _splits(path: Path, data: bytes) -> Iterator[list[list[str]]]:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        text = data.decode("utf-16", errors="replace")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252", errors="replace")  # what Excel calls plain CSV
    for delimiter in ",;\t|":
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
        )
        try:
            yield list(reader)
        except csv.Error as error:
            raise BreastCADError(
                f"{path.name} is not a table that can be read: {error}."
            ) from error


def _sheets(path: Path, data: bytes) -> Iterator[list[list[str]]]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise BreastCADError(f"{path.name} is damaged, or is not an .xlsx file.") from error
    for sheet in book.worksheets:
        yield [["" if cell is None else str(cell) for cell in row] for row in sheet.values]

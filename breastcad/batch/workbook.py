"""The sheets of an .xlsx file, as its owner sees them."""

import io
import warnings
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from breastcad.errors import BreastCADError

Grid = dict[int, list[str]]  # the cells of each row, by its number in a spreadsheet
_UNPACKED_BYTES = 200_000_000  # about half a million rows


@dataclass(frozen=True)
class Sheet:
    title: str
    hidden: bool
    grid: Grid


def read_sheets(name: str, data: bytes) -> list[Sheet]:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size <= _UNPACKED_BYTES:
            with warnings.catch_warnings(action="ignore"):  # of styles and rules that it drops
                book = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
            return [Sheet(s.title, s.sheet_state != "visible", _grid(s)) for s in book.worksheets]
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise BreastCADError(f"{name} is damaged, or is not an .xlsx file.") from error
    raise BreastCADError(
        f"{name} unpacks to over {_UNPACKED_BYTES // 1_000_000} MB; save its table as CSV."
    )


def _grid(sheet: Any) -> Grid:
    # openpyxl's public iterators make every cell up to the last that is so much as coloured,
    # which can be millions.
    values = {at: str(cell.value) for at, cell in sheet._cells.items() if cell.value is not None}
    rows: dict[int, dict[int, str]] = defaultdict(dict)
    for (row, column), value in values.items():
        rows[row][column] = value
    for merged in sheet.merged_cells.ranges:  # a cell merged downwards speaks for each of its rows
        if value := values.get((merged.min_row, merged.min_col), ""):
            for row in range(merged.min_row, merged.max_row + 1):
                if row in rows:
                    rows[row][merged.min_col] = value
    return {
        row: [cells.get(column, "") for column in range(1, max(cells) + 1)]
        for row, cells in sorted(rows.items())
    }

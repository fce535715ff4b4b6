"""A Reading as one row of a spreadsheet."""

import csv
import io
from collections.abc import Iterable

from breastcad.batch.tables import as_text
from breastcad.reading.result import NOTICE, Reading

COLUMNS = (
    "case", "modality", "side", "status", "summary", "abnormal", "malignant",
    "abnormal_uncertainty", "malignant_uncertainty", "defer", "mark_file", "mark_x", "mark_y",
    "size_mm", "first_opinion", "final_opinion", "combined", "message", "warnings", "files",
    "model", "notice", "schema",
)  # fmt: skip


def table_row(reading: Reading) -> dict[str, object]:
    result, mark, opinion = reading.to_dict(), next(iter(reading.marks), None), reading.opinion
    cells = result | (reading.probabilities or {})
    cells |= {f"{name}_uncertainty": value for name, value in (reading.uncertainty or {}).items()}
    cells |= {
        "warnings": " | ".join(reading.warnings),
        "files": " | ".join(entry["file"] for entry in result["files"]),
        "notice": NOTICE,
    }
    if mark:
        cells |= {"mark_file": mark.file, "mark_x": mark.x, "mark_y": mark.y}
        cells["size_mm"] = mark.size_mm and mark.size_mm[0]
    if opinion:
        cells |= {"first_opinion": opinion.first, "final_opinion": opinion.final}
        cells["combined"] = opinion.combined
    return {column: cells.get(column) for column in COLUMNS}


def csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(as_text, cells))
    return line.getvalue()

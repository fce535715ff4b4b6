"""A Reading as one row of a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from breastcad.export.findings import readers_edits
from breastcad.reading.result.reading import NOTICE, Reading
from breastcad.reading.result.record import READ

if TYPE_CHECKING:
    import pandas as pd

# Users' scripts count on these places, so a new column goes at the end.
COLUMNS = (
    "case", "modality", "side", "status", "summary", "abnormal", "malignant",
    "abnormal_uncertainty", "malignant_uncertainty", "defer", "mark_file", "mark_x", "mark_y",
    "size_mm", "first_opinion", "final_opinion", "combined", "message", "warnings", "files",
    "model", "notice", "schema",
    "category", "suspicious", "operating_point", "findings", "assessment", "reader_edits",
    "model_seen", "tumorous", "density", "examination", "patient", "recommendation",
)  # fmt: skip


def table_row(reading: Reading) -> dict[str, object]:
    result = reading.to_dict()
    mark = next(iter(reading.marks), None)
    opinion = reading.opinion
    kept = [listed for listed in reading.call.findings if not listed.finding.rejected]
    cells = result | (reading.probabilities or {})
    cells |= {f"{name}_uncertainty": value for name, value in (reading.uncertainty or {}).items()}
    cells |= {
        "warnings": " | ".join(reading.warnings),
        "files": " | ".join(entry["file"] for entry in result["files"]),
        "notice": NOTICE,
        "tumorous": (result["low_energy"] or reading.classes or {}).get("tumorous"),
        "findings": len(kept) if reading.status == READ and reading.rules else None,
        "assessment": reading.final_opinion or reading.first_opinion or reading.category,
        "reader_edits": " | ".join(readers_edits(reading)),
    }
    if mark:
        cells |= {"mark_file": mark.file, "mark_x": mark.x, "mark_y": mark.y}
        cells["size_mm"] = mark.size_mm and mark.size_mm[0]
    if opinion:
        cells |= {"first_opinion": opinion.first, "final_opinion": opinion.final}
        cells |= {"combined": opinion.combined, "model_seen": opinion.model_seen}
    return {column: cells.get(column) for column in COLUMNS}


def frame_csv(frame: "pd.DataFrame") -> str:
    cells = frame.astype(object).where(frame.notna(), None)
    return "".join(map(csv_line, [cells.columns, *cells.to_numpy()]))


def csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(as_text, cells))
    return line.getvalue()


def as_text(value: object) -> str:
    """A CSV cell on one line that a spreadsheet won't run as a formula."""
    text = "" if value is None else re.sub(r"[\r\n\t]+", " ", str(value))
    # Where the list separator is a semicolon, Excel starts a new cell after one, quoted or not.
    return re.sub(r"(^|;)(?=\s*[=+\-@])", r"\1'", text) if isinstance(value, str) else text

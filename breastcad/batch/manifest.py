"""A CSV or XLSX manifest, as cases. A bad row spoils its own case and no other."""

import os
import re
from collections import defaultdict
from pathlib import Path

from breastcad.batch.cases import Case
from breastcad.batch.labels import choice, parse_labels
from breastcad.batch.tables import Row, read_table
from breastcad.calibration.decisions import parse_category
from breastcad.errors import BreastCADError
from breastcad.imaging.collect import Source

COLUMNS = ("file", "case", "modality", "view", "kind", "side", "patient", "birads", "label")
LABELS = ("normal", "benign", "malignant")


def read_manifest(path: Path) -> list[Case]:
    groups: dict[str | int, list[Row]] = defaultdict(list)
    for row in read_table(path, ["file"]):
        groups[row["case"] or row.number].append(row)
    if not groups:
        raise BreastCADError(f"{path.name} has a header, but no rows under it.")
    return [_case(rows, path.parent) for rows in groups.values()]


def _case(rows: list[Row], folder: Path) -> Case:
    name = rows[0]["case"] or rows[0]["file"] or f"row {rows[0].number}"
    sources, facts = {}, {}
    for row in rows:
        try:
            if row.overflows:
                raise BreastCADError(
                    "it has more cells than the header; is a separator not quoted?"
                )
            source = Source(_locate(row["file"], folder), _tidy(row["file"]), parse_labels(row))
            category = row["birads"] or row["bi-rads"] or row["bi rads"]
            facts[source.name] = row.cells | {
                "birads": parse_category(category) if category else "",
                "label": choice(row, "label", dict(zip(LABELS, LABELS, strict=True))) or "",
            }
        except BreastCADError as error:
            return Case((), name, problem=f"Row {row.number}: {error}.")
        sources[source.name] = source
    return Case(tuple(sources.values()), name if rows[0]["case"] else _tidy(name), facts)


def _locate(cell: str, folder: Path) -> Path:
    if not cell:
        raise BreastCADError("its 'file' cell is empty")
    if "\n" in cell:
        raise BreastCADError("its 'file' cell runs over several lines; is a quote left open?")
    path = folder / _tidy(cell)
    if re.match(r"[A-Za-z]:/", _tidy(cell)) and os.name != "nt":
        raise BreastCADError(
            f"{cell} is a Windows path that is not found here; make it relative to the manifest"
        )
    return path


def _tidy(cell: str) -> str:
    return cell.strip('"').replace("\\", "/")

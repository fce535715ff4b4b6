"""Read cases into a .jsonl or .csv file, one case at a time, picking up where a run stopped."""

import csv
import io
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from breastcad.batch.cases import Case, read_case
from breastcad.errors import BreastCADError
from breastcad.export.table import COLUMNS, csv_line, table_row
from breastcad.reading.record import REFUSED
from breastcad.reading.result import Reading

_BOOKKEEPING = ("batch_key", "batch_results")  # which case a row is for, and how many rows it has
_CSV_HEADER = csv_line([*COLUMNS, *_BOOKKEEPING])


def run_batch(cases: Sequence[Case], out: Path) -> Counter[str]:
    """Returns how many results have each status, those of an earlier run included."""
    if out.suffix.lower() not in (".jsonl", ".csv"):
        raise BreastCADError(f"--out must end in .jsonl or .csv, not '{out.suffix}'.")
    as_csv = out.suffix.lower() == ".csv"
    repeats: Counter[str] = Counter()
    keyed = {}
    for case in cases:
        repeats[key := case.key] += 1
        keyed[f"{key}.{repeats[key]}"] = case
    finished = _resume(out, as_csv, set(keyed))
    done = {record["batch_key"] for record in finished}
    statuses = Counter(record["status"] for record in finished if record["batch_key"] in keyed)
    todo = [key for key in keyed if key not in done]
    with out.open("a", encoding="utf-8", errors="replace", newline="") as file:
        for key in tqdm(todo, "Cases", len(keyed), initial=len(keyed) - len(todo), disable=None):
            readings = read_case(keyed[key])
            file.write("".join(_line(r, (key, len(readings)), as_csv) for r in readings))
            file.flush()
            statuses.update(reading.status for reading in readings)
    return statuses


def _line(reading: Reading, place: tuple[str, int], as_csv: bool) -> str:
    if as_csv:
        return csv_line([*table_row(reading).values(), *place])
    return json.dumps(reading.to_dict() | dict(zip(_BOOKKEEPING, place, strict=True))) + "\n"


def _resume(out: Path, as_csv: bool, wanted: set[str]) -> list[dict[str, Any]]:
    """Keep the cases that were written whole. A refusal whose input has changed is tried again."""
    text = out.read_bytes().decode(errors="replace") if out.exists() else ""
    *whole, torn = text.split("\n")
    lines = [line + "\n" for line in whole]
    header = _CSV_HEADER if as_csv else ""
    try:
        if as_csv:
            ours = lines.pop(0) == header if lines else header.startswith(torn)
            records = list(csv.DictReader(io.StringIO("".join(lines)), [*COLUMNS, *_BOOKKEEPING]))
        else:
            ours = bool(lines) or '{"schema"'.startswith(torn[:9])
            records = [json.loads(line) for line in lines]
        written = Counter(record["batch_key"] for record in records)
        kept = [
            (line, {name: record[name] for name in ("batch_key", "status")})
            for line, record in zip(lines, records, strict=True)
            if written[record["batch_key"]] == int(record["batch_results"])
            and (record["batch_key"] in wanted or record["status"] != REFUSED)
        ]
    except (ValueError, KeyError, TypeError):
        ours = False
    if not ours:
        raise BreastCADError(
            f"{out.name} exists and is not a batch's output; choose another --out."
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    partial = out.with_name(out.name + ".partial")
    partial.write_text(header + "".join(line for line, _ in kept), "utf-8", newline="")
    partial.replace(out)
    return [record for _, record in kept]

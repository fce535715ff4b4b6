"""A batch's .jsonl or .csv file: read back what is whole in it, rewrite it, and add to it."""

import contextlib
import csv
import json
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from breastcad import disk
from breastcad.batch.keys import Key
from breastcad.errors import BreastCADError
from breastcad.export import table
from breastcad.reading.result.reading import Reading

Record = dict[str, Any]  # one row
KEY, RESULTS = "batch_key", "batch_results"  # which case a row is for, and how many rows it has
_BEFORE_BOOKKEEPING = "schema"
_NEEDED = {"case", "status", "files", "model", "warnings", KEY, RESULTS}


class Output:
    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in (".jsonl", ".csv"):
            raise BreastCADError(f"--out must end in .jsonl or .csv, not '{path.suffix}'.")
        self.path, self._as_csv = path, path.suffix.lower() == ".csv"
        # Columns added since the first release follow the bookkeeping, so that none ever moves.
        added = table.COLUMNS.index(_BEFORE_BOOKKEEPING) + 1
        self._columns = [*table.COLUMNS[:added], KEY, RESULTS, *table.COLUMNS[added:]]
        self._header = table.csv_line(self._columns) if self._as_csv else ""

    def locked(self) -> contextlib.AbstractContextManager[None]:
        real = self.path.resolve()
        return disk.exclusive(
            real.with_name(f".{real.name}.lock"),
            f"Another batch is writing {self.path.name}. Wait for it, or choose another --out.",
        )

    def whole_cases(self) -> list[Record]:
        """The rows of every case that was written to its end."""
        *lines, torn = self._stored().decode("utf-8-sig", errors="replace").split("\n")
        lines = [line for line in lines if line.strip()]
        try:
            records = self._from_csv(lines, torn) if self._as_csv else _from_json(lines, torn)
            if not all(record.keys() >= _NEEDED for record in records):
                raise ValueError("a row without its result")
            written = Counter(Key.parse(record[KEY]) for record in records)
            return [r for r in records if written[Key.parse(r[KEY])] == int(r[RESULTS])]
        except (ValueError, AttributeError, TypeError, csv.Error) as error:
            raise BreastCADError(
                f"{self.path.name} exists and is not a batch's output, or has been edited; choose "
                "another --out."
            ) from error

    def rewrite(self, records: Sequence[Record]) -> None:
        content = self._header.encode() + self._encoded(records)
        if not self.path.exists() or content != self._stored():
            with disk.writing(self.path), disk.replacing(self.path) as partial:
                partial.write_bytes(content)

    def append(self, readings: Sequence[Reading], key: Key) -> None:
        """All of a case's rows, or none."""
        cells = table.table_row if self._as_csv else Reading.to_dict
        records = [cells(r) | {KEY: str(key), RESULTS: len(readings)} for r in readings]
        whole = self.path.stat().st_size
        try:
            with self.path.open("ab") as file:
                file.write(self._encoded(records))
        except OSError as error:
            with contextlib.suppress(OSError):
                os.truncate(self.path, whole)
            raise disk.DiskError(
                f"{self.path} can't be written: {disk.write_failure(error)}. Its finished cases "
                "are kept; run the batch again to go on."
            ) from error

    def _stored(self) -> bytes:
        return self.path.read_bytes() if self.path.is_file() else b""

    def _encoded(self, records: Sequence[Record]) -> bytes:
        if self._as_csv:
            lines = (table.csv_line(map(record.get, self._columns)) for record in records)
        else:
            lines = (json.dumps(record) + "\n" for record in records)
        return "".join(lines).encode(errors="replace")

    def _from_csv(self, lines: list[str], torn: str) -> list[Record]:
        """An earlier release's header is shorter. Its rows get empty cells in the new columns."""
        if not lines:
            if not self._header.startswith(torn):
                raise ValueError("another file's first line")
            return []
        header, *rows = csv.reader(lines)
        if not _NEEDED <= set(header) <= set(self._columns):
            raise ValueError("another table's header")
        return [dict(zip(header, row, strict=True)) for row in rows]


def _from_json(lines: list[str], torn: str) -> list[Record]:
    if not lines and not '{"schema"'.startswith(torn[:9]):
        raise ValueError("another file's first line")
    return [json.loads(line) for line in lines]


def file_names(record: Record) -> list[str]:
    files = record["files"]
    if isinstance(files, str):
        return files.split(" | ") if files else []
    return [entry["file"] for entry in files]

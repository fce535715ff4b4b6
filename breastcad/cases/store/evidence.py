"""What the models made of a list's images. It is replaced, but never edited."""

import functools
import json
import secrets
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pydantic import TypeAdapter

from breastcad.cases.store.files import ListedFile
from breastcad.disk import digest_of
from breastcad.errors import BreastCADError
from breastcad.reading.examination.work import Judgements
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.record import Finding
from breastcad.reading.result.stored import reading_from_json, reading_to_json

NAMES = TypeAdapter(tuple[str, ...])
FINDING = TypeAdapter(Finding)


@dataclass(frozen=True, eq=False)
class Evidence:
    id: str
    files: tuple[str, ...]
    basis: str
    reading: Reading  # without pictures
    damaged: bool = False  # then the reading is a refusal that says so


def basis_of(files: Iterable[ListedFile], model: str) -> str:
    """It changes with anything for which those files must be read again."""
    facts = [
        [file.name, file.content, file.frame, file.said | {"patient": ""}]
        for file in sorted(files, key=lambda file: file.name)
    ]
    return digest_of([model, facts], 24)


def insert(
    database: sqlite3.Connection,
    list_id: str,
    examination: str,
    files: Iterable[str],
    basis: str,
    reading: Reading | str,
) -> str:
    """Returns its id. The reading may be JSON already."""
    text = reading_to_json(reading) if isinstance(reading, Reading) else reading
    new = secrets.token_hex(8)
    row = (new, list_id, examination, json.dumps(list(files)), basis, text)
    database.execute("INSERT INTO evidence VALUES (?, ?, ?, ?, ?, ?, 0, 0)", row)
    return new


def keep(database: sqlite3.Connection, ids: Iterable[str], superseded: bool = False) -> None:
    query = "UPDATE evidence SET kept = 1, superseded = ? WHERE id = ?"
    database.executemany(query, [(superseded, each) for each in ids])


def supersede_all_but(database: sqlite3.Connection, examination: str, ids: Iterable[str]) -> None:
    others = "examination = ? AND id NOT IN (SELECT value FROM json_each(?))"
    values = (examination, json.dumps(list(ids)))
    database.execute(f"DELETE FROM evidence WHERE {others} AND NOT kept", values)
    database.execute(f"UPDATE evidence SET superseded = 1 WHERE {others}", values)


def outdate(database: sqlite3.Connection, ids: Iterable[str]) -> None:
    """Have their files read again, though nothing that is said of them has changed."""
    database.executemany("UPDATE evidence SET basis = '' WHERE id = ?", [(each,) for each in ids])


def add_judgements(
    database: sqlite3.Connection, judgements: Judgements, files: Mapping[str, ListedFile]
) -> None:
    for (place, model), finding in judgements.items():
        row = (files[finding.marks[0].file].position, place, model, FINDING.dump_json(finding))
        database.execute("INSERT OR IGNORE INTO judgements VALUES (?, ?, ?, ?)", row)


@functools.lru_cache(512)
def sound_reading(stored: str) -> Reading | None:
    """None if its row is damaged."""
    try:
        reading = reading_from_json(stored)
        reading.to_dict()  # well-formed JSON can still hold values of which no call can be made
    except (BreastCADError, ArithmeticError, LookupError, ValueError, AssertionError):
        return None
    return reading

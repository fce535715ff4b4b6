"""Lists of cases. Each has one owner, and nobody else can find it."""

import secrets
import sqlite3
import time
from dataclasses import dataclass
from enum import StrEnum

from breastcad.calibration.decisions import BALANCED
from breastcad.cases.store import Store

LONGEST_NAME = 80


class Purpose(StrEnum):
    """It decides how a list's files are read, and what its reader may do."""

    WORKLIST = "worklist"
    ULTRASOUND = "ultrasound"  # what is open in that tab
    CESM = "cesm"
    STUDY = "study"


@dataclass(frozen=True)
class CaseList:
    id: str
    owner: str
    purpose: Purpose
    name: str
    operating_point: str = BALANCED
    open_case: str = ""
    notes: str = ""


def create(store: Store, owner: str, purpose: Purpose, name: str = "") -> CaseList:
    with store.writing() as database:
        return insert(database, owner, purpose, name)


def insert(database: sqlite3.Connection, owner: str, purpose: Purpose, name: str) -> CaseList:
    new = CaseList(secrets.token_hex(8), owner, purpose, name)
    database.execute(
        "INSERT INTO lists (id, owner, purpose, name, operating_point, used) VALUES (?,?,?,?,?,?)",
        (new.id, owner, purpose, name, new.operating_point, time.time()),
    )
    return new


def lists_of(store: Store, owner: str, purpose: Purpose) -> list[CaseList]:
    """The newest first."""
    query = "SELECT * FROM lists WHERE owner = ? AND purpose = ? ORDER BY rowid DESC"
    with store.reading() as database:
        return [from_row(row) for row in database.execute(query, (owner, purpose))]


def save(store: Store, changed: CaseList) -> None:
    """This counts as a use, from which the list's keep time runs."""
    with store.writing() as database:
        database.execute(
            "UPDATE lists SET name = :name, operating_point = :operating_point, used = :used, "
            "open_case = :open_case, notes = :notes WHERE id = :id",
            vars(changed) | {"used": time.time()},
        )


def touch(store: Store, list_id: str) -> None:
    if store.keep_seconds is not None:
        with store.writing() as database:
            database.execute("UPDATE lists SET used = ? WHERE id = ?", (time.time(), list_id))


def delete(store: Store, list_id: str) -> None:
    """With its opinions, and every image that no other list holds."""
    with store.writing() as database:
        database.execute("DELETE FROM lists WHERE id = ?", (list_id,))
    store.remove_unlisted_images()


def expired(store: Store) -> list[str]:
    if store.keep_seconds is None:
        return []
    with store.reading() as database:
        last = time.time() - store.keep_seconds
        return [row[0] for row in database.execute("SELECT id FROM lists WHERE used < ?", (last,))]


def from_row(row: sqlite3.Row) -> CaseList:
    return CaseList(
        row["id"],
        row["owner"],
        Purpose(row["purpose"]),
        row["name"],
        row["operating_point"],
        row["open_case"],
        row["notes"],
    )

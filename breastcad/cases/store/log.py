"""The reader's work and opinions, which are only ever added; and which results they have seen."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple
from datetime import UTC, datetime

from pydantic import TypeAdapter

from breastcad.cases.store.evidence import keep
from breastcad.cases.store.files import ListedFile
from breastcad.reading.examination.opinions import Recorded
from breastcad.reading.examination.work import Entry

ENTRIES = TypeAdapter(tuple[Entry, ...])


def now() -> str:
    return datetime.now(UTC).isoformat("T", "seconds")


def add_step(
    database: sqlite3.Connection,
    list_id: str,
    entries: Sequence[Entry],
    anchors: Iterable[ListedFile],
    reader: str = "",
) -> int:
    """Returns its number."""
    row = (list_id, ENTRIES.dump_json(tuple(entries)).decode(), reader, now())
    number = database.execute("INSERT INTO work VALUES (NULL, ?, ?, ?, ?)", row).lastrowid or 0
    rows = [(file.position, number) for file in anchors]
    database.executemany("INSERT OR IGNORE INTO work_anchors VALUES (?, ?)", rows)
    return number


def anchor_as(database: sqlite3.Connection, number: int, other: int) -> set[str]:
    """An undoing must be found wherever the step that it undoes is. Returns those examinations."""
    query = "INSERT INTO work_anchors SELECT file, ? FROM work_anchors WHERE number = ?"
    database.execute(query, (number, other))
    query = "SELECT examination FROM work_anchors JOIN files ON position = file WHERE number = ?"
    return {row[0] for row in database.execute(query, (number,))}


def add_opinion(
    database: sqlite3.Connection,
    list_id: str,
    opinion: Recorded,
    anchors: Iterable[ListedFile],
    evidence: Sequence[str],
) -> None:
    files, name, *rest, _ = astuple(opinion)
    row = (list_id, json.dumps(files), name, json.dumps(evidence), *rest)
    number = database.execute(f"INSERT INTO opinions VALUES (NULL{', ?' * 11})", row).lastrowid
    rows = [(file.position, number) for file in anchors]
    database.executemany("INSERT INTO opinion_anchors VALUES (?, ?)", rows)
    keep(database, evidence)


def latest_numbers(database: sqlite3.Connection, list_id: str) -> tuple[int | None, ...]:
    """Of the list's last step, opinion and evidence."""
    query = "SELECT max(rowid) FROM {} WHERE list_id = ?"
    tables = ("work", "opinions", "evidence")
    return tuple(database.execute(query.format(each), (list_id,)).fetchone()[0] for each in tables)


def unseen(
    database: sqlite3.Connection, list_id: str, contents: Iterable[str], viewer: str
) -> list[str]:
    """As `note_seen` takes them. `viewer` is empty for the list's owner."""
    entries = (f"{content} {viewer}".strip() for content in contents)
    query = "SELECT 1 FROM seen WHERE content = ? AND list_id = ?"
    return [each for each in entries if not database.execute(query, (each, list_id)).fetchone()]


def note_seen(database: sqlite3.Connection, list_id: str, entries: Iterable[str]) -> None:
    database.executemany("REPLACE INTO seen VALUES (?, ?)", [(list_id, each) for each in entries])


def has_seen(
    database: sqlite3.Connection, viewers: Collection[str], contents: Iterable[str]
) -> bool:
    """Whether any of those readers was sent the result of any of those images, in any list."""
    query = """
        SELECT content, owner FROM seen JOIN lists ON id = list_id
        WHERE content BETWEEN :content AND :content || '!'
    """
    rows = (row for each in contents for row in database.execute(query, {"content": each}))
    return any((str(entry).partition(" ")[2] or owner) in viewers for entry, owner in rows)

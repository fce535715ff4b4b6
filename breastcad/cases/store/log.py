"""The reader's work, opinions and signed reports, which are only ever added; and what was seen."""

import json
import secrets
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple
from datetime import UTC, datetime

from pydantic import TypeAdapter

from breastcad.cases.store.evidence import keep
from breastcad.cases.store.files import ListedFile
from breastcad.reading.examination.opinions import Recorded
from breastcad.reading.examination.signed import Version
from breastcad.reading.examination.work import Author, Entry

ENTRIES, VERSION = TypeAdapter(tuple[Entry, ...]), TypeAdapter(Version)


def now() -> str:
    return datetime.now(UTC).isoformat("T", "seconds")


def add_step(
    database: sqlite3.Connection,
    list_id: str,
    examination: str,
    entries: Sequence[Entry],
    anchors: Iterable[ListedFile],
    by: Author,
) -> None:
    """`anchors` are the images that it follows to another examination."""
    text = ENTRIES.dump_json(tuple(entries)).decode()
    token = secrets.token_hex(8)
    row = (list_id, text, by.name, now(), examination, by.key, token)
    number = database.execute("INSERT INTO work VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
    rows = [(file.position, number) for file in anchors]
    database.executemany("INSERT OR IGNORE INTO work_anchors VALUES (?, ?)", rows)


def add_opinion(
    database: sqlite3.Connection,
    list_id: str,
    examination: str,
    opinion: Recorded,
    evidence: Sequence[str],
) -> None:
    files, name, *rest, _ = astuple(opinion)
    row = (list_id, json.dumps(files), name, json.dumps(evidence), *rest, examination)
    database.execute(f"INSERT INTO opinions VALUES (NULL{', ?' * 12})", row)
    keep(database, evidence)


def add_version(
    database: sqlite3.Connection, list_id: str, examination: str, version: Version
) -> None:
    row = (list_id, examination, VERSION.dump_json(version).decode())
    database.execute("INSERT INTO reports VALUES (NULL, ?, ?, ?)", row)


def latest_numbers(database: sqlite3.Connection, list_id: str) -> tuple[int | None, ...]:
    """Of the list's last step, opinion and signed report."""
    query = "SELECT max(rowid) FROM {} WHERE list_id = ?"
    tables = ("work", "opinions", "reports")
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

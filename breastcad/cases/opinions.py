"""Opinions are only ever added. Each has its reader, its time, and if the model had been seen."""

import sqlite3
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from breastcad.calibration.decisions import parse_category
from breastcad.cases.lists import CaseList
from breastcad.cases.store import Store

FIRST, FINAL = "first", "final"


@dataclass(frozen=True)
class Recorded:
    case_id: str
    stage: str
    category: str
    reader: str
    time: str  # ISO 8601, in UTC
    model_seen: bool
    suspicion: int | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class Answer:
    """An opinion as the reader gives it."""

    stage: str
    category: str
    reader: str = ""
    suspicion: int | None = None
    seconds: float | None = None


def record(
    store: Store, viewers: Collection[str], case_id: str, contents: Collection[str], answer: Answer
) -> None:
    """It is on the disk when this returns. A second first opinion, or a repeat, is ignored.

    `contents` are those of the case's images, whose result the reader may have seen in any list, as
    any of `viewers`.
    """
    category, now = parse_category(answer.category), datetime.now(UTC).isoformat("T", "seconds")
    with store.writing() as database:
        query = "SELECT stage, category FROM opinions WHERE case_id = ? ORDER BY number"
        earlier = [tuple(row) for row in database.execute(query, (case_id,))]
        due = FINAL if earlier else FIRST
        if answer.stage != due or earlier[-1:] == [(FINAL, category)]:
            return
        seen = due == FINAL or not _seen(database, viewers).isdisjoint(contents)
        database.execute(
            "INSERT INTO opinions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            (case_id, due, category, answer.reader, now, seen, answer.suspicion, answer.seconds),
        )


def note_seen(store: Store, of: CaseList, contents: Collection[str], viewer: str) -> None:
    """Call it before the results of those images are sent to the viewer."""
    contents = contents if viewer == of.owner else [f"{each} {viewer}" for each in contents]
    with store.reading() as database:
        rows = database.execute("SELECT content FROM seen WHERE list_id = ?", (of.id,))
        new = set(contents) - {row[0] for row in rows}
    if new:
        with store.writing() as database:
            database.executemany("REPLACE INTO seen VALUES (?, ?)", [(of.id, each) for each in new])


def select(database: sqlite3.Connection, list_id: str) -> list[Recorded]:
    rows = database.execute(
        "SELECT case_id, stage, category, reader, time, model_seen, suspicion, seconds "
        "FROM opinions JOIN cases ON cases.id = case_id WHERE list_id = ? ORDER BY number",
        (list_id,),
    )
    return [replace(Recorded(*row), model_seen=bool(row["model_seen"])) for row in rows]


def _seen(database: sqlite3.Connection, viewers: Collection[str]) -> set[str]:
    rows = database.execute("SELECT content, owner FROM seen JOIN lists ON id = list_id")
    entries = ((str(entry).partition(" "), owner) for entry, owner in rows)
    return {content for (content, _, viewer), owner in entries if (viewer or owner) in viewers}

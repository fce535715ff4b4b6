"""A list's examinations: their order, which wait to be read, and which share something.

Nothing here opens an examination, so its cost hardly grows with the list.
"""

import json
import secrets
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from breastcad.cases.store.patients import first_of
from breastcad.reading.sorting.identifiers import PatientIdentifiers, plain
from breastcad.reading.sorting.visits import MOST_VISITS


@dataclass(frozen=True)
class Totals:
    examinations: int = 0
    unanswered: int = 0
    read: int = 0  # of readings, as are the next two
    refused: int = 0
    damaged: int = 0
    waiting: int = 0  # to be read
    failure: str = ""  # why one could not be read; it will be tried again


@dataclass(frozen=True)
class Order:
    """A list's examinations as the reader sees them."""

    list_id: str
    ranked: bool = False  # by suspicion, and else as they were added
    search: str = ""

    def ids(
        self, database: sqlite3.Connection, start: int = 0, count: int = -1, where: str = "1"
    ) -> list[str]:
        by = "suspicion DESC, position" if self.ranked else "position"
        query = f"SELECT id {self._rows} AND {where} ORDER BY {by} LIMIT :count OFFSET :start"
        rows = database.execute(query, self._values | {"start": start, "count": count})
        return [row[0] for row in rows]

    def size(self, database: sqlite3.Connection) -> int:
        return int(database.execute(f"SELECT count(*) {self._rows}", self._values).fetchone()[0])

    def place_of(self, database: sqlite3.Connection, examination: str) -> int:
        """How many come before it."""
        query = "SELECT suspicion, position FROM examinations WHERE id = ?"
        own = dict(database.execute(query, (examination,)).fetchone() or {})
        before = "position < :position"
        if self.ranked:
            before = f"suspicion >= :suspicion AND (suspicion > :suspicion OR {before})"
        query = f"SELECT count(*) {self._rows} AND {before}"
        return int(database.execute(query, self._values | own).fetchone()[0]) if own else 0

    def first_unanswered(self, database: sqlite3.Connection, count: int) -> list[str]:
        return self.ids(database, 0, count, "unanswered")

    @property
    def _rows(self) -> str:
        matching = " AND instr(names, :search)" if self.search else ""
        return f"FROM examinations WHERE list_id = :list{matching}"

    @property
    def _values(self) -> dict[str, object]:
        return {"list": self.list_id, "search": plain(self.search)}


def insert(
    database: sqlite3.Connection,
    list_id: str,
    patient: str,
    files: Sequence[PatientIdentifiers] = (),
    why_apart: str = "",
) -> str:
    """At the list's end, with the date of those files. Returns its id."""
    query = """
        INSERT INTO examinations (id, list_id, patient, why_apart, position) VALUES (
            ?1, ?2, ?3, ?4,
            (SELECT coalesce(max(position), 0) + 1 FROM examinations WHERE list_id = ?2)
        )
    """
    key = secrets.token_hex(8)
    database.execute(query, (key, list_id, patient, why_apart))
    complete(database, key, files)
    return key


def complete(
    database: sqlite3.Connection, examination: str, files: Sequence[PatientIdentifiers]
) -> None:
    """With the date and the age that those files give, where it has none yet."""
    for fact in ("date", "age"):
        query = f"UPDATE examinations SET {fact} = ? WHERE id = ? AND {fact} = ''"
        database.execute(query, (first_of(files, fact), examination))


def set_date(database: sqlite3.Connection, examination: str, date: str) -> None:
    database.execute("UPDATE examinations SET date = ? WHERE id = ?", (date, examination))


def set_amending(database: sqlite3.Connection, examination: str, amending: bool) -> None:
    database.execute("UPDATE examinations SET amending = ? WHERE id = ?", (amending, examination))


def totals(database: sqlite3.Connection, list_id: str) -> Totals:
    sums = ", ".join(f"total({name})" for name in ("unanswered", "read", "refused", "damaged"))
    query = f"SELECT count(*), {sums} FROM examinations WHERE list_id = ?"
    size, unanswered, read, refused, damaged = map(
        int, database.execute(query, (list_id,)).fetchone()
    )
    query = "SELECT count(*), coalesce(max(failure), '') FROM unread WHERE list_id = ?"
    waiting, failure = database.execute(query, (list_id,)).fetchone()
    return Totals(size, unanswered, read, refused, damaged, waiting, failure)


def sharing(
    database: sqlite3.Connection, list_ids: Iterable[str], links: Iterable[str]
) -> list[str]:
    """Those lists' examinations that have any of those links, unless a great many have it."""
    query = """
        SELECT examination FROM links WHERE link = ? AND list_id IN (SELECT value FROM json_each(?))
        LIMIT ?
    """
    found: list[str] = []
    lists = json.dumps(list(list_ids))
    for link in sorted(links):
        own = [row[0] for row in database.execute(query, (link, lists, MOST_VISITS + 1))]
        found += own if len(own) <= MOST_VISITS else []
    return list(dict.fromkeys(found))


def move(database: sqlite3.Connection, files: Iterable[str], source: str, target: str) -> None:
    """Evidence goes along if all of its files do, and is outdated if only some do."""
    query = "UPDATE files SET examination = ?, doubted = 0 WHERE examination = ? AND name = ?"
    database.executemany(query, [(target, source, name) for name in files])
    held_by = """
        examination = :source AND json_valid(files) AND {} EXISTS (
            SELECT value FROM json_each(evidence.files)
            EXCEPT SELECT name FROM files WHERE examination = :{}
        )
    """
    ids = {"source": source, "target": target}
    whole, torn = held_by.format("NOT", "target"), held_by.format("", "source")
    database.execute(f"UPDATE evidence SET examination = :target WHERE {whole}", ids)
    database.execute(f"UPDATE evidence SET superseded = 1 WHERE {torn}", ids)
    database.execute("UPDATE examinations SET why_apart = '' WHERE id IN (:source, :target)", ids)


def leave_unread(database: sqlite3.Connection, examination: str, is_new: bool = False) -> None:
    query = """
        REPLACE INTO unread (examination, list_id, is_new)
        SELECT id, list_id, ? FROM examinations WHERE id = ?
    """
    database.execute(query, (is_new, examination))


def queue_entry(database: sqlite3.Connection, examination: str) -> tuple[int, str] | None:
    """If it waits to be read: its place in the queue, and why the last attempt failed."""
    query = "SELECT turn, failure FROM unread WHERE examination = ?"
    row = database.execute(query, (examination,)).fetchone()
    return row and (row["turn"], row["failure"])


def next_unread(database: sqlite3.Connection, failed_too: bool) -> list[str]:
    """One of every list that has any."""
    query = """
        SELECT (
            SELECT examination FROM unread WHERE list_id = lists.id AND (? OR failure = '')
            ORDER BY failure, is_new, turn LIMIT 1
        ) FROM lists
    """
    return [row[0] for row in database.execute(query, (failed_too,)) if row[0]]


def leave_queue(database: sqlite3.Connection, turn: int, failure: str = "") -> bool:
    """False if the turn has gone, as the examination has changed again or was deleted."""
    if failure:
        query = "UPDATE unread SET failure = ? WHERE turn = ?"
        return bool(database.execute(query, (failure, turn)).rowcount)
    return bool(database.execute("DELETE FROM unread WHERE turn = ?", (turn,)).rowcount)

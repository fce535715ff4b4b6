"""A list's examinations: their order, which wait to be read, and which share something.

Nothing here opens an examination, so its cost hardly grows with the list.
"""

import secrets
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

from breastcad.reading.sorting.visits import MOST_VISITS
from breastcad.reading.sorting.whose import plain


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
        matching = " AND instr(names, :search)" * bool(self.search)
        return f"FROM examinations WHERE list_id = :list{matching}"

    @property
    def _values(self) -> dict[str, object]:
        return {"list": self.list_id, "search": plain(self.search)}


def insert(database: sqlite3.Connection, list_id: str, why_apart: str = "", key: str = "") -> str:
    """Returns its id, which is `key` if one is given."""
    row = (key := key or secrets.token_hex(8), list_id, why_apart)
    query = "INSERT OR IGNORE INTO examinations (id, list_id, why_apart) VALUES (?, ?, ?)"
    database.execute(query, row)
    return key


def totals(database: sqlite3.Connection, list_id: str) -> Totals:
    sums = ", ".join(f"total({name})" for name in ("unanswered", "read", "refused", "damaged"))
    query = f"SELECT count(*), {sums} FROM examinations WHERE list_id = ?"
    size, unanswered, read, refused, damaged = map(
        int, database.execute(query, (list_id,)).fetchone()
    )
    query = "SELECT count(*), coalesce(max(failure), '') FROM unread WHERE list_id = ?"
    waiting, failure = database.execute(query, (list_id,)).fetchone()
    return Totals(size, unanswered, read, refused, damaged, waiting, failure)


def sharing(database: sqlite3.Connection, list_id: str, links: Iterable[str]) -> list[str]:
    """The list's examinations that have any of those links, unless a great many have it."""
    query = "SELECT examination FROM links WHERE link = ? AND list_id = ? LIMIT ?"
    found: list[str] = []
    for link in sorted(links):
        own = [row[0] for row in database.execute(query, (link, list_id, MOST_VISITS + 1))]
        found += own if len(own) <= MOST_VISITS else []
    return list(dict.fromkeys(found))


def move(
    database: sqlite3.Connection, list_id: str, files: Iterable[str], source: str, target: str
) -> None:
    """Evidence goes along if all of its files do."""
    insert(database, list_id, key=target)
    query = "UPDATE files SET examination = ? WHERE examination = ? AND name = ?"
    database.executemany(query, [(target, source, name) for name in files])
    query = """
        UPDATE evidence SET examination = :target WHERE examination = :source AND json_valid(files)
        AND NOT EXISTS (
            SELECT value FROM json_each(evidence.files)
            EXCEPT SELECT name FROM files WHERE examination = :target
        )
    """
    database.execute(query, {"source": source, "target": target})
    database.execute("UPDATE examinations SET why_apart = '' WHERE id IN (?, ?)", (source, target))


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

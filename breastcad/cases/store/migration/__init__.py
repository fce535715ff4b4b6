"""Make a store's tables, or bring an earlier format up to date. It happens whole or not at all."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from breastcad.cases.store import opening
from breastcad.cases.store.migration import from_1, from_2
from breastcad.cases.store.migration.patients import give_patients

FORMAT = 3
_SCHEMA = Path(__file__).parents[1] / "schema.sql"


def bring_up_to_date(database: sqlite3.Connection, image: Callable[[str], Path]) -> None:
    """`image` gives the stored copy of a content."""
    database.execute("BEGIN IMMEDIATE")
    found = database.execute("PRAGMA user_version").fetchone()[0]  # another process may be first
    if found == 1:
        old = from_1.take_tables(database)
        _make_tables(database)
        from_1.migrate(database, old, image)
    elif found == 2:
        reports = from_2.alter_tables(database)
        _make_tables(database)
        from_2.add_reports(database, reports)
    elif found == 0:
        _make_tables(database)
    if found < FORMAT:
        give_patients(database)
        for (examination,) in database.execute("SELECT id FROM examinations").fetchall():
            opening.refresh(database, examination)
        database.execute(f"PRAGMA user_version = {FORMAT}")
    database.execute("COMMIT")


def _make_tables(database: sqlite3.Connection) -> None:
    statement = ""
    for line in _SCHEMA.read_text("utf-8").splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            database.execute(statement)  # a script would end the transaction
            statement = ""

"""Read the files that are waiting in a store's lists, a tie at a time, with the lists in turn."""

from collections.abc import Collection
from dataclasses import dataclass

from breastcad.cases import files, lists, readings
from breastcad.cases.store import Store
from breastcad.models.lock import Urgency, with_urgency
from breastcad.reading.case import Case, read_case
from breastcad.reading.failure import PassingFailure, guarded
from breastcad.settings import Settings


@dataclass(frozen=True)
class Waiting:
    count: int = 0  # of ties
    failure: str = ""  # why one could not be read; it will be tried again


def waiting(store: Store, list_id: str) -> Waiting:
    query = "SELECT count(*), coalesce(max(failure), '') FROM unread WHERE list_id = ?"
    with store.reading() as database:
        return Waiting(*database.execute(query, (list_id,)).fetchone())


def retry(store: Store, of: lists.CaseList, names: Collection[str]) -> set[str]:
    """Have those of the files read again that have no result; returns their names."""
    standing = (case for case in readings.cases_of(store, of) if not case.superseded)
    unread = set(names) - {image.file for case in standing for image in case.reading.images}
    with store.writing() as database:
        due = [f for f in files.select(database, of.id) if f.name in unread and not f.problem]
        for tie in {file.tie for file in due}:
            files.leave_unread(database, of.id, tie)
    return {file.name for file in due}


def read_all_again(store: Store, of: lists.CaseList) -> None:
    with store.writing() as database:
        for tie in dict.fromkeys(file.tie for file in files.select(database, of.id)):
            files.leave_unread(database, of.id, tie)


def read_a_round(store: Store, settings: Settings, failed_too: bool = False) -> bool:
    """One tie of every list that has any; returns whether one was read."""
    # A correction goes before the files that have never been read.
    query = (
        f"SELECT turn, tie, {lists.COLUMNS} FROM unread JOIN lists ON lists.id = list_id "
        "WHERE ? OR failure = '' ORDER BY failure != '', "
        "NOT EXISTS (SELECT 1 FROM cases WHERE list_id = lists.id AND tie = unread.tie), turn"
    )
    with store.reading() as database:
        rows = database.execute(query, (failed_too,)).fetchall()
    firsts = {row["id"]: row for row in reversed(rows)}.values()
    read = [_read(store, settings, lists.from_row(row), row["tie"], row["turn"]) for row in firsts]
    return any(read)


def _read(store: Store, settings: Settings, of: lists.CaseList, tie: str, turn: int) -> bool:
    tied = [file for file in files.files_of(store, of.id) if file.tie == tie]
    sources = (file.source(store) for file in tied)
    settings = settings.with_models(of.model)
    with with_urgency(Urgency.BACKLOG):
        read = guarded(lambda: read_case(Case(tuple(sources)), settings)) if tied else []
    failure = next((each.message for each in read if isinstance(each, PassingFailure)), "")
    with store.writing() as database:
        if failure:
            database.execute("UPDATE unread SET failure = ? WHERE turn = ?", (failure, turn))
        # Its turn has gone if the list was deleted meanwhile, or the tie's files changed again.
        elif database.execute("DELETE FROM unread WHERE turn = ?", (turn,)).rowcount:
            readings.save_tie(database, of, tie, tied, read)
    return not failure

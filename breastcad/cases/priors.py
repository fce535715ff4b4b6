"""A patient's other visits, and the examinations that lie near one in its list."""

import sqlite3
from collections.abc import Collection

from breastcad.cases.store import examinations, opening, patients
from breastcad.cases.store.saved import Saved
from breastcad.reading.sorting.visits import links_of


def priors_of(database: sqlite3.Connection, own: Saved, list_ids: Collection[str]) -> list[Saved]:
    """In those lists, the latest first. Another list's copy of the same images is left out."""
    found, pictures = [], {file.content for file in own.files.values()}
    for other in opening.load_each(database, patients.examinations_of(database, own.patient.id)):
        its = {file.content for file in other.files.values()}
        is_copy = other.list_id != own.list_id and its <= pictures and other.id not in own.linked
        if other.list_id in list_ids and own.may_follow(other) and not is_copy:
            found.append(other)
            pictures |= its
    return sorted(found, key=lambda each: each.date, reverse=True)


def near(database: sqlite3.Connection, own: Saved, most: int) -> list[Saved]:
    """Her other examinations in its list; and those with a like name or folder, if few."""
    links = links_of(file.identifiers for file in own.files.values())
    alike = examinations.sharing(database, [own.list_id], links)
    ids = [
        *patients.examinations_of(database, own.patient.id),
        *(alike if len(alike) < most else ()),
    ]
    others = opening.load_each(database, [key for key in ids if key != own.id])
    return [other for other in others if other.list_id == own.list_id]

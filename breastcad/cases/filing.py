"""Whose images they are, once they have arrived. Only the reader changes that."""

import datetime
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from breastcad.cases import changes
from breastcad.cases.store import examinations, files, log, opening, patients
from breastcad.cases.store.connection import Store
from breastcad.cases.store.saved import Saved
from breastcad.errors import RefusedError
from breastcad.reading.examination.work import Author, Refiled
from breastcad.reading.sorting.identifiers import PatientIdentifiers
from breastcad.reading.sorting.visits import conflict_between


@dataclass(frozen=True)
class Move:
    images: Mapping[str, Sequence[str]]  # their names, by the examination that has them
    to: str = ""  # an examination's id; without one they become a new patient's
    as_new_visit: bool = False  # of that examination's patient


def question(sources: Sequence[Saved], move: Move, target: Saved | None) -> str:
    """What the reader must agree to first; empty where it crosses neither patients nor dates."""
    moved = [own.members[name].identifiers for own in sources for name in move.images[own.id]]
    everyone = [*sources, *filter(None, [target])]
    if len({own.patient.id for own in everyone}) > 1:
        staying = [file.identifiers for file in target.sorted_here] if target else moved
        why = conflict_between([*staying, *(own.patient.tags for own in everyone)], moved)
        whom = f", {target.name}" if target and target.name else ""
        caution = f" Take care: {why}." if why else ""
        return f"These images would go to another patient{whom}.{caution}"
    if target is None:
        return "These images would go to a new patient."
    dates = sorted({own.date for own in (sources if move.as_new_visit else everyone)} - {""})
    if len(dates) > 1:
        return f"This would put images from {' and '.join(dates)} in one examination."
    return ""


def move_images(store: Store, move: Move, by: Author, agreed_to: str = "") -> str:
    """Their marks and terms go with them. Text, opinions and reports stay where they are.

    Returns a question, and changes nothing, unless the reader has agreed to that very question.
    """
    with store.writing() as database:
        sources = [changes.unlocked(database, key) for key in move.images]
        if not all(own.files.keys() >= set(move.images[own.id]) for own in sources):
            raise RefusedError("Some of those images have just been moved, so nothing was changed.")
        target = opening.load(database, move.to) if move.to else None
        if move.to and target is None:
            raise RefusedError(changes.GONE)
        if target and not move.as_new_visit:
            if target.is_locked:
                raise RefusedError("That examination is signed. Amend it first, and then move.")
            if not (sources := [own for own in sources if own.id != target.id]):
                raise RefusedError("Those images are in that examination already.")
        if (asked := question(sources, move, target)) and asked != agreed_to:
            return asked
        names = [name for own in sources for name in move.images[own.id]]
        moved = [own.members[name].identifiers for own in sources for name in move.images[own.id]]
        key, list_id = move.to, sources[0].list_id
        if target is None or move.as_new_visit:
            patient = target.patient if target else patients.propose(_unnamed(moved), names)
            patients.save(database, patient)
            dated = [*moved, *(own.identity for own in sources)]
            key = examinations.insert(database, list_id, patient.id, dated)
        for own in sources:
            examinations.move(database, move.images[own.id], own.id, key)
        involved = {own.patient.id for own in (*sources, *filter(None, [target]))}
        if target is None or len(involved) > 1:
            for each in involved:
                _call_after_her_own_files(database, each)
        for each in (*(own.id for own in sources), key):
            log.add_step(database, list_id, each, [Refiled()], [], by)
            examinations.leave_unread(database, each)
            opening.refresh(database, each)
    return ""


def _call_after_her_own_files(database: sqlite3.Connection, patient: str) -> None:
    """She must not go by an image that was another woman's. A signed report keeps its patient."""
    keys = patients.examinations_of(database, patient)
    visits = opening.load_each(database, keys)
    own = next(filter(None, (visit.sorted_here for visit in visits)), None)
    if own and not any(visit.versions for visit in visits):
        anew = patients.propose([file.identifiers for file in own], [file.name for file in own])
        anew = patients.completed(
            anew, [file.identifiers for x in visits for file in x.sorted_here]
        )
        before = visits[0].patient
        label = before.label if any(before.label in file.name for file in own) else anew.label
        patients.save(database, replace(before, label=label, tags=anew.tags))
        for key in keys:
            opening.refresh(database, key)


def _unnamed(moved: Sequence[PatientIdentifiers]) -> list[PatientIdentifiers]:
    """The reader has said that they are not the patient whom a manifest gave."""
    return [replace(each, patient="") for each in moved]


def vouch(store: Store, own: Saved) -> None:
    """The reader says that its files are all one patient's."""
    with changes.editing(store, own) as (database, own):
        files.vouch_for(database, own.id)


def rename(store: Store, own: Saved, by: Author, name: str) -> int:
    """It only renames her. Returns how many other patients of the list are called the same."""
    with changes.editing(store, own) as (database, own):
        patient = replace(own.patient, name=name)
        patients.save(database, patient)
        log.add_step(database, own.list_id, own.id, [Refiled("the patient's name")], [], by)
        for key in patients.examinations_of(database, patient.id):
            opening.refresh(database, key)
        return patients.namesakes(database, patient, own.list_id) if name else 0


def set_date(store: Store, own: Saved, by: Author, typed: str) -> None:
    try:
        date = typed and datetime.date.fromisoformat(typed).isoformat()
    except ValueError:
        raise RefusedError(f"'{typed}' is not a date. Type it as 2025-03-31.") from None
    with changes.editing(store, own) as (database, own):
        examinations.set_date(database, own.id, date)
        log.add_step(database, own.list_id, own.id, [Refiled("the date")], [], by)

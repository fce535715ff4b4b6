"""A list's cases: each is a stored reading, with the opinions that have been given on it."""

import functools
import secrets
import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from breastcad.calibration.decisions import BALANCED
from breastcad.cases import opinions
from breastcad.cases.files import ListedFile
from breastcad.cases.lists import CaseList, Purpose
from breastcad.cases.opinions import FINAL, FIRST, Recorded
from breastcad.cases.store import Store
from breastcad.disk import digest_of
from breastcad.errors import BreastCADError
from breastcad.imaging.kinds import Modality
from breastcad.imaging.names import labels_from_name, residue
from breastcad.reading.marks import at_readers_scales
from breastcad.reading.result import Reading
from breastcad.reading.stored import reading_from_json, reading_to_json

_NAME_LENGTH = 24  # of a fingerprint, or a patient
_DAMAGED = "its stored reading is damaged. Add its files again to have it read; its opinions stay."


@dataclass(frozen=True, eq=False)
class StoredCase:
    id: str
    patient: str  # the same for all of one patient's cases, and never shown
    reading: Reading  # with its edits and opinions, at the list's operating point; no pictures
    opinions: tuple[Recorded, ...] = ()
    superseded: bool = False
    damaged: bool = False  # then the reading is a refusal that says so

    @property
    def file_names(self) -> list[str]:
        """Of a damaged case only the first is known, after which it is named."""
        return [self.reading.case] if self.damaged else [i.file for i in self.reading.images]

    @property
    def is_finished(self) -> bool:
        return any(opinion.stage == FINAL for opinion in self.opinions)


def cases_of(store: Store, of: CaseList) -> list[StoredCase]:
    """In the order of their files. Those that were superseded are there for their opinions."""
    with store.reading() as database:
        given = defaultdict(list)
        for opinion in opinions.select(database, of.id):
            given[opinion.case_id].append(opinion)
        query = (
            "SELECT cases.*, files.name FROM cases LEFT JOIN files USING (position, list_id) "
            "WHERE list_id = ? ORDER BY position, cases.rowid"
        )
        rows = database.execute(query, (of.id,)).fetchall()
    cases = []
    for row in rows:
        own = tuple(given[row["id"]])
        reading = _opened(row["reading"], of.operating_point, own)
        name = f"Case {row['position']}" if of.purpose is Purpose.STUDY else str(row["name"] or "")
        shown = reading or Reading.refusal(name, f"{name}: {_DAMAGED}")
        facts = (own, bool(row["superseded"]), not reading)
        cases.append(StoredCase(row["id"], str(row["patient"]), shown, *facts))
    return cases


def sound_reading(stored: str) -> Reading | None:
    """None if its row is damaged."""
    return _opened(stored, BALANCED, ())


def save_edits(store: Store, case_id: str, edited: Reading) -> None:
    with store.writing() as database:
        database.execute("UPDATE cases SET reading = ? WHERE id = ?", (_closed(edited), case_id))


def save_other_frame(
    database: sqlite3.Connection, case_id: str, reading: Reading, files: Mapping[str, ListedFile]
) -> None:
    """It stays the same case, as the reader's opinions are of the whole clip."""
    database.execute("UPDATE cases SET reading = ? WHERE id = ?", (_closed(reading), case_id))
    query = "UPDATE OR IGNORE cases SET fingerprint = ? WHERE id = ?"
    database.execute(query, (_fingerprint(reading, files), case_id))


def save_tie(
    database: sqlite3.Connection,
    of: CaseList,
    tie: str,
    files: Sequence[ListedFile],
    readings: Sequence[Reading],
) -> list[str]:
    """Put these readings of a tie's files in the place of its earlier ones; returns their ids.

    A case with the same files as before is the same case, and keeps its opinions. So does one whose
    files come back together after they were parted.
    """
    database.execute("UPDATE cases SET superseded = 1 WHERE list_id = ? AND tie = ?", (of.id, tie))
    named, ids = {file.name: file for file in files}, []
    for reading in readings:
        own = [named[image.file] for image in reading.images]
        fingerprint = _fingerprint(reading, named, tie)
        query = "SELECT id, reading FROM cases WHERE list_id = ? AND fingerprint = ?"
        earlier = database.execute(query, (of.id, fingerprint)).fetchone()
        ids.append(earlier["id"] if earlier else secrets.token_hex(8))
        old = earlier and sound_reading(earlier["reading"])
        if old and old.model != reading.model:
            old = _swap_models(database, of.id, fingerprint, old, reading)
        kept = _with_edits(reading, old) if old else reading
        first = own or ([named[reading.case]] if reading.case in named else files)
        position = min((file.position for file in first), default=0)
        patient = _patient_of(reading, named, tie, of.purpose) or fingerprint
        insert(database, of.id, ids[-1], kept, position, fingerprint, tie, patient)
    return ids


def insert(
    database: sqlite3.Connection,
    list_id: str,
    case_id: str,
    reading: Reading,
    position: int,
    fingerprint: str,
    tie: str,
    patient: str,
) -> None:
    database.execute(
        "INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?, ?, 0) ON CONFLICT (id) DO UPDATE SET "
        "(tie, position, patient, reading, superseded) = "
        "(excluded.tie, excluded.position, excluded.patient, excluded.reading, 0)",
        (case_id, list_id, fingerprint, tie, position, patient, _closed(reading)),
    )


def forget_opened() -> None:
    """So that a deleted list leaves nothing in memory."""
    _opened.cache_clear()


@functools.lru_cache(4096)  # every event opens the whole list, and little of it has changed
def _opened(stored: str, operating_point: str, given: tuple[Recorded, ...]) -> Reading | None:
    latest = {opinion.stage: opinion for opinion in given}
    first, final = latest.get(FIRST), latest.get(FINAL)
    try:
        reading = replace(
            reading_from_json(stored),
            chosen_point=operating_point,
            first_opinion=first.category if first else None,
            final_opinion=final.category if final else None,
            model_seen_first=first.model_seen if first else None,
        )
        reading.to_dict()  # well-formed JSON can still hold values of which no call can be made
    except (BreastCADError, ArithmeticError, LookupError, ValueError, AssertionError):
        return None
    return reading


def _fingerprint(reading: Reading, files: Mapping[str, ListedFile], tie: str = "") -> str:
    held = [(image.file, files[image.file].content, image.frame) for image in reading.images]
    return digest_of(sorted(held) or [tie, reading.case], _NAME_LENGTH)


def _closed(reading: Reading) -> str:
    """Opinions have a table of their own, in which they can't be changed."""
    bare = replace(reading, first_opinion=None, final_opinion=None, model_seen_first=None)
    return reading_to_json(bare)


def _swap_models(
    database: sqlite3.Connection, list_id: str, fingerprint: str, old: Reading, new: Reading
) -> Reading:
    """Set the old model's reading aside, with its edits, as a superseded case.

    Returns the one that was set aside for the new model, or else the old one.
    """
    aside, wanted = (digest_of([fingerprint, each.model], _NAME_LENGTH) for each in (old, new))
    database.execute(
        "REPLACE INTO cases VALUES (?, ?, ?, '', 0, '', ?, 1)",
        (secrets.token_hex(8), list_id, aside, _closed(old)),
    )
    query = "SELECT reading FROM cases WHERE list_id = ? AND fingerprint = ?"
    row = database.execute(query, (list_id, wanted)).fetchone()
    earlier = (row and sound_reading(row["reading"])) or old
    return replace(earlier, reader_fields=old.reader_fields, reader_scales=old.reader_scales)


def _with_edits(new: Reading, old: Reading) -> Reading:
    """The findings are the same, and keep their edits, if one model read them in one way."""
    stale = {"side"} if new.side != old.side else set()
    fields = {name: term for name, term in old.reader_fields.items() if name not in stale}
    new = replace(new, reader_fields=fields, reader_scales=old.reader_scales)
    if (new.images, new.model) == (old.images, old.model):
        new = replace(new, candidates=old.candidates)
    return at_readers_scales(new)


def _patient_of(
    reading: Reading, files: Mapping[str, ListedFile], tie: str, purpose: Purpose
) -> str | None:
    """By the reader's word, the tags or the names. When in doubt, a case stands alone."""
    if purpose is Purpose.CESM:
        return purpose
    for scan in (picture.scan for picture in reading.pictures):
        if told := files[scan.name].said.get("patient", "").casefold() or scan.tags.patient:
            return digest_of(told, _NAME_LENGTH)
    for name in (image.file for image in reading.images):
        if number := labels_from_name(name).patient:
            return digest_of([residue(name)[0], number], _NAME_LENGTH)
    return tie if reading.modality is Modality.CESM and reading.images else None

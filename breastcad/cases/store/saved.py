"""One examination as the store has it, with the call that its evidence and its work come to."""

import contextlib
import functools
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from breastcad.cases.store import files
from breastcad.cases.store.evidence import FINDING, NAMES, Evidence, sound_reading
from breastcad.cases.store.files import ListedFile
from breastcad.cases.store.log import ENTRIES
from breastcad.reading.examination.examination import Examination, examine
from breastcad.reading.examination.opinions import Recorded
from breastcad.reading.examination.work import Moved, Step, Work
from breastcad.reading.pipeline import common_name
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.record import READ
from breastcad.reading.sorting.visits import conflict_between, links_of
from breastcad.reading.sorting.whose import Whose, plain

_DAMAGED = "its stored reading is damaged. Add its files again to have it read; your work stays."
_ANCHORED = "number IN (SELECT number FROM {} JOIN files ON position = file WHERE examination = ?)"
_FILE_COLUMNS = ("position", "examination", "name", "content", "problem", "frame", "said", "whose")
_QUERIES = (
    "SELECT list_id, why_apart, operating_point, model FROM examinations "
    "JOIN lists ON lists.id = list_id WHERE examinations.id = ?",
    f"SELECT {', '.join(_FILE_COLUMNS)} FROM files WHERE examination = ? ORDER BY position",
    "SELECT id, files, basis, reading FROM evidence WHERE examination = ? AND NOT superseded",
    f"SELECT number, entries, reader, time FROM work WHERE {_ANCHORED.format('work_anchors')} "
    "ORDER BY number",
    "SELECT place, model, finding FROM judgements JOIN files ON position = file "
    "WHERE examination = ?",
    "SELECT files, name, stage, category, reader, time, model_seen, suspicion, seconds, number "
    f"FROM opinions WHERE {_ANCHORED.format('opinion_anchors')} ORDER BY number",
)
Rows = tuple[tuple[Any, ...], ...]


@dataclass(frozen=True, eq=False)
class Saved:
    id: str
    list_id: str
    why_apart: str
    model: str  # the list's choice
    members: dict[str, ListedFile]  # corrected, and with those that were removed
    evidence: tuple[Evidence, ...]  # in the order of the call's readings
    work: Work
    opinions: tuple[Recorded, ...]
    work_is_damaged: bool = False

    @cached_property
    def files(self) -> dict[str, ListedFile]:
        return {name: file for name, file in self.members.items() if name not in self.work.absent}

    @cached_property
    def call(self) -> Examination:
        readings = [each.reading for each in self.evidence]
        call = examine(readings, self.work, self.opinions, self.members)
        by_hand = self.whose if any(isinstance(x, Moved) for x in self.work.entries) else []
        return replace(call, id=self.id, conflict=conflict_between(by_hand, by_hand))

    @cached_property
    def whose(self) -> list[Whose]:
        return [file.whose for file in (self.files or self.members).values()]

    def fact(self, name: str) -> Any:
        """From the first of its images that gives it, such as the date."""
        return next(filter(None, (getattr(each, name) for each in self.whose)), "")

    @cached_property
    def name(self) -> str:
        """The reader's name for the patient, or else its files'. It is never from the tags."""
        return self.fact("patient") or common_name(list(self.files or self.members))

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Its row's columns. A damaged reading may have been a cancer's, so it ranks first."""
        damaged = sum(each.damaged for each in self.evidence)
        read = sum(each.reading.status == READ for each in self.evidence)
        names = [self.fact(name) for name in ("patient", "patient_id", "name")]
        scores = [breast.suspicion for breast in self.call.breasts]
        return {
            "position": min((file.position for file in self.members.values()), default=0),
            "names": plain(" ".join([*names, *self.members])),
            "suspicion": 2 if damaged else max(scores, default=-2 if self.evidence else -3),
            "unanswered": any(breast.unanswered for breast in self.call.breasts),
            "read": read,
            "refused": len(self.evidence) - read - damaged,
            "damaged": damaged,
        }


def load(database: sqlite3.Connection, examination: str) -> Saved | None:
    rows = [tuple(map(tuple, database.execute(query, (examination,)))) for query in _QUERIES]
    return _opened(examination, *rows) if rows[0] else None


def refresh(database: sqlite3.Connection, examination: str) -> None:
    """After any change to it. One that has lost its last file goes."""
    if (saved := load(database, examination)) is None or not saved.members:
        database.execute("DELETE FROM examinations WHERE id = ?", (examination,))
        return
    columns = ", ".join(f"{name} = :{name}" for name in saved.summary)
    query = f"UPDATE examinations SET {columns} WHERE id = :id"
    database.execute(query, saved.summary | {"id": examination})
    database.execute("DELETE FROM links WHERE examination = ?", (examination,))
    rows = [(link, saved.list_id, examination) for link in links_of(saved.whose)]
    database.executemany("INSERT INTO links VALUES (?, ?, ?)", rows)


def is_fresh(database: sqlite3.Connection, saved: Saved) -> bool:
    """Whether its row still says what it does, which damage can change."""
    query = f"SELECT {', '.join(saved.summary)} FROM examinations WHERE id = ?"
    row = database.execute(query, (saved.id,)).fetchone()
    return row is None or dict(row) == saved.summary


def forget_opened() -> None:
    """So that a deleted list leaves nothing in memory."""
    for cached in (_opened, sound_reading, plain):
        cached.cache_clear()


@functools.lru_cache(512)  # every event opens a page of the list, and little of it has changed
def _opened(
    examination: str, own: Rows, listed: Rows, read: Rows, steps: Rows, judged: Rows, given: Rows
) -> Saved:
    list_id, why_apart, point, model = map(str, own[0])
    work = Work(
        tuple(_sound(steps, lambda n, text, *rest: Step(n, ENTRIES.validate_json(text), *rest))),
        dict(_sound(judged, lambda *row: (row[:2], FINDING.validate_json(row[2])))),
    )
    added = (files.from_row(dict(zip(_FILE_COLUMNS, row, strict=True))) for row in listed)
    members = {file.name: file.corrected(work.corrections(file.name)) for file in added}
    shown = members.keys() - work.absent
    evidence = []
    for key, names, basis, text in _sound(read, lambda a, b, *c: (a, NAMES.validate_json(b), *c)):
        if names and shown.issuperset(names):
            reading = sound_reading(text)
            each = reading or Reading.refusal(names[0], f"{names[0]}: {_DAMAGED}")
            each = replace(each, chosen_point=point, examination=examination)
            evidence.append(Evidence(key, names, basis, each, damaged=not reading))
    evidence.sort(key=lambda each: min(members[name].position for name in each.files))
    opinions = _sound(given, lambda names, *rest: Recorded(NAMES.validate_json(names), *rest))
    recorded = tuple(replace(each, model_seen=bool(each.model_seen)) for each in opinions)
    damaged = len(work.steps) < len(steps) or len(recorded) < len(given)
    return Saved(
        examination, list_id, why_apart, model, members, tuple(evidence), work, recorded, damaged
    )


def _sound(rows: Sequence[tuple[Any, ...]], parse: Any) -> list[Any]:
    """A damaged row costs only itself."""
    parsed = []
    for row in rows:
        with contextlib.suppress(ValueError):
            parsed.append(parse(*row))
    return parsed

"""A list's files."""

import json
import sqlite3
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from breastcad.imaging.gather.collect import Source
from breastcad.imaging.kinds import Kind, Modality
from breastcad.imaging.scan import Labels, Side, View
from breastcad.reading.sorting.identifiers import PatientIdentifiers

_SAID, IDENTIFIERS = TypeAdapter(dict[str, str]), TypeAdapter(PatientIdentifiers)
_DAMAGED = "the store's record of its kind, side and view is damaged. Give one of them again."


@dataclass(frozen=True)
class ListedFile:
    name: str  # no other file of the list has it
    content: str = ""
    problem: str | None = None
    frame: int | None = None
    said: dict[str, str] = field(default_factory=dict)  # an empty value is a cell that was cleared
    identifiers: PatientIdentifiers = PatientIdentifiers()
    examination: str = ""
    position: int = 0
    sorted_into: str = ""  # the examination that sorting proposed for it
    doubted: bool = False  # the reader has yet to say that it is that patient's

    def at(self, path: Path) -> Source:
        cleared = frozenset(name for name, value in self.said.items() if not value)
        source = Source(path, self.name, _labels(self.said), self.frame, self.problem)
        return replace(
            source, cleared=cleared, survey=True, nameless=True, examination=self.examination
        )

    def corrected(self, corrections: dict[str, str]) -> "ListedFile":
        if not corrections:
            return self
        said = self.said | corrections
        frame = int(said.pop("frame", 0)) or self.frame
        if corrections.get("kind"):  # which may be of the other modality than its tab's
            said.pop("modality", None)
        problem = None if self.problem == f"{self.name}: {_DAMAGED}" else self.problem
        return replace(self, said=said, frame=frame, problem=problem)


def insert(database: sqlite3.Connection, list_id: str, file: ListedFile) -> ListedFile:
    """In a transaction of `Store.adding`. Returns it with its position."""
    texts = {
        "said": json.dumps(file.said),
        "whose": IDENTIFIERS.dump_json(file.identifiers).decode(),
    }
    cursor = database.execute(
        "INSERT INTO files VALUES (:position, :list_id, :examination, :name, :content, :problem, "
        ":frame, :said, :whose, :examination, :doubted)",
        vars(file) | texts | {"list_id": list_id, "position": file.position or None},
    )
    return replace(file, position=cursor.lastrowid or 0, sorted_into=file.examination)


def named(database: sqlite3.Connection, list_id: str, name: str) -> ListedFile | None:
    query = "SELECT * FROM files WHERE list_id = ? AND name = ?"
    row = database.execute(query, (list_id, name)).fetchone()
    return row and from_row(row)


def examination_of(database: sqlite3.Connection, position: str) -> str | None:
    """An examination that has no file left is known by its own id."""
    query = """
        SELECT examination FROM files WHERE position = ?1
        UNION SELECT id FROM examinations WHERE id = ?1
    """
    return next((row[0] for row in database.execute(query, (position,))), None)


def vouch_for(database: sqlite3.Connection, examination: str) -> None:
    database.execute("UPDATE files SET doubted = 0 WHERE examination = ?", (examination,))


def of_list(database: sqlite3.Connection, list_id: str) -> list[ListedFile]:
    query = "SELECT * FROM files WHERE list_id = ? ORDER BY position"
    return [from_row(row) for row in database.execute(query, (list_id,))]


def count(database: sqlite3.Connection, list_id: str) -> int:
    query = "SELECT count(*) FROM files WHERE list_id = ?"
    return int(database.execute(query, (list_id,)).fetchone()[0])


def lists_holding(database: sqlite3.Connection, content: str) -> set[str]:
    rows = database.execute("SELECT list_id FROM files WHERE content = ?", (content,))
    return {row[0] for row in rows}


def from_row(row: Any) -> ListedFile:
    name, content, examination = (str(row[column]) for column in ("name", "content", "examination"))
    problem = row["problem"]
    try:
        said = _SAID.validate_json(row["said"])
        frame = row["frame"] and int(row["frame"])
        known = IDENTIFIERS.validate_json(row["whose"])
        _labels(said)  # raises on a word that is no kind, side or view
    except ValueError:
        said, frame, known, problem = {}, None, PatientIdentifiers(), f"{name}: {_DAMAGED}"
    place = (examination, row["position"], str(row["sorted_into"]), bool(row["doubted"]))
    return ListedFile(name, content, problem, frame, said, known, *place)


def _labels(cells: dict[str, str]) -> Labels:
    said = {name: value for name, value in cells.items() if value}
    return Labels(
        Modality(said["modality"]) if "modality" in said else None,
        Kind(said["kind"]) if "kind" in said else None,
        View(said["view"]) if "view" in said else None,
        Side(said["side"]) if "side" in said else None,
        said.get("patient"),
    )

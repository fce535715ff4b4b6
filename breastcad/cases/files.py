"""A list's files, and the reader's word on each. Any change leaves its tie to be read again."""

import itertools
import json
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter

from breastcad.cases.lists import CaseList, Purpose
from breastcad.cases.store import Store
from breastcad.disk import content_of
from breastcad.errors import RefusedError
from breastcad.imaging import limits
from breastcad.imaging.collect import Source
from breastcad.imaging.kinds import Kind, Modality
from breastcad.imaging.scan import Labels, Side, View
from breastcad.reading.case import tie_of

CHOICES = {"kind": tuple(Kind), "side": tuple(Side), "view": tuple(View)}
CELLS = (*CHOICES, "patient")
_SAID = TypeAdapter(dict[str, str])


@dataclass(frozen=True)
class ListedFile:
    name: str  # no other file of the list has it
    content: str = ""
    problem: str | None = None
    frame: int | None = None
    said: dict[str, str] = field(default_factory=dict)  # an empty value is a cell that was cleared
    tie: str = ""
    position: int = 0

    def source(self, store: Store) -> Source:
        """Its stored copy, which has a `problem` if it is no longer what was added."""
        source = self.at(store.image(self.content))
        if source.problem or store.has_image(self.content):
            return source
        told = f"{self.name}: its stored copy is missing or damaged. Add the file again."
        return replace(source, problem=told)

    def at(self, path: Path) -> Source:
        cleared = frozenset(name for name, value in self.said.items() if not value)
        given = _labels(self.said)
        return Source(
            path, self.name, given, self.frame, self.problem, cleared=cleared, survey=True
        )


Upload = Sequence[tuple[ListedFile, Source]]


def images_of(upload: Upload) -> dict[str, Path]:
    return {file.content: source.path for file, source in upload if file.content}


def files_of(store: Store, list_id: str) -> list[ListedFile]:
    with store.reading() as database:
        return select(database, list_id)


def ever_held(store: Store, list_id: str) -> set[str]:
    """The contents of its images, and of earlier ones whose results were seen."""
    query = " UNION ".join(
        f"SELECT content FROM {of} WHERE list_id = :id" for of in ("files", "seen")
    )
    with store.reading() as database:
        return {row[0] for row in database.execute(query, {"id": list_id})}


def select(database: sqlite3.Connection, list_id: str) -> list[ListedFile]:
    rows = database.execute("SELECT * FROM files WHERE list_id = ? ORDER BY position", (list_id,))
    return [_from_row(row) for row in rows]


def add(store: Store, to: CaseList, sources: Sequence[Source]) -> dict[str, bool]:
    """All of them or none.

    Returns the names that the list has already, each with whether it has mended a damaged copy.
    """
    taken = {file.name: file.content for file in files_of(store, to.id)}
    before = {name for name, content in taken.items() if content}
    upload, new, repeats = [], [], {}
    for source in sources:
        upload.append((file := _listed(source, to.purpose, taken), source))
        if file.name in taken:
            repeats[file.name] = file.name in before and not store.has_image(file.content)
        else:
            taken[file.name] = file.content
            new.append(file)
        if len(taken) > limits.FILES:
            raise RefusedError(f"A list holds at most {limits.FILES} images. Start another.")
    order = {tie: place for place, tie in enumerate(dict.fromkeys(file.tie for file in new))}
    with store.adding(images_of(upload), to.id) as database:
        for file in sorted(new, key=lambda file: order[file.tie]):
            insert(database, to.id, file)
        for tie in order:
            leave_unread(database, to.id, tie)
    return repeats


def as_listed(
    sources: Sequence[Source], purpose: Purpose, beside: Sequence[ListedFile] = ()
) -> list[ListedFile]:
    """For a single-case tab, where one picture that is given twice is read twice, and warned of."""
    listed = list(beside)
    for source in sources:
        listed.append(_listed(source, purpose, {file.name: "another" for file in listed}))
    return listed[len(beside) :]


def set_frame(database: sqlite3.Connection, file: ListedFile, frame: int) -> None:
    database.execute("UPDATE files SET frame = ? WHERE position = ?", (frame, file.position))


def correct(store: Store, list_id: str, position: int, cell: str, value: str) -> None:
    value = " ".join(value.split())
    if cell not in CELLS or (value and value not in CHOICES.get(cell, (value,))):
        raise RefusedError(f"'{value}' is not a {cell}.")
    file = next((file for file in files_of(store, list_id) if file.position == position), None)
    if file is None:
        raise RefusedError("That file is not in the open list, so nothing was changed.")
    if file.said.get(cell) == value:
        return
    corrected = replace(file, said=file.said | {cell: value})
    tie = tie_of(corrected.at(store.image(file.content)))
    with store.writing() as database:
        database.execute(
            "UPDATE files SET said = ?, frame = ?, tie = ? WHERE position = ?",
            (json.dumps(corrected.said), file.frame, tie, file.position),
        )
        for touched in (file.tie, tie):
            leave_unread(database, list_id, touched)


def insert(database: sqlite3.Connection, list_id: str, file: ListedFile) -> None:
    """In a transaction of `Store.adding`."""
    database.execute(
        "INSERT INTO files (list_id, name, content, problem, frame, said, tie) "
        "VALUES (:list_id, :name, :content, :problem, :frame, :said, :tie)",
        vars(file) | {"list_id": list_id, "said": json.dumps(file.said)},
    )


def leave_unread(database: sqlite3.Connection, list_id: str, tie: str) -> None:
    database.execute("REPLACE INTO unread (list_id, tie) VALUES (?, ?)", (list_id, tie))


def _listed(source: Source, purpose: Purpose, taken: dict[str, str]) -> ListedFile:
    """Under its own name, numbered if another picture has that."""
    content, problem = "", source.problem
    if source.passing:
        raise RefusedError(problem)
    if not problem and not source.path.is_file():
        problem = f"{source.name}: the upload has expired. Upload it again."
    elif not problem:
        content = content_of(source.path)
    own = source.name.encode(errors="replace").decode()
    names = itertools.chain([own], (f"{own} ({number})" for number in itertools.count(2)))
    name = next(name for name in names if taken.get(name, content) == content)
    said = {cell: str(value) for cell, value in vars(source.given).items() if value}
    tie = name if purpose is Purpose.ULTRASOUND else ""  # the CESM tab holds one patient
    if purpose is Purpose.WORKLIST:
        tie = tie_of(replace(source, name=name))
    problem = problem and problem.encode(errors="replace").decode()
    return ListedFile(name, content, problem, source.frame, said, tie)


def _labels(cells: Mapping[str, str]) -> Labels:
    said = {name: value for name, value in cells.items() if value}
    return Labels(
        Modality(said["modality"]) if "modality" in said else None,
        Kind(said["kind"]) if "kind" in said else None,
        View(said["view"]) if "view" in said else None,
        Side(said["side"]) if "side" in said else None,
        said.get("patient", "").casefold() or None,
    )


def _from_row(row: sqlite3.Row) -> ListedFile:
    name, content, tie = (str(row[column]) for column in ("name", "content", "tie"))
    problem = row["problem"]
    try:
        said, frame = _SAID.validate_json(row["said"]), row["frame"] and int(row["frame"])
        _labels(said)  # raises on a word that is no kind, side or view
    except ValueError:
        told = "the store's record of its kind, side, view and patient is damaged"
        said, frame, problem = {}, None, f"{name}: {told}. Give one of them again."
    return ListedFile(name, content, problem, frame, said, tie, row["position"])

"""A list's files, and the reader's word on each. Any change leaves its tie to be read again."""

import itertools
import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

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
        said = {name: value for name, value in self.said.items() if value}
        given = Labels(
            Modality(said["modality"]) if "modality" in said else None,
            Kind(said["kind"]) if "kind" in said else None,
            View(said["view"]) if "view" in said else None,
            Side(said["side"]) if "side" in said else None,
            said.get("patient", "").casefold() or None,
        )
        cleared = frozenset(self.said) - set(said)
        path = store.image(self.content or "none")
        return Source(
            path, self.name, given, self.frame, self.problem, cleared=cleared, survey=True
        )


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
    return [
        ListedFile(
            row["name"],
            row["content"],
            row["problem"],
            row["frame"],
            json.loads(row["said"]),
            row["tie"],
            row["position"],
        )
        for row in rows
    ]


def add(store: Store, to: CaseList, sources: Sequence[Source]) -> list[str]:
    """Returns the names of those that were left out because the list has them already."""
    known = files_of(store, to.id)
    if len(known) + len(sources) > limits.FILES:
        raise RefusedError(f"A list holds at most {limits.FILES} images. Start another.")
    taken, repeats = {file.name: file.content for file in known}, []
    new = []
    for source in sources:
        file = _listed(source, to.purpose, taken)
        if file.name in taken:
            repeats.append(file.name)
        else:
            taken[file.name] = file.content
            new.append((source, file))
    # A transaction for each tie, so that no other reader's opinion waits for a long upload, and no
    # patient is read with half of their files.
    order = {tie: place for place, tie in enumerate(dict.fromkeys(file.tie for _, file in new))}
    new.sort(key=lambda pair: order[pair[1].tie])
    for tie, tied in itertools.groupby(new, lambda pair: pair[1].tie):
        with store.writing() as database:
            for source, file in tied:
                insert(store, database, to.id, file, source)
            _leave_unread(database, to.id, tie)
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
    tie = tie_of(corrected.source(store))
    with store.writing() as database:
        database.execute(
            "UPDATE files SET said = ?, tie = ? WHERE position = ?",
            (json.dumps(corrected.said), tie, file.position),
        )
        for touched in (file.tie, tie):
            _leave_unread(database, list_id, touched)


def insert(
    store: Store, database: sqlite3.Connection, list_id: str, file: ListedFile, source: Source
) -> None:
    if file.content:
        store.keep_image(source.path, file.content)
    database.execute(
        "INSERT INTO files (list_id, name, content, problem, frame, said, tie) "
        "VALUES (:list_id, :name, :content, :problem, :frame, :said, :tie)",
        vars(file) | {"list_id": list_id, "said": json.dumps(file.said)},
    )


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


def _leave_unread(database: sqlite3.Connection, list_id: str, tie: str) -> None:
    database.execute("REPLACE INTO unread (list_id, tie) VALUES (?, ?)", (list_id, tie))

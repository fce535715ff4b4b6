"""Add files to a list, each to the examination that it belongs to."""

import itertools
import secrets
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from breastcad.cases.placing import Placing, Target
from breastcad.cases.store import evidence, examinations, files, log, opening
from breastcad.cases.store.connection import Store
from breastcad.cases.store.files import ListedFile
from breastcad.cases.store.lists import CaseList
from breastcad.disk import content_of
from breastcad.errors import RefusedError
from breastcad.imaging import limits
from breastcad.imaging.gather.collect import Source
from breastcad.imaging.load import peek_tags
from breastcad.imaging.scan import Side
from breastcad.reading.examination.work import Added, Author
from breastcad.reading.result.record import READ
from breastcad.reading.sorting.identifiers import identifiers_of

_SAID = ("modality", "kind", "view", "side", "patient")


@dataclass
class Intake:
    new: list[ListedFile] = field(default_factory=list)
    mended: list[str] = field(default_factory=list)  # whose stored copies were damaged
    known: list[str] = field(default_factory=list)  # left out, as the list has them already


def as_listed(sources: Sequence[Source]) -> list[ListedFile]:
    upload = secrets.token_hex(4)
    return [_listed(source, upload) for source in sources]


def add(
    store: Store,
    to: CaseList,
    sources: Sequence[Source],
    by: Author,
    target: Target | None = None,
) -> Intake:
    """All of them or none."""
    if target and target.side:
        sources = [_with_side(source, target.side) for source in sources]
    listed = as_listed(sources)
    result = Intake()
    images = {
        f.content: source.path for f, source in zip(listed, sources, strict=True) if f.content
    }
    damaged = {content for content in images if not store.has_image(content)}
    with store.adding(images, to.id) as database:
        new, repeats = _by_name(database, to.id, listed)
        if files.count(database, to.id) + len(new) > limits.FILES_PER_LIST:
            raise RefusedError(
                f"A list holds at most {limits.FILES_PER_LIST} images. Start another."
            )
        for file in repeats:
            if file.content in damaged:
                result.mended.append(file.name)
            if not (_take_again(database, file, by) or file.content in damaged):
                result.known.append(file.name)
        result.new = Placing(database, to, by, target).place(new)
    return result


def _with_side(source: Source, side: Side) -> Source:
    stated = peek_tags(source.path).over(source.named.labels_if_ultrasound)
    return source if stated.side else replace(source, given=replace(source.given, side=side))


def _listed(source: Source, upload: str) -> ListedFile:
    content, problem = "", source.problem
    if source.passing:
        raise RefusedError(problem)
    if not problem and not source.path.is_file():
        problem = f"{source.name}: the upload has expired. Upload it again."
    elif not problem:
        content = content_of(source.path)
    source = replace(source, name=source.name.encode(errors="replace").decode())
    said = {cell: str(value) for cell in _SAID if (value := getattr(source.given, cell))}
    known = replace(identifiers_of(source, peek_tags(source.path)), upload=upload)
    problem = problem and problem.encode(errors="replace").decode()
    return ListedFile(source.name, content, problem, source.frame, said, known)


def _by_name(
    database: sqlite3.Connection, list_id: str, listed: Sequence[ListedFile]
) -> tuple[list[ListedFile], list[ListedFile]]:
    """The new files, numbered where another picture has their name; and those that it has."""
    new: dict[str, ListedFile] = {}
    repeats = []
    for file in listed:
        numbered = (f"{file.name} ({number})" for number in itertools.count(2))
        for name in itertools.chain([file.name], numbered):
            taken = new.get(name) or files.named(database, list_id, name)
            if taken is None:
                new[name] = replace(file, name=name)
            elif taken.content != file.content:
                continue
            elif taken.position:
                repeats.append(taken)
            break
    return list(new.values()), repeats


def _take_again(database: sqlite3.Connection, file: ListedFile, by: Author) -> bool:
    """Bring back an image that was removed, and try again one that has no result."""
    if (own := opening.load(database, file.examination)) is None or file.problem:
        return False
    read = next((each for each in own.evidence if file.name in each.files), None)
    if (read and read.reading.status == READ) or (own.is_locked and not (read and read.damaged)):
        return False
    if file.name in own.work.absent:
        log.add_step(database, own.list_id, own.id, [Added((file.name,))], [file], by)
    evidence.outdate(database, [read.id] if read else [])
    examinations.leave_unread(database, own.id)
    opening.refresh(database, own.id)
    return True

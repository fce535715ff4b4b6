"""Add files to a list, each to the examination that it belongs to."""

import itertools
import secrets
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from breastcad.cases.store import evidence, examinations, files, log, saved
from breastcad.cases.store.connection import Store
from breastcad.cases.store.files import ListedFile
from breastcad.cases.store.lists import CaseList, Purpose
from breastcad.disk import content_of
from breastcad.errors import RefusedError
from breastcad.imaging import limits
from breastcad.imaging.gather.collect import Source
from breastcad.imaging.load import peek_tags
from breastcad.imaging.names import labels_from_name
from breastcad.imaging.scan import Side
from breastcad.reading.examination.work import Added, Place
from breastcad.reading.result.record import READ
from breastcad.reading.sorting.visits import Visit, examinations_of, links_of
from breastcad.reading.sorting.whose import Whose, whose

_SAID = ("modality", "kind", "view", "side", "patient")


@dataclass
class Intake:
    new: list[ListedFile] = field(default_factory=list)
    mended: list[str] = field(default_factory=list)  # whose stored copies were damaged
    known: list[str] = field(default_factory=list)  # left out, as the list has them already


@dataclass(frozen=True)
class Target:
    """Where the reader asks for images to go. Their tags can still keep them out."""

    examination: str
    reader: str = ""
    lesion: tuple[Place, ...] = ()  # that they show again
    side: Side | None = None  # of that lesion, for those of them that give none


def as_listed(sources: Sequence[Source]) -> list[ListedFile]:
    upload = secrets.token_hex(4)
    return [_listed(source, upload) for source in sources]


def add(
    store: Store, to: CaseList, sources: Sequence[Source], target: Target | None = None
) -> Intake:
    """All of them or none."""
    if target and target.side:
        sources = [_with_side(source, target.side) for source in sources]
    listed, result = as_listed(sources), Intake()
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
            if not (_take_again(database, file) or file.content in damaged):
                result.known.append(file.name)
        result.new = _place(database, to, new, target)
    return result


def _with_side(source: Source, side: Side) -> Source:
    stated = peek_tags(source.path).over(labels_from_name(source.name, ultrasound=True))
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
    known = replace(whose(source, peek_tags(source.path)), upload=upload)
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


def _take_again(database: sqlite3.Connection, file: ListedFile) -> bool:
    """Bring back an image that was removed, and try again one that has no result."""
    if (own := saved.load(database, file.examination)) is None or file.problem:
        return False
    read = next((each for each in own.evidence if file.name in each.files), None)
    if read and read.reading.status == READ:
        return False
    if file.name in own.work.absent:
        log.add_step(database, own.list_id, [Added((file.name,))], [file])
    evidence.outdate(database, [read.id] if read else [])
    examinations.leave_unread(database, own.id)
    saved.refresh(database, own.id)
    return True


def _place(
    database: sqlite3.Connection, to: CaseList, new: Sequence[ListedFile], target: Target | None
) -> list[ListedFile]:
    def known(file: ListedFile) -> Whose:
        presumed = to.purpose is not Purpose.WORKLIST
        return replace(file.whose, stated="one" * bool(target), presumed="one" * presumed)

    links = links_of(file.whose for file in new)
    ids = [target.examination] if target else examinations.sharing(database, to.id, links)
    # The saved files are numbered below zero, and the new ones from it.
    visits = [
        Visit({-file.position: known(file) for file in own.files.values()}, own.id)
        for own in (saved.load(database, each) for each in ids)
        if own and own.files
    ]
    visits += [Visit({number: known(file)}) for number, file in enumerate(new)]
    gaining = ((sorted(n for n in x.images if n >= 0), x) for x in examinations_of(visits))
    placed: list[ListedFile] = []
    for numbers, visit in sorted((pair for pair in gaining if pair[0]), key=lambda pair: pair[0]):
        key = visit.examination or examinations.insert(database, to.id, visit.why_apart)
        own = [files.insert(database, to.id, replace(new[n], examination=key)) for n in numbers]
        if target and key == target.examination:
            entry = Added(tuple(file.name for file in own), target.lesion)
            log.add_step(database, to.id, [entry], own, target.reader)
        examinations.leave_unread(database, key, is_new=True)
        saved.refresh(database, key)
        placed += own
    return placed

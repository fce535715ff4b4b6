"""Save what a reader does to an examination. Each change is on the disk when its call returns."""

import secrets
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from breastcad.birads import parse_category
from breastcad.cases.store import evidence, examinations, log, saved
from breastcad.cases.store.connection import Store
from breastcad.cases.store.saved import Saved
from breastcad.errors import RefusedError
from breastcad.reading.examination import work
from breastcad.reading.examination.opinions import FINAL, FIRST, Recorded
from breastcad.reading.examination.work import Entry, Judgements
from breastcad.reading.pipeline import common_name
from breastcad.reading.sorting.visits import Visit, examinations_of, links_of

_CHANGES_THE_FILES = (work.Added, work.Removed, work.Corrected, work.Moved)
GONE = "That examination is no longer open, so nothing was changed."


@dataclass(frozen=True)
class Answer:
    """An opinion as the reader gives it."""

    stage: str
    category: str
    reader: str = ""
    suspicion: int | None = None
    seconds: float | None = None


def record(
    store: Store, own: Saved, reader: str, *entries: Entry, judgements: Judgements | None = None
) -> None:
    """As one step. Repeating the last step adds nothing, so that one Undo always shows."""
    with store.writing() as database:
        own = _latest(database, own)
        if own.work.to_undo is None or own.work.to_undo.entries != entries:
            evidence.add_judgements(database, judgements or {}, own.members)
            _add(database, [own], entries, reader)


def undo(store: Store, own: Saved, reader: str, redo: bool = False) -> work.Step | None:
    """Returns the step, if there was one."""
    with store.writing() as database:
        own = _latest(database, own)
        if step := own.work.to_redo if redo else own.work.to_undo:
            number = log.add_step(
                database, own.list_id, [work.Undone(step.number, redo)], [], reader
            )
            touched = log.anchor_as(database, number, step.number)
            _carry_out(database, own.list_id, step.entries, touched, backwards=not redo)
    return step


def part(store: Store, own: Saved, reader: str, names: Sequence[str]) -> None:
    """Those images become an examination of their own."""
    if not own.files.keys() - set(names):
        raise RefusedError("The examination has no other image.")
    record(store, own, reader, work.Moved(tuple(names), own.id, secrets.token_hex(8)))


def join(store: Store, reader: str, *visits: Saved, first: Sequence[Entry] = ()) -> None:
    """They become one examination, whatever their tags say. It keeps the text of every report."""
    with store.writing() as database:
        every = [_latest(database, each) for each in visits]
        signed = [each for each in every if each.work.signatures(each.id)]
        if len(signed) > 1:
            raise RefusedError("Each has a signed report, so they can't be joined.")
        into, entries = (signed or every)[0], list(first)
        texts = into.work.texts(into.id)
        for other in (each for each in every if each is not into):
            entries.append(work.Moved(tuple(other.members), other.id, into.id))
            for section, text in other.work.texts(other.id).items():
                texts[section] = "\n".join(filter(None, (texts.get(section), text)))
                entries.append(work.Written(into.id, section, texts[section]))
        _add(database, every, entries, reader)


def name_patient(store: Store, own: Saved, reader: str, patient: str) -> None:
    """If that is another examination's patient, and the same visit, the two become one."""
    entry = work.Corrected(tuple(own.members), "patient", patient)
    named = [replace(each, patient=patient) for each in own.whose]
    with store.reading() as database:
        links = (
            {link for link in links_of(named[:1]) if link.startswith("typed")} if patient else ()
        )
        ids = [
            each for each in examinations.sharing(database, own.list_id, links) if each != own.id
        ]
        others = {other.id: other for each in ids if (other := saved.load(database, each))}
    visits = [Visit({-n: each for n, each in enumerate(named, 1)})]
    visits += [
        Visit({f.position: f.whose for f in x.files.values()}, x.id)
        for x in others.values()
        if x.files
    ]
    if same := examinations_of(visits)[0].examination:
        return join(store, reader, others[same], own, first=[entry])
    return record(store, own, reader, entry)


def read_again(store: Store, own: Saved) -> None:
    """With today's models. The reader's work stays."""
    with store.writing() as database:
        evidence.outdate(database, [each.id for each in own.evidence])
        examinations.leave_unread(database, own.id)


def record_opinion(
    store: Store, own: Saved, names: Sequence[str], answer: Answer, viewers: Collection[str]
) -> None:
    """On the breast that those images show. A second first opinion, or a repeat, is ignored.

    The reader may have seen their result in any list, as any of `viewers`.
    """
    category = parse_category(answer.category)
    with store.writing() as database:
        own = _latest(database, own)
        if (breast := own.call.breast_of(names[0])) is None or set(breast.files) != set(names):
            raise RefusedError("This breast's images have just changed. Look, and record again.")
        due = FIRST if breast.unanswered else FINAL
        finals = {reading.final_opinion for reading in breast.readings}
        if answer.stage != due or (due == FINAL and finals == {category}):
            return
        listed = [own.files[name] for name in names]
        seen = due == FINAL or log.has_seen(database, viewers, (file.content for file in listed))
        case = breast.readings[0].case if len(breast.readings) == 1 else common_name(names)
        timed = (log.now(), seen, answer.suspicion, answer.seconds)
        opinion = Recorded(tuple(names), case, due, category, answer.reader, *timed)
        rests_on = [each.id for each in own.evidence if each.files[0] in names]
        log.add_opinion(database, own.list_id, opinion, listed, rests_on)
        saved.refresh(database, own.id)


def _latest(database: sqlite3.Connection, own: Saved) -> Saved:
    if (latest := saved.load(database, own.id)) is None:
        raise RefusedError(GONE)
    return latest


def _add(
    database: sqlite3.Connection, visits: Sequence[Saved], entries: Sequence[Entry], reader: str
) -> None:
    names, list_id = work.files_in(entries), visits[0].list_id
    members = {name: file for own in visits for name, file in own.members.items()}
    if not names <= members.keys():
        raise RefusedError(GONE)
    whole = not names or any(isinstance(entry, work.Moved) for entry in entries)
    anchors = [file for name, file in members.items() if whole or name in names]
    log.add_step(database, list_id, entries, anchors, reader)
    _carry_out(database, list_id, entries, [own.id for own in visits])


def _carry_out(
    database: sqlite3.Connection,
    list_id: str,
    entries: Sequence[Entry],
    touched: Iterable[str],
    backwards: bool = False,
) -> None:
    touched = set(touched)
    for entry in (entry for entry in entries if isinstance(entry, work.Moved)):
        source, target = (entry.source, entry.target)[:: -1 if backwards else 1]
        examinations.move(database, list_id, entry.files, source, target)
        touched |= {source, target}
    for examination in touched:
        saved.refresh(database, examination)
        if any(isinstance(entry, _CHANGES_THE_FILES) for entry in entries):
            examinations.leave_unread(database, examination)

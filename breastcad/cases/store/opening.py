"""Open an examination from its rows, and keep its own row up to date.

Every event opens a page of the list, and little of it has changed. So the last state of each
examination is kept, and a new one parses only the steps that are new.
"""

import contextlib
import sqlite3
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from breastcad.cases.store import files, patients
from breastcad.cases.store.evidence import FINDING, NAMES, Evidence, sound_reading
from breastcad.cases.store.files import ListedFile
from breastcad.cases.store.log import ENTRIES, VERSION
from breastcad.cases.store.saved import Saved
from breastcad.cases.store.truths import TRUTH
from breastcad.reading.examination.opinions import Recorded
from breastcad.reading.examination.signed import Report, Version
from breastcad.reading.examination.work import Step, Work
from breastcad.reading.result.reading import Reading
from breastcad.reading.sorting.identifiers import plain
from breastcad.reading.sorting.visits import links_of

T = TypeVar("T")
Rows = tuple[tuple[Any, ...], ...]

_MOST_KEPT = 512
_DAMAGED = "its stored reading is damaged. Add its files again to have it read; your work stays."
_DAMAGED_REPORT = Report(("This signed report is damaged.",), {"Recommendation": ()}, (), ())
_FILE_COLUMNS = (
    "position", "examination", "name", "content", "problem", "frame", "said", "whose",
    "sorted_into", "doubted",
)  # fmt: skip
_STEPS = """
    SELECT number, token FROM work WHERE examination = ?1
    UNION ALL SELECT number, token FROM work WHERE examination != ?1 AND number IN (
        SELECT number FROM work_anchors JOIN files ON position = file
        WHERE examination = ?1
    )
"""
_JUDGED = "FROM judgements JOIN files ON position = file WHERE examination = ?"
_QUERIES = {
    "own": """
        SELECT list_id, date, age, amending, why_apart, model, operating_point,
            patient, patients.name, label, tags
        FROM examinations JOIN lists ON lists.id = list_id
        LEFT JOIN patients ON patients.id = patient WHERE examinations.id = ?
    """,
    "files": f"""
        SELECT {", ".join(_FILE_COLUMNS)} FROM files WHERE examination = ? ORDER BY position
    """,
    "evidence": """
        SELECT id, files, basis, reading FROM evidence WHERE examination = ? AND NOT superseded
    """,
    "opinions": """
        SELECT files, name, stage, category, reader, time, model_seen, suspicion, seconds, number
        FROM opinions WHERE examination = ? ORDER BY number
    """,
    "versions": "SELECT version FROM reports WHERE examination = ? ORDER BY number",
    "last step": f"SELECT count(*), max(number), token FROM ({_STEPS})",
    "truths": "SELECT name, truth FROM truths JOIN files ON position = file WHERE examination = ?",
    "judgements": f"SELECT count(*) {_JUDGED}",
}


@dataclass(eq=False)
class _Kept:
    rows: dict[str, Rows]
    steps: dict[str, Step | None]  # by token; None if it is damaged
    alone: Saved
    with_priors: Saved


_kept: OrderedDict[str, _Kept] = OrderedDict()
_lock = threading.Lock()


def load(database: sqlite3.Connection, examination: str) -> Saved | None:
    """A link to a prior holds only while that is an earlier visit of the same patient."""
    if (kept := _open(database, examination)) is None:
        return None
    linked = filter(None, (_open(database, key) for key in kept.alone.linked))
    priors = tuple(each.alone for each in linked if kept.alone.may_follow(each.alone))
    saved = kept.with_priors
    if saved.priors != priors:
        saved = kept.with_priors = replace(kept.alone, priors=priors)
    return saved


def load_each(database: sqlite3.Connection, examinations: Iterable[str]) -> list[Saved]:
    """Those that are still there, each once."""
    loaded = (load(database, key) for key in dict.fromkeys(examinations))
    return [saved for saved in loaded if saved]


def refresh(database: sqlite3.Connection, examination: str) -> None:
    """After any change to it. One that has lost its last file goes, unless words are left in it."""
    if (saved := load(database, examination)) is None or not (saved.members or saved.has_words):
        database.execute("DELETE FROM examinations WHERE id = ?", (examination,))
        return
    columns = ", ".join(f"{name} = :{name}" for name in saved.summary)
    query = f"UPDATE examinations SET {columns} WHERE id = :id"
    database.execute(query, saved.summary | {"id": examination})
    database.execute("DELETE FROM links WHERE examination = ?", (examination,))
    links = links_of(file.identifiers for file in saved.sorted_here)
    rows = [(link, saved.list_id, examination) for link in links]
    database.executemany("INSERT INTO links VALUES (?, ?, ?)", rows)


def is_fresh(database: sqlite3.Connection, saved: Saved) -> bool:
    """Whether its row still says what it does, which damage can change."""
    query = f"SELECT {', '.join(saved.summary)} FROM examinations WHERE id = ?"
    row = database.execute(query, (saved.id,)).fetchone()
    return row is None or dict(row) == saved.summary


def forget_opened() -> None:
    """So that a deleted list leaves nothing in memory."""
    with _lock:
        _kept.clear()
    sound_reading.cache_clear()
    plain.cache_clear()


def _open(database: sqlite3.Connection, examination: str) -> _Kept | None:
    rows = {
        name: tuple(map(tuple, database.execute(query, (examination,))))
        for name, query in _QUERIES.items()
    }
    if not rows["own"]:
        return None
    kept = _kept.get(examination)
    if kept is None or kept.rows != rows:
        steps = _steps(database, examination, kept.steps if kept else {})
        saved = _saved(examination, rows, steps, _work(database, examination, steps, kept))
        kept = _Kept(rows, steps, saved, saved)
    with _lock:
        _kept[examination] = kept
        _kept.move_to_end(examination)
        if len(_kept) > _MOST_KEPT:
            _kept.popitem(last=False)
    return kept


def _steps(
    database: sqlite3.Connection, examination: str, known: dict[str, Step | None]
) -> dict[str, Step | None]:
    def parsed(number: int) -> Step | None:
        query = "SELECT entries, author, examination FROM work WHERE number = ?"
        rows = database.execute(query, (number,))
        steps = _sound(rows, lambda text, *rest: Step(number, ENTRIES.validate_json(text), *rest))
        return next(iter(steps), None)

    rows = database.execute(f"{_STEPS} ORDER BY number", (examination,)).fetchall()
    return {token: known[token] if token in known else parsed(number) for number, token in rows}


def _work(
    database: sqlite3.Connection, key: str, steps: dict[str, Step | None], kept: _Kept | None
) -> Work:
    known = kept.alone.work.judgements if kept else {}

    def judgement(place: str, model: str, text: str) -> tuple[tuple[str, str], Any]:
        return (place, model), known.get((place, model)) or FINDING.validate_json(text)

    rows = database.execute(f"SELECT place, model, finding {_JUDGED}", (key,))
    return Work(tuple(filter(None, steps.values())), dict(_sound(rows, judgement)), key)


def _saved(key: str, rows: dict[str, Rows], steps: dict[str, Step | None], work: Work) -> Saved:
    list_id, date, age, amending, why_apart, model, point, *patient = rows["own"][0]
    added = (files.from_row(dict(zip(_FILE_COLUMNS, row, strict=True))) for row in rows["files"])
    members = {file.name: file.corrected(work.corrections.get(file.name, {})) for file in added}
    opinions = _sound(rows["opinions"], lambda x, *rest: Recorded(NAMES.validate_json(x), *rest))
    versions = (_sound([row], VERSION.validate_json) for row in rows["versions"])
    return Saved(
        key,
        list_id,
        patients.from_row(*patient),
        str(date),
        str(age),
        bool(amending),
        str(why_apart),
        str(model),
        members,
        _evidence(key, rows["evidence"], members, work, str(point)),
        work,
        tuple(replace(each, model_seen=bool(each.model_seen)) for each in opinions),
        tuple(next(iter(sound), Version(_DAMAGED_REPORT)) for sound in versions),
        len(work.steps) < len(steps) or len(opinions) < len(rows["opinions"]),
        dict(_sound(rows["truths"], lambda name, text: (name, TRUTH.validate_json(text)))),
    )


def _evidence(
    examination: str, rows: Rows, members: dict[str, ListedFile], work: Work, point: str
) -> tuple[Evidence, ...]:
    shown, evidence = members.keys() - work.absent, []
    for key, names, basis, text in _sound(rows, lambda a, b, *c: (a, NAMES.validate_json(b), *c)):
        if names and shown.issuperset(names):
            reading = sound_reading(text)
            each = reading or Reading.refusal(names[0], f"{names[0]}: {_DAMAGED}")
            each = replace(each, chosen_point=point, examination=examination)
            evidence.append(Evidence(key, names, basis, each, damaged=not reading))
    return tuple(sorted(evidence, key=lambda x: min(members[name].position for name in x.files)))


def _sound(rows: Iterable[Any], parse: Callable[..., T]) -> list[T]:
    """A damaged row costs only itself."""
    parsed = []
    for row in rows:
        with contextlib.suppress(ValueError):
            parsed.append(parse(*row))
    return parsed

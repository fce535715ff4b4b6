"""A reader study: a store in which each reader has the same cases, shuffled and renamed."""

import hashlib
import hmac
import random
import secrets
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from breastcad.cases import aids, files, lists, readings
from breastcad.cases.files import ListedFile
from breastcad.cases.folder import DATABASE, KEY, holds_only_ours, stored_images
from breastcad.cases.lists import Purpose
from breastcad.cases.store import Store
from breastcad.disk import content_of
from breastcad.errors import BreastCADError
from breastcad.imaging.collect import Source
from breastcad.reading.renaming import with_file_names
from breastcad.reading.result import Reading
from breastcad.settings import Settings

CATEGORIES = ("1", "2", "3", "4a", "4b", "4c", "5")  # each is a decision, as 0, 4 and 6 are not


@dataclass(frozen=True)
class StudyCase:
    reading: Reading
    sources: Sequence[Source]  # of its images, in their order
    patient: str
    label: str


def owner_of(login: str) -> str:
    return f"login:{login}"


def check_new(folder: Path, readers: Sequence[str]) -> None:
    """Claims the folder, in which an interrupted attempt may have left its work."""
    for name in readers:
        if not name or name != name.strip() or "," in name or not name.isprintable():
            raise BreastCADError(f"'{name}' can't be a reader's name. Part the names by spaces.")
        if [other.casefold() for other in readers].count(name.casefold()) > 1:
            raise BreastCADError(f"The reader {name} is named twice.")
    (store := Store(folder)).claim()
    if store.exists:
        with store.reading() as database:
            in_use = database.execute("SELECT 1 FROM lists").fetchone() or (folder / KEY).exists()
        if in_use or not holds_only_ours(folder):
            told = "a study, saved lists or other things"
            raise BreastCADError(f"{folder} holds {told} already; choose another.")


def create(
    folder: Path, cases: Sequence[StudyCase], readers: Sequence[str], settings: Settings
) -> dict[str, str]:
    """Returns each reader's password, of which only a hash is kept."""
    check_new(folder, readers)
    store, passwords = Store(folder), {name: secrets.token_urlsafe(9) for name in readers}
    store.tidy()
    contents = {source.path: content_of(source.path) for case in cases for source in case.sources}
    for case in tqdm(cases, "Maps", disable=None):
        path = aids.path_of(store, case.reading, [contents[each.path] for each in case.sources])
        if not aids.is_sound(path):
            aids.write(path, case.reading, case.sources, settings)
    patients = list(dict.fromkeys(case.patient for case in cases))
    with store.adding({content: path for path, content in contents.items()}) as database:
        for name, password in passwords.items():
            salt = secrets.token_bytes(16)
            row = (name, salt, _hashed(password, salt))
            database.execute("INSERT INTO study_readers VALUES (?, ?, ?)", row)
            own = lists.insert(database, owner_of(name), Purpose.STUDY, "Reader study")
            order = random.SystemRandom().sample(range(len(cases)), len(cases))
            for place, number in enumerate(order, 1):
                case = cases[number]
                case_id = _add_case(database, own.id, place, case, contents)
                truth = (case.reading.case, patients.index(case.patient) + 1, case.label)
                query = "INSERT INTO study_cases VALUES (?, ?, ?, ?, ?)"
                database.execute(query, (case_id, number + 1, *truth))
    return passwords


def open_study(folder: Path) -> Store:
    if (folder / DATABASE).is_file() or stored_images(folder):
        with (store := Store(folder)).reading() as database:
            if database.execute("SELECT 1 FROM study_readers").fetchone():
                return store
    raise BreastCADError(
        f"{folder} holds no study. Run `breastcad study create`, which resumes if it was stopped."
    )


def password_version(store: Store, name: str) -> bytes | None:
    """It changes whenever the reader's password does."""
    with store.reading() as database:
        row = database.execute("SELECT salt FROM study_readers WHERE name = ?", (name,)).fetchone()
    return row and row["salt"]


def admits(store: Store, name: str, password: str) -> bool:
    with store.reading() as database:
        row = database.execute("SELECT * FROM study_readers WHERE name = ?", (name,)).fetchone()
    return bool(row) and hmac.compare_digest(_hashed(password, row["salt"]), row["password_hash"])


def new_password(store: Store, name: str) -> str:
    password, salt = secrets.token_urlsafe(9), secrets.token_bytes(16)
    with store.writing() as database:
        query = "UPDATE study_readers SET salt = ?, password_hash = ? WHERE name = ?"
        if not database.execute(query, (salt, _hashed(password, salt), name)).rowcount:
            raise BreastCADError(f"The study has no reader called {name}.")
    return password


def ratings(store: Store) -> list[dict[str, object]]:
    """A row for each reader, case and stage, with the truth. It may be unanswered."""
    query = """
        SELECT study_readers.name AS reader, study_cases.number AS case_number,
            study_cases.name AS "case", study_cases.patient, label, position AS "order",
            stages.stage, category, suspicion, seconds, time, reading
        FROM study_readers JOIN lists ON owner = 'login:' || study_readers.name
        JOIN cases ON list_id = lists.id JOIN study_cases ON study_cases.case_id = cases.id
        JOIN (SELECT 'first' AS stage UNION ALL SELECT 'final') AS stages
        LEFT JOIN opinions ON opinions.case_id = cases.id AND opinions.stage = stages.stage
        ORDER BY study_readers.rowid, study_cases.number, stages.stage DESC
    """
    with store.reading() as database:
        return [dict(row) for row in database.execute(query)]


def _add_case(
    database: sqlite3.Connection,
    list_id: str,
    place: int,
    case: StudyCase,
    contents: dict[Path, str],
) -> str:
    """A name may give the truth away, so the case and its files are named by their place alone."""
    name, case_id, reading = f"Case {place}", secrets.token_hex(8), case.reading
    names = {image.file: f"{name}, image {n}" for n, image in enumerate(reading.images, 1)}
    for source, neutral in zip(case.sources, names.values(), strict=True):
        files.insert(database, list_id, ListedFile(neutral, contents[source.path]))
    neutral_reading = replace(with_file_names(reading, names), case=name)
    readings.insert(database, list_id, case_id, neutral_reading, place, case_id, "", case_id)
    return case_id


def _hashed(password: str, salt: bytes) -> bytes:
    return hashlib.scrypt(password.encode(), salt=salt, n=2**14, r=8, p=1)

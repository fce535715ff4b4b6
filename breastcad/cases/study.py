"""A reader study: a store in which each reader has the same cases, shuffled and renamed."""

import hashlib
import hmac
import random
import secrets
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from breastcad.cases import aids
from breastcad.cases.store import evidence, examinations, files, lists, opening, patients, studies
from breastcad.cases.store.connection import Store
from breastcad.cases.store.files import ListedFile
from breastcad.cases.store.folder import DATABASE, KEY, holds_only_ours, stored_images
from breastcad.cases.store.lists import Purpose
from breastcad.cases.store.saved import Saved
from breastcad.disk import content_of
from breastcad.errors import BreastCADError
from breastcad.imaging.gather.collect import Source
from breastcad.reading.examination.opinions import FINAL, FIRST
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.renaming import with_file_names
from breastcad.settings import Settings

_ANSWER = ("category", "suspicion", "seconds", "time")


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
    store = Store(folder)
    store.claim()
    if store.exists:
        in_use = not lists.is_unused(store) or (folder / KEY).exists()
        if in_use or not holds_only_ours(folder):
            things = "a study, saved lists or other things"
            raise BreastCADError(f"{folder} holds {things} already; choose another.")


def create(
    folder: Path, cases: Sequence[StudyCase], readers: Sequence[str], settings: Settings
) -> dict[str, str]:
    """Returns each reader's password, of which only a hash is kept."""
    check_new(folder, readers)
    store = Store(folder)
    passwords = {name: secrets.token_urlsafe(9) for name in readers}
    store.tidy()
    contents = {source.path: content_of(source.path) for case in cases for source in case.sources}
    for case in tqdm(cases, "Maps", disable=None):
        path = aids.path_of(store, case.reading, [contents[each.path] for each in case.sources])
        if not aids.is_sound(path):
            aids.write(path, case.reading, case.sources, settings)
    women = list(dict.fromkeys(case.patient for case in cases))
    with store.adding({content: path for path, content in contents.items()}) as database:
        for name, password in passwords.items():
            salt = secrets.token_bytes(16)
            studies.add_reader(database, name, salt, _hashed(password, salt))
            own = lists.insert(database, owner_of(name), Purpose.STUDY, "Reader study")
            order = random.SystemRandom().sample(range(len(cases)), len(cases))
            for place, number in enumerate(order, 1):
                case = cases[number]
                case_id = _add_case(database, own.id, place, case, contents)
                truth = (case.reading.case, women.index(case.patient) + 1, case.label)
                studies.add_case(database, case_id, number + 1, *truth)
    return passwords


def open_study(folder: Path) -> Store:
    if (folder / DATABASE).is_file() or stored_images(folder):
        store = Store(folder)
        with store.reading() as database:
            if studies.passwords(database):
                return store
    raise BreastCADError(
        f"{folder} holds no study. Run `breastcad study create`, which resumes if it was stopped."
    )


def password_version(store: Store, name: str) -> bytes | None:
    """It changes whenever the reader's password does."""
    with store.reading() as database:
        return studies.passwords(database).get(name, (None,))[0]


def admits(store: Store, name: str, password: str) -> bool:
    with store.reading() as database:
        known = studies.passwords(database).get(name)
    return known is not None and hmac.compare_digest(_hashed(password, known[0]), known[1])


def new_password(store: Store, name: str) -> str:
    password, salt = secrets.token_urlsafe(9), secrets.token_bytes(16)
    with store.writing() as database:
        if not studies.set_password(database, name, salt, _hashed(password, salt)):
            raise BreastCADError(f"The study has no reader called {name}.")
    return password


def copies(store: Store) -> list[tuple[dict[str, Any], Saved]]:
    """Each reader's copy of each case, with the truth."""
    with store.reading() as database:
        rows = [
            (row, opening.load(database, str(row.pop("examination"))))
            for row in studies.copies(database)
        ]
    return [(row, own) for row, own in rows if own]


def sound_reading(own: Saved) -> Reading | None:
    return next((each.reading for each in own.evidence if not each.damaged), None)


def ratings(store: Store) -> list[dict[str, object]]:
    """A row for each reader, case and stage, with the truth. It may be unanswered."""
    rows = []
    for row, own in copies(store):
        for stage in (FIRST, FINAL):
            given = next((each for each in own.opinions if each.stage == stage), None)
            answer = {name: getattr(given, name, None) for name in _ANSWER}
            rows.append(row | {"stage": stage} | answer | {"reading": sound_reading(own)})
    return rows


def _add_case(
    database: sqlite3.Connection,
    list_id: str,
    place: int,
    case: StudyCase,
    contents: dict[Path, str],
) -> str:
    """A name may give the truth away, so the case and its files are named by their place alone."""
    name, reading = f"Case {place}", case.reading
    patient = patients.Patient(secrets.token_hex(8), label=name)
    patients.save(database, patient)
    key = examinations.insert(database, list_id, patient.id)
    names = {image.file: f"{name}, image {n}" for n, image in enumerate(reading.images, 1)}
    for source, neutral in zip(case.sources, names.values(), strict=True):
        files.insert(database, list_id, ListedFile(neutral, contents[source.path], examination=key))
    neutral_reading = replace(with_file_names(reading, names), case=name, examination="")
    evidence.insert(database, list_id, key, names.values(), "", neutral_reading)
    opening.refresh(database, key)
    return key


def _hashed(password: str, salt: bytes) -> bytes:
    return hashlib.scrypt(password.encode(), salt=salt, n=2**14, r=8, p=1)

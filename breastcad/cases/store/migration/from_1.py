"""Format 1 had a case for each ultrasound image or breast, with the reader's edits inside it."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from breastcad.cases.store import evidence, examinations, files, log
from breastcad.cases.store.files import ListedFile
from breastcad.imaging.load import peek_tags
from breastcad.reading.examination import work
from breastcad.reading.examination.opinions import Recorded
from breastcad.reading.examination.work import Entry, Place
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.record import Finding
from breastcad.reading.sorting.identifiers import PatientIdentifiers, identifiers_of
from breastcad.reading.sorting.visits import Visit, examinations_of

_OLD_TABLES = ("study_cases", "opinions", "cases", "unread", "files")
Row = dict[str, Any]


def migrate(
    database: sqlite3.Connection, old: dict[str, list[Row]], image: Callable[[str], Path]
) -> None:
    for own in database.execute("SELECT id, purpose, open_case FROM lists").fetchall():
        _List(database, own, old).migrate(image)


def take_tables(database: sqlite3.Connection) -> dict[str, list[Row]]:
    old = {}
    for table in _OLD_TABLES:
        old[table] = [
            dict(row) for row in database.execute(f"SELECT * FROM {table} ORDER BY rowid")
        ]
    for table in _OLD_TABLES:
        database.execute(f"DROP TABLE {table}")
    database.execute("ALTER TABLE lists ADD COLUMN model TEXT NOT NULL DEFAULT ''")
    return old


class _List:
    def __init__(self, database: sqlite3.Connection, own: Any, old: dict[str, list[Row]]) -> None:
        self.database, self.id, self.open_case = database, own["id"], own["open_case"]
        self.is_study, self.old = own["purpose"] == "study", old
        self.rows, self.cases, unread = (
            [row for row in old[table] if row["list_id"] == self.id]
            for table in ("files", "cases", "unread")
        )
        self.unread = {row["tie"] for row in unread}
        self.readings = {case["id"]: evidence.sound_reading(case["reading"]) for case in self.cases}
        self.files: dict[str, ListedFile] = {}

    def migrate(self, image: Callable[[str], Path]) -> None:
        for row in self.rows:
            file = files.from_row(
                row | {"examination": "", "whose": "{}", "sorted_into": "", "doubted": 0}
            )
            source = file.at(image(file.content))
            known = (
                PatientIdentifiers()
                if self.is_study
                else identifiers_of(source, peek_tags(source.path))
            )
            self.files[file.name] = replace(file, identifiers=known)
        held = self._files_of_cases()
        self._make_examinations([held[x["id"]] for x in self.cases if not x["superseded"]])
        ids = {case["id"]: self._add_case(case, held[case["id"]]) for case in self.cases}
        for row in (row for row in self.old["opinions"] if row["case_id"] in held):
            self._add_opinion(row, held[row["case_id"]], ids[row["case_id"]])
        evidence.keep(self.database, [ids[x["id"]] for x in self.cases if x["superseded"]], True)
        for row in (row for row in self.old["study_cases"] if held.get(row["case_id"])):
            examination = self.files[held[row["case_id"]][0]].examination
            values = (examination, row["number"], row["name"], row["patient"], row["label"])
            self.database.execute("INSERT INTO study_cases VALUES (?, ?, ?, ?, ?)", values)
        for row in (row for row in self.rows if row["tie"] in self.unread):
            examinations.leave_unread(self.database, self.files[row["name"]].examination, True)
        last = next((str(self.files[name].position) for name in held.get(self.open_case, ())), "")
        self.database.execute("UPDATE lists SET open_case = ? WHERE id = ?", (last, self.id))

    def _files_of_cases(self) -> dict[str, list[str]]:
        """A refusal or a damaged reading names no image, so it gets what its neighbours leave."""
        held, tied = {}, defaultdict(list)
        for row in self.rows:
            tied[row["tie"]].append(row["name"])
        for case in self.cases:
            reading = self.readings[case["id"]]
            names = [image.file for image in reading.images] or [reading.case] if reading else []
            held[case["id"]] = [name for name in names if name in self.files]
        taken = {name for case in self.cases if not case["superseded"] for name in held[case["id"]]}
        for case in (case for case in self.cases if not held[case["id"]]):
            left = [name for name in tied[case["tie"]] if name not in taken or case["superseded"]]
            if self.is_study:
                left = [name for name in left if name.startswith(f"Case {case['position']},")]
            held[case["id"]] = left
        return held

    def _make_examinations(self, read_together: Sequence[Sequence[str]]) -> None:
        placed: set[str] = set()
        groups = []
        for names in (*read_together, *([name] for name in self.files)):
            if own := [self.files[name] for name in names if name not in placed]:
                groups.append(Visit({file.position: file.identifiers for file in own}))
                placed.update(names)
        by_position = {file.position: file for file in self.files.values()}
        for visit in sorted(examinations_of(groups), key=lambda each: min(each.images)):
            examination = examinations.insert(self.database, self.id, patient="")
            for file in (by_position[position] for position in visit.images):
                self.files[file.name] = replace(file, examination=examination)
                files.insert(self.database, self.id, self.files[file.name])

    def _add_case(self, case: Row, names: list[str]) -> str:
        """A superseded reading is kept as it was, edits and all. Returns the evidence's id."""
        reading = self.readings[case["id"]]
        own = [self.files[x] for x in names]
        stored = case["reading"]
        examination = own[0].examination if own else ""
        if reading and own and not case["superseded"]:
            entries = list(_edits_of(reading))
            for entry in entries:
                log.add_step(self.database, self.id, examination, [entry], own, work.Author())
            judged = {
                (place.key, reading.model): replace(_unedited(finding), marks=(place.mark,))
                for finding in reading.candidates
                for place in _places(reading, finding)
                if finding.pointed or place.mark.redrawn
            }
            evidence.add_judgements(self.database, judged, self.files)
            corrections = work.Work().then(*entries).corrections if entries else {}
            own = [file.corrected(corrections.get(file.name, {})) for file in own]
            models = tuple(_unedited(each) for each in reading.candidates if not each.pointed)
            stored = replace(reading, candidates=models, reader_fields={}, reader_scales={})
        basis = "" if case["tie"] in self.unread else evidence.basis_of(own, "")
        return evidence.insert(self.database, self.id, examination, names, basis, stored)

    def _add_opinion(self, row: Row, names: list[str], rests_on: str) -> None:
        reading = self.readings[row["case_id"]]
        columns = ("stage", "category", "reader", "time", "model_seen", "suspicion", "seconds")
        case = reading.case if reading else "".join(names[:1])
        opinion = Recorded(tuple(names), case, *(row[column] for column in columns))
        holders = [self.files[name].examination for name in names]
        examination = max(holders, key=holders.count, default="")
        log.add_opinion(self.database, self.id, examination, opinion, [rests_on])


def _edits_of(reading: Reading) -> Iterator[Entry]:
    names = tuple(image.file for image in reading.images)
    for name, term in reading.reader_fields.items():
        if name == "side":
            yield work.Corrected(names, name, term[:1].upper())
        else:
            yield work.Noted(names, name, term)
    for file, millimetres in reading.reader_scales.items():
        yield work.Scaled((file,), millimetres)
    for finding in reading.candidates:
        places = _places(reading, finding)
        for place in places:
            if finding.pointed or place.mark.redrawn:
                yield work.Outlined(place, None if finding.pointed else place, finding.confirmed)
        if finding.regrouped:
            yield work.Grouped(places) if len(places) > 1 else work.Parted(places)
        yield from (work.Described(places, *each) for each in finding.reader_terms.items())
        if finding.rejected:
            yield work.Ruled(places, "reject")


def _places(reading: Reading, finding: Finding) -> tuple[Place, ...]:
    frames = {image.file: image.frame for image in reading.images}
    return tuple(Place(mark, frames.get(mark.file)) for mark in finding.marks)


def _unedited(finding: Finding) -> Finding:
    """Format 1 did not keep the model's own outline or pairing, so those stay the reader's."""
    return replace(finding, rejected=False, reader_terms={})

"""The cases that one reader has open in one tab, with their edits. No component is held here."""

import hashlib
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from breastcad.calibration.decisions import BALANCED
from breastcad.reading.call import Listed
from breastcad.reading.record import READ
from breastcad.reading.result import Reading


def finding_key(listed: Listed) -> str:
    """Names a finding in events. Unlike its number, it never passes to another one at a join."""
    places = [(mark.file, mark.found_at) for mark in listed.finding.marks]
    return hashlib.sha256(ascii(places).encode()).hexdigest()[:12]


@dataclass(eq=False)
class OpenCase:
    reading: Reading  # with the reader's edits and opinions
    id: str = field(default_factory=lambda: secrets.token_hex(8))  # every event names its case
    selected_key: str = ""
    no_pictures: str = ""  # why the images can't be shown, if they can't
    # What takes a model to work out is worked out once.
    evidence: dict[str, dict[str, str]] = field(default_factory=dict)  # by finding, then by file
    similar: str | None = None

    def hidden(self, second_reader: bool) -> bool:
        return second_reader and self.reading.status == READ and not self.reading.first_opinion

    def finding(self, key: str) -> Listed | None:
        return next((x for x in self.reading.call.findings if finding_key(x) == key), None)

    @property
    def selected(self) -> Listed | None:
        """The first finding, until the reader picks another."""
        return self.finding(self.selected_key) or next(iter(self.reading.call.findings), None)

    def select(self, number: int) -> None:
        self.selected_key = finding_key(self.reading.call.findings[number - 1])


@dataclass(frozen=True)
class Downloads:
    """Files, and what they were made from. A Reading never changes: an edit makes a new one."""

    reading: Reading
    reader: str
    paths: tuple[Path, ...]


@dataclass
class OpenCases:
    cases: list[OpenCase] = field(default_factory=list)
    current: OpenCase | None = None
    operating_point: str = BALANCED
    reader: str = ""
    downloads: Downloads | None = None
    message: str = ""
    source: str = ""  # the inputs that the readings are of
    turn: int = 0  # counts uploads, so that a slow reading of an old one is thrown away

    def clear(self, message: str = "") -> None:
        self.cases, self.current, self.downloads = [], None, None
        self.message, self.source = message, ""
        self.turn += 1

    def hold(self, cases: list[OpenCase]) -> None:
        self.cases, self.current, self.message = cases, None, ""
        self.choose_point(self.operating_point)

    def find(self, case_id: object) -> OpenCase | None:
        return next((case for case in self.cases if case.id == case_id), None)

    def choose_point(self, point: str) -> None:
        self.operating_point = point
        for case in self.cases:
            if case.reading.chosen_point != point:
                case.reading = case.reading.at(point)

    def matching_downloads(self) -> tuple[Path, ...]:
        """The prepared files, for as long as they say what the screen says."""
        made, case = self.downloads, self.current
        if made and case and made.reading is case.reading and made.reader == self.reader:
            return made.paths if all(path.exists() for path in made.paths) else ()
        return ()

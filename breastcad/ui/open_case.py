"""A case and a patient as the screen shows them. No component is held here."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property

from breastcad.cases.opinions import Recorded
from breastcad.cases.pictures import Loaded
from breastcad.cases.readings import StoredCase
from breastcad.reading.call import Listed
from breastcad.reading.record import READ
from breastcad.reading.result import Reading


def finding_key(listed: Listed) -> str:
    """Names a finding in events. Unlike its number, it never passes to another one at a join."""
    places = [(mark.file, mark.found_at) for mark in listed.finding.marks]
    return hashlib.sha256(ascii(places).encode()).hexdigest()[:12]


@dataclass(eq=False)
class OpenCase:
    stored: StoredCase
    blind: bool = False
    loaded: Loaded | None = None  # None until its pictures are in memory
    selected_key: str = ""
    earlier: list[Recorded] = field(default_factory=list)  # on its files, when sorted otherwise

    @property
    def id(self) -> str:
        return self.stored.id

    @cached_property
    def reading(self) -> Reading:
        pictures = self.loaded.pictures if self.loaded else ()
        return replace(self.stored.reading, pictures=pictures) if pictures else self.stored.reading

    @property
    def unanswered(self) -> bool:
        return self.stored.reading.status == READ and not self.stored.reading.first_opinion

    @property
    def hidden(self) -> bool:
        return self.blind and self.unanswered

    @property
    def needs_pictures(self) -> bool:
        return self.stored.reading.status == READ and self.loaded is None

    @property
    def is_damaged(self) -> bool:
        return self.stored.damaged or bool(self.loaded and self.loaded.damaged)

    @property
    def rank(self) -> float:
        """A damaged reading may have been a cancer's, so it comes before every score."""
        return 2 if self.stored.damaged else suspicion(self.stored.reading)

    def finding(self, key: str) -> Listed | None:
        return next((x for x in self.reading.call.findings if finding_key(x) == key), None)

    @property
    def selected(self) -> Listed | None:
        """The finding that the verdict is on, or else the first, until the reader picks another."""
        call = self.reading.call
        if call.band is None:
            worst = max(call.findings, key=lambda x: x.malignant_if_lesion or 0, default=None)
        else:
            worst = max(call.findings, key=lambda x: (not x.possible, x.probability or 0))
        return self.finding(self.selected_key) or worst


@dataclass(eq=False)
class Patient:
    name: str
    cases: list[OpenCase]

    @property
    def hidden(self) -> bool:
        return any(case.hidden for case in self.cases)

    @property
    def first_to_open(self) -> OpenCase:
        """The first that is still to answer, or else the worst."""
        due = (case for case in self.cases if case.hidden)
        return next(due, None) or max(self.cases, key=lambda case: case.rank)

    @property
    def suspicion(self) -> float:
        return max(case.rank for case in self.cases)


def suspicion(reading: Reading) -> float:
    """Refused cases rank last, and those with no probability just above them."""
    if reading.probabilities:
        return reading.probabilities["malignant"]
    return (reading.classes or {}).get("tumorous", -1 - (reading.status != READ))

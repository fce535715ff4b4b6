"""What one reader has open in one tab. It decides what may be shown; it holds no component."""

from dataclasses import dataclass, field

from breastcad.calibration.decisions import BALANCED
from breastcad.reading.opinion import with_opinion
from breastcad.reading.record import READ
from breastcad.reading.result import Reading


@dataclass
class Answer:
    """The first opinion is never changed: a second thought is recorded as the final one."""

    first: str | None = None
    final: str | None = None


@dataclass
class Desk:
    readings: list[Reading] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    index: int = 0
    pointed: Reading | None = None
    operating_point: str = BALANCED
    message: str = ""
    source: str = ""  # the inputs that the readings are of
    turn: int = 0  # counts uploads, so that a slow reading of an old one is thrown away

    def clear(self, message: str = "") -> None:
        self.open([])
        self.message, self.source = message, ""
        self.turn += 1

    def open(self, readings: list[Reading], answers: list[Answer] | None = None) -> None:
        self.readings, self.answers = readings, answers or [Answer() for _ in readings]
        self.index, self.pointed, self.message = 0, None, ""

    @property
    def answer(self) -> Answer:
        return self.answers[self.index] if self.readings else Answer()

    def hidden(self, second_reader: bool) -> bool:
        readable = bool(self.readings) and self.readings[self.index].status == READ
        return second_reader and readable and self.answer.first is None

    def record(self, category: str) -> None:
        if self.answer.first is None:
            self.answer.first = category
        else:
            self.answer.final = category

    def current(self) -> Reading | None:
        if not self.readings:
            return None
        reading = (self.pointed or self.readings[self.index]).at(self.operating_point)
        return with_answer(reading, self.answer)


def with_answer(reading: Reading, answer: Answer) -> Reading:
    if answer.first is None or reading.status != READ:
        return reading
    return with_opinion(reading, answer.first, answer.final)

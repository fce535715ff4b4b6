"""A reader's work on some readings, with no store and no page. Each action gives a new Desk."""

import functools
from dataclasses import dataclass, replace
from functools import cached_property, partial

from breastcad.birads import parse_category
from breastcad.export.report import report_of
from breastcad.export.signing import as_text, versions_of
from breastcad.reading import inference
from breastcad.reading.examination import edits, pointing, work
from breastcad.reading.examination.examination import Facts, examine
from breastcad.reading.examination.opinions import Recorded


@dataclass(frozen=True)
class Desk:
    evidence: tuple
    log: work.Work = work.Work()
    opinions: tuple = ()
    facts: Facts = Facts()

    @cached_property
    def call(self):
        return examine(self.evidence, self.log, self.opinions, self.facts)

    @property
    def reading(self):
        return self.call.readings[0]

    @property
    def breast(self):
        return self.call.breasts[0]

    @property
    def files(self):
        return [image.file for reading in self.evidence for image in reading.images]

    @property
    def report(self):
        return report_of(self.call)

    @property
    def text(self):
        return as_text(versions_of(self.call))

    def lesion(self, number):
        return self.breast.lesions[number - 1]

    def then(self, *entries, judgements=None):
        return replace(self, log=self.log.then(*entries, judgements=judgements))

    def read_as(self, *evidence):
        return replace(self, evidence=evidence)

    def rule(self, number, ruling):
        return self.then(edits.rule(self.lesion(number), ruling))

    def term(self, number, name, term):
        lesion = self.lesion(number)
        return self.then(*edits.describe(lesion, lesion.modalities[0], name, term))

    def join(self, *numbers):
        return self.then(edits.group(*map(self.lesion, numbers)))

    def split(self, number):
        return self.then(edits.part(lesion := self.lesion(number), lesion.places[-1].mark.file))

    def redraw(self, number, outline, judged=False):
        reading = self.lesion(number).sightings[0][0]
        entry = edits.redraw(self.lesion(number), reading.pictures[0].scan, outline)
        found = judged and inference.judge_outline(reading, entry.place.mark)
        return self.then(entry, judgements=found and {(entry.place.key, reading.model): found})

    def point(self, file, box, found=None):
        reading = next(r for r in self.call.readings if file in [i.file for i in r.images])
        judge = (lambda: found) if found else partial(inference.judge_place, reading, file, box)
        entries, judgements, _ = pointing.point(self.call, reading, file, box, judge)
        return self.then(*entries, judgements=judgements)

    def undo(self):
        return self.then(work.Undone(self.log.to_undo(work.Author(), self.files).number))

    def redo(self):
        return self.then(
            work.Undone(self.log.to_redo(work.Author(), self.files).number, redone=True)
        )

    def answer(self, category, breast=0):
        files = self.call.breasts[breast].files
        given = Recorded(
            files, "", "first", parse_category(category), "Dr A", "2026-01-01T00:00:00+00:00", False
        )
        return replace(self, opinions=(*self.opinions, given))


def desk(*readings):
    return Desk(readings)


def with_opinion(reading, *categories):
    """The first opinion, and perhaps a final one."""
    return functools.reduce(Desk.answer, categories, desk(reading)).reading


def report_text(reading):
    return desk(reading).text


def ruled(reading, number, ruling="reject"):
    return desk(reading).rule(number, ruling).reading

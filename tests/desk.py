"""A reader's work on some readings, with no store and no page. Each action gives a new Desk."""

from dataclasses import dataclass
from functools import cached_property, partial

from breastcad.reading import inference
from breastcad.reading.examination import edits, pointing, work
from breastcad.reading.examination.examination import examine
from breastcad.reading.examination.opinions import Recorded


@dataclass(frozen=True)
class Desk:
    evidence: tuple
    log: work.Work = work.Work()
    opinions: tuple = ()

    @cached_property
    def call(self):
        return examine(self.evidence, self.log, self.opinions)

    @property
    def reading(self):
        return self.call.readings[0]

    @property
    def breast(self):
        return self.call.breasts[0]

    def lesion(self, number):
        return self.breast.lesions[number - 1]

    def then(self, *entries, judgements=None):
        return Desk(self.evidence, self.log.then(*entries, judgements=judgements), self.opinions)

    def read_as(self, *evidence):
        return Desk(evidence, self.log, self.opinions)

    def rule(self, number, ruling):
        return self.then(edits.rule(self.lesion(number), ruling))

    def term(self, number, name, term):
        lesion = self.lesion(number)
        return self.then(edits.describe(lesion, lesion.modalities[0], name, term))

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
        entry, judgements, _ = pointing.point(self.call, reading, file, box, judge)
        return self.then(entry, judgements=judgements)

    def undo(self):
        return self.then(work.Undone(self.log.to_undo.number))

    def redo(self):
        return self.then(work.Undone(self.log.to_redo.number, redone=True))

    def answer(self, category, breast=0):
        files = self.call.breasts[breast].files
        given = Recorded(files, "", "first", category, "Dr A", "2026-01-01T00:00:00+00:00", False)
        return Desk(self.evidence, self.log, (*self.opinions, given))


def desk(*readings):
    return Desk(readings)


def ruled(reading, number, ruling="reject"):
    return desk(reading).rule(number, ruling).reading

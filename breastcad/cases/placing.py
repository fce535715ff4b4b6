"""Propose an examination and a patient for each file that arrives. It is never done again."""

import os
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, replace

from breastcad.cases import changes
from breastcad.cases.store import examinations, files, lists, log, opening, patients
from breastcad.cases.store.files import ListedFile
from breastcad.cases.store.lists import CaseList, Purpose
from breastcad.cases.store.saved import Saved
from breastcad.imaging.scan import Side
from breastcad.reading.examination.work import Added, Author, Entry, Place, SameLesion
from breastcad.reading.sorting import visits
from breastcad.reading.sorting.identifiers import PatientIdentifiers
from breastcad.reading.sorting.visits import Visit

_SIGNED = "her examination had been signed"


@dataclass(frozen=True)
class Target:
    """Where the reader asks for images to go. Their tags or names can still keep them out."""

    examination: str
    lesion: tuple[Place, ...] = ()  # that they show again
    side: Side | None = None  # of that lesion, for those of them that give none


@dataclass(frozen=True)
class Placing:
    database: sqlite3.Connection
    to: CaseList
    by: Author
    target: Target | None = None

    def place(self, new: Sequence[ListedFile]) -> list[ListedFile]:
        """Returns them as they are now listed."""
        known = [replace(self._presumed(file.identifiers), added=bool(self.target)) for file in new]
        open_ones = self._open_to(known)
        # The saved files are numbered below zero, and the new ones from it.
        groups = [Visit(self._clues(own), own.id) for own in open_ones.values()]
        groups += [Visit({number: each}) for number, each in enumerate(known)]
        gaining = [
            (numbers, visit)
            for visit in visits.examinations_of(groups)
            if (numbers := sorted(number for number in visit.images if number >= 0))
        ]
        shared = os.path.commonprefix([file.name for file in new]) if len(gaining) > 1 else ""
        start, placed = shared.rfind("/") + 1, []
        for numbers, visit in sorted(gaining, key=lambda pair: pair[0]):
            own = open_ones.get(visit.examination)
            clues = [known[n] for n in numbers]
            if own:
                patients.save(self.database, patients.completed(own.patient, clues))
                examinations.complete(self.database, own.id, clues)
            key = own.id if own else self._begin(visit, [new[n].name[start:] for n in numbers])
            listed = [
                files.insert(
                    self.database,
                    self.to.id,
                    replace(new[n], examination=key, doubted=_is_doubted(n, visit)),
                )
                for n in numbers
            ]
            if own:
                self._log(own, listed)
            examinations.leave_unread(self.database, key, is_new=True)
            opening.refresh(self.database, key)
            placed += listed
        return placed

    def _presumed(self, file: PatientIdentifiers) -> PatientIdentifiers:
        """In the first two tabs, files are expected to be one patient's."""
        is_expected = self.target or self.to.purpose is not Purpose.WORKLIST
        return replace(file, presumed="one" if is_expected else "")

    def _clues(self, own: Saved) -> dict[int, PatientIdentifiers]:
        clues = {-file.position: file.identifiers for file in own.sorted_here} or {-1: own.identity}
        return {number: self._presumed(each) for number, each in clues.items()}

    def _open_to(self, known: Sequence[PatientIdentifiers]) -> dict[str, Saved]:
        """The examinations that those files might join. A signed one takes none."""
        if self.target:
            return {
                self.target.examination: changes.unlocked(self.database, self.target.examination)
            }
        ids = examinations.sharing(self.database, [self.to.id], visits.links_of(known))
        return {own.id: own for own in opening.load_each(self.database, ids) if not own.is_locked}

    def _begin(self, visit: Visit, names: Sequence[str]) -> str:
        """A new examination, of the one known patient who fits it, or else of a new one."""
        clues = list(visit.images.values())
        hers = self._hers(clues)
        if len({own.patient.id for own in hers}) == 1:
            patient = patients.completed(hers[0].patient, clues)
        else:
            patient, hers = patients.propose(clues, names), []
        patients.save(self.database, patient)
        date, why_apart = patients.first_of(clues, "date"), visit.why_apart
        if any(own.is_locked and (own.list_id, own.date) == (self.to.id, date) for own in hers):
            why_apart = why_apart or _SIGNED
        return examinations.insert(self.database, self.to.id, patient.id, clues, why_apart)

    def _hers(self, clues: Sequence[PatientIdentifiers]) -> list[Saved]:
        """The examinations, in the same owner's lists, whose patient those files seem to be."""
        links = {link for link in visits.links_of(clues) if not link.startswith("folder")}
        ids = examinations.sharing(self.database, lists.beside(self.database, self.to), links)
        if clues[0].presumed:
            ids += examinations.Order(self.to.id).ids(self.database)
        return [
            own
            for own in opening.load_each(self.database, ids)
            if visits.is_same_patient(
                clues, list(self._clues(own).values()), own.list_id == self.to.id
            )
            if not visits.conflict_between(clues, [own.patient.tags])
        ]

    def _log(self, own: Saved, added: Sequence[ListedFile]) -> None:
        """So that the reader can undo it."""
        names = tuple(file.name for file in added)
        entries: list[Entry] = [Added(names)]
        if self.target and self.target.lesion:
            entries.append(SameLesion(names, self.target.lesion))
            added = [*added, *(own.members[place.mark.file] for place in self.target.lesion)]
        log.add_step(self.database, self.to.id, own.id, entries, added, self.by)


def _is_doubted(number: int, visit: Visit) -> bool:
    """Whether that new file is named apart from one that came before it."""
    before = (each for n, each in visit.images.items() if n < number)
    return any(visits.are_named_apart(visit.images[number], each) for each in before)

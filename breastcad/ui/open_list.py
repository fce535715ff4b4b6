"""The list that a reader has open in one tab, as the store has it now.

One is made afresh for each event. Between events the page keeps only ids, so a reload or a restart
loses nothing, and a late event can't land on another case.
"""

import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from breastcad.cases import aids, backlog, files, lists, opinions, readings
from breastcad.cases.examples import Example, Examples
from breastcad.cases.lists import CaseList, Purpose
from breastcad.cases.pictures import Loaded, loaded_again, sources_of
from breastcad.cases.service import CaseService
from breastcad.errors import RefusedError
from breastcad.imaging.kinds import Modality
from breastcad.imaging.scan import Side
from breastcad.models.lock import Urgency, with_urgency
from breastcad.reading.failure import explain
from breastcad.reading.pipeline import common_name
from breastcad.reading.result import Reading
from breastcad.ui.one_at_a_time import one_at_a_time
from breastcad.ui.open_case import OpenCase, Patient
from breastcad.ui.reader import Reader
from breastcad.ui.screen import Screen


class OpenList:
    def __init__(
        self,
        service: CaseService,
        purpose: Purpose,
        screen: Screen,
        reader: Reader,
        examples: Examples | None = None,
    ) -> None:
        self.service, self.store, self.purpose = service, service.store, purpose
        self.screen, self.reader, self.examples = screen, reader, examples
        self.busy = bool(screen.requests)  # asked once, so that all the screen's parts agree

    def afresh(self) -> "OpenList":
        return OpenList(self.service, self.purpose, self.screen, self.reader, self.examples)

    @cached_property
    def readers_lists(self) -> list[CaseList]:
        every = self.reader.has_key and self.purpose is Purpose.WORKLIST
        return lists.lists_of(self.store, None if every else self.reader.owner, self.purpose)

    @cached_property
    def stored(self) -> CaseList | None:
        if self.purpose is Purpose.STUDY:
            return next(iter(self.readers_lists), None)
        restoring = self.screen.owner != self.reader.owner
        if restoring:
            self.screen.owner = self.reader.owner
            self.screen.list_id = self.store.preference(self.reader.owner, self.purpose)
        found = next((each for each in self.readers_lists if each.id == self.screen.list_id), None)
        if found and restoring:
            self.screen.case_id = found.open_case
        return found

    @property
    def model(self) -> str:
        """The open list's, or else the one that the reader last chose in this tab."""
        if self.stored:
            return self.stored.model
        return self.store.preference(self.reader.owner, f"model of {self.purpose}")

    @property
    def absence(self) -> str:
        """Why the list that was open is no longer there."""
        if self.stored or not self.screen.list_id:
            return ""
        if self.store.keep_seconds is None:
            return "This list has been deleted."
        what = "list" if self.purpose is Purpose.WORKLIST else "case"
        unused = f"{self.store.keep_seconds / 60:g} minutes"
        return f"This {what} has expired, as it was not used for {unused}. Upload it again."

    @cached_property
    def files(self) -> dict[str, files.ListedFile]:
        listed = files.files_of(self.store, self.stored.id) if self.stored else []
        return {file.name: file for file in listed}

    @cached_property
    def waiting(self) -> backlog.Waiting:
        return backlog.waiting(self.store, self.stored.id) if self.stored else backlog.Waiting()

    @cached_property
    def stored_cases(self) -> list[readings.StoredCase]:
        # Asked first: the last reading may come between the two, and must not go unshown.
        self.waiting  # noqa: B018
        return readings.cases_of(self.store, self.stored) if self.stored else []

    @cached_property
    def cases(self) -> list[OpenCase]:
        answered = [case for case in self.stored_cases if case.superseded and case.opinions]
        return [self._opened(case, answered) for case in self.stored_cases if not case.superseded]

    @cached_property
    def patients(self) -> list[Patient]:
        """A worklist's are ranked once all are read, unless the order would give a score away."""
        grouped = defaultdict(list)
        for case in self.cases:
            grouped[case.stored.patient].append(case)
        patients = [Patient(self._name(own), sorted(own, key=_hung)) for own in grouped.values()]
        settled = not self.waiting.count and not any(patient.hidden for patient in patients)
        if self.purpose is Purpose.WORKLIST and settled:
            patients.sort(key=lambda patient: -patient.suspicion)
        return patients

    @cached_property
    def current(self) -> OpenCase | None:
        if self.busy or not self.cases:
            return None
        if self.purpose is Purpose.STUDY:
            return next(iter(self._unfinished()), None)
        return self.find(self.screen.case_id) or self._successor() or self.patients[0].first_to_open

    @property
    def patient(self) -> Patient | None:
        return next((each for each in self.patients if self.current in each.cases), None)

    @property
    def awaits_more(self) -> bool:
        """Whether the page must ask again. Any drawing may be the first to meet a new reading."""
        if self.purpose is Purpose.WORKLIST and self.waiting.count:
            return True
        return not self.reader.away and any(c.needs_pictures for c in self.hung_with(self.current))

    def find(self, case_id: object) -> OpenCase | None:
        return next((case for case in self.cases if case.id == case_id), None)

    def hung_with(self, case: OpenCase | None) -> list[OpenCase]:
        """The cases whose images share the viewer: both breasts in CESM, and else the one."""
        if case is None or not _is_cesm(case):
            return [case] if case else []
        own = next(patient.cases for patient in self.patients if case in patient.cases)
        return list(filter(_is_cesm, own))

    def neighbour(self, step: int) -> OpenCase | None:
        """The previous patient's case; or the next case to answer, or else the next patient's."""
        if self.purpose is Purpose.STUDY:
            return next(iter(self._unfinished()[1:]), None)
        if (patient := self.patient) is None:
            return None
        later = patient.cases[patient.cases.index(self.current) + 1 :] if self.current else []
        if step > 0 and (due := next((case for case in later if case.hidden), None)):
            return due
        place = self.patients.index(patient) + step
        return self.patients[place].first_to_open if 0 <= place < len(self.patients) else None

    def contents(self, cases: Iterable[OpenCase]) -> set[str]:
        names = (image.file for case in cases for image in case.stored.reading.images)
        return {self.files[name].content for name in names if name in self.files}

    def example_of(self, case: OpenCase) -> Example | None:
        return self.examples.holding(self.contents([case])) if self.examples else None

    def open(self, chosen: CaseList | None, case_id: str = "") -> None:
        """Go to that list and case, and be there again after a reload."""
        self.screen.owner, self.screen.list_id = self.reader.owner, chosen.id if chosen else ""
        self.screen.case_id = case_id or (chosen.open_case if chosen else "")
        if chosen and chosen.open_case != self.screen.case_id:
            lists.save(self.store, replace(chosen, open_case=case_id))
        if self.store.preference(self.reader.owner, self.purpose) != self.screen.list_id:
            self.store.prefer(self.reader.owner, self.purpose, self.screen.list_id)

    def note_use(self) -> None:
        """Call it before anything of the list is sent to the reader."""
        if self.stored and not self.busy and not self.reader.away:
            lists.touch(self.store, self.stored.id)
            shown = (case for case in self.cases if not case.hidden)
            own = self.stored.owner in self.reader.owners
            viewer = self.stored.owner if own else self.reader.owner
            opinions.note_seen(self.store, self.stored, self.contents(shown), viewer)
            if self.current and self.current.id != self.screen.case_id:
                self.open(self.stored, self.current.id)  # so that ranking the list won't move it

    def load(self, cases: Iterable[OpenCase], urgency: Urgency = Urgency.AWAITED) -> None:
        """Bring their pictures into memory, for the next OpenList to find."""
        pictures = self.service.pictures
        for case in (case for case in cases if case.needs_pictures):
            assert self.stored is not None
            place = (self.stored.id, case.id, case.stored.reading)
            with one_at_a_time("pictures of", case.id), with_urgency(urgency):
                if not pictures.get(*place):
                    pictures.put(*place, self._loaded(case.stored.reading))
            if self.stored.id not in (each.id for each in self.afresh().readers_lists):
                pictures.forget(self.stored.id)  # it was deleted meanwhile

    def load_open_and_next(self) -> None:
        if self.reader.away:
            return
        self.load(self.hung_with(self.current))
        if self.purpose is Purpose.STUDY:  # a case that turns out to be damaged gives way
            while (case := self.afresh().current) and case.needs_pictures:
                self.load([case])
        if due := [case for case in self.hung_with(self.neighbour(1)) if case.needs_pictures]:
            threading.Thread(target=self.load, args=(due, Urgency.NEXT), daemon=True).start()

    def _loaded(self, reading: Reading) -> Loaded:
        try:
            sources = sources_of(self.store, reading, self.files)
            if self.purpose is not Purpose.STUDY:
                return loaded_again(reading, sources, self.service.settings.with_models(self.model))
            contents = [self.files[image.file].content for image in reading.images]
            return aids.load(aids.path_of(self.store, reading, contents), reading, sources)
        except Exception as error:
            told = f"This case's images can't be shown. {explain(error)}"
            return Loaded(problem=told, damaged=isinstance(error, RefusedError))

    def _opened(self, case: readings.StoredCase, answered: list[readings.StoredCase]) -> OpenCase:
        assert self.stored is not None
        return OpenCase(
            case,
            self.reader.blind,
            self.service.pictures.get(self.stored.id, case.id, case.reading),
            self.screen.selected.get(case.id, ""),
            [x for old in answered if _share_a_file(old, case) for x in old.opinions],
        )

    def _successor(self) -> OpenCase | None:
        """Where a correction has sorted the open case's files anew."""
        old = next((case for case in self.stored_cases if case.id == self.screen.case_id), None)
        return next((case for case in self.cases if old and _share_a_file(old, case.stored)), None)

    def _unfinished(self) -> list[OpenCase]:
        due = [case for case in self.cases if not case.stored.is_finished]
        self.screen.skipped.update(case.id for case in due if case.is_damaged)
        return [case for case in due if case.id not in self.screen.skipped]

    def _name(self, cases: list[OpenCase]) -> str:
        names = [name for case in cases for name in case.stored.file_names]
        told = (self.files[name].said.get("patient") for name in names if name in self.files)
        own = common_name(names) if len(cases) > 1 and names else cases[0].stored.reading.case
        return next(filter(None, told), own)


def _is_cesm(case: OpenCase) -> bool:
    return case.stored.reading.modality is Modality.CESM and bool(case.stored.reading.images)


def _hung(case: OpenCase) -> tuple[bool, bool]:
    """CESM first, and the right breast before the left."""
    return not _is_cesm(case), case.stored.reading.side is not Side.RIGHT


def _share_a_file(one: readings.StoredCase, other: readings.StoredCase) -> bool:
    return not {i.file for i in one.reading.images}.isdisjoint(i.file for i in other.reading.images)

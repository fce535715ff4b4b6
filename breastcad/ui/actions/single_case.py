"""What the reader asks of the Ultrasound and CESM tabs: open some files, or add to the open ones.

Each upload is a list of its own, in a store that expires.
"""

import contextlib
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from breastcad.cases import intake
from breastcad.cases.examples import Example
from breastcad.cases.placing import Target
from breastcad.cases.store import examinations, files, lists, opening
from breastcad.disk import content_of
from breastcad.errors import RefusedError
from breastcad.imaging import limits
from breastcad.imaging.gather.collect import UPLOADED_SLASH, Source, collect
from breastcad.imaging.kinds import Modality
from breastcad.imaging.scan import Labels, View
from breastcad.one_at_a_time import one_at_a_time
from breastcad.reading.failure import explain
from breastcad.ui.actions.context import Action
from breastcad.ui.server import scratch, uploads
from breastcad.ui.state.loading import EXAMPLE
from breastcad.ui.state.open_list import OpenList


def open_files(tab: OpenList, paths: Sequence[str | Path], example: bool = False) -> None:
    with _uploading(tab) as tab:
        try:
            with _sources(paths, Labels()) as (sources, notes):
                _open(tab, sources, notes, example)
        except Exception as error:
            tab.open(None)
            tab.screen.notice = f"Not read. {explain(error)}"


def add_files(
    tab: OpenList, paths: Sequence[str], view: View | None = None, same_lesion: bool = False
) -> None:
    """To the open examination. A reader's own image never joins an example."""
    if tab.stored is None or tab.stored.name == EXAMPLE or tab.examination is None:
        return open_files(tab, paths)
    with _uploading(tab) as tab:
        assert tab.stored is not None and tab.examination is not None
        case, target = tab.current, Target(tab.examination.saved.id)
        lesion = case.selected if same_lesion and case and not case.hidden else None
        if same_lesion and case:
            target = replace(target, lesion=lesion.places if lesion else (), side=case.worked.side)
        try:
            with _sources(paths, Labels(Modality.CESM if view else None, view=view)) as (
                found,
                notes,
            ):
                added = intake.add(tab.store, tab.stored, found, tab.reader.author, target)
        except Exception as error:
            tab.screen.notice = f"Nothing was added. {explain(error)}"
            return None
        notes += [f"Left out, as it is here already: {name}." for name in added.known]
        lists.change(tab.store, tab.stored, notes=_as_text(notes))
        if same_lesion and added.new and lesion is None:
            tab.screen.notice = "It was added, but not joined, as no finding was selected."
        return tab.go_to(next((str(file.position) for file in added.new), tab.screen.case_id))


def open_earlier(tab: OpenList) -> None:
    if (chosen := next((x for x in tab.readers_lists if x.id == tab.screen.earlier), None)) is None:
        raise RefusedError("That earlier work has expired.")
    tab.screen.earlier = ""
    tab.open(chosen)


def open_example(tab: OpenList, action: Action) -> None:
    if (example := next((x for x in examples_of(tab) if x.title == action["value"]), None)) is None:
        raise RefusedError("That example is no longer offered. Choose another.")
    open_files(tab, example.paths, example=True)


def greet(tab: OpenList) -> None:
    """A reader who arrives with no case of their own is shown the first example."""
    if not _has_no_case(tab):
        return
    with one_at_a_time("uploads of", tab.reader.owner):
        tab = tab.afresh()
        if _has_no_case(tab):  # an upload may have had the turn before
            expired = bool(tab.absence)
            open_files(tab, examples_of(tab)[0].paths, example=True)
            if expired:
                tab.screen.notice += "Your last case has expired. This is an example."


def close(tab: OpenList) -> None:
    tab.screen.start_afresh()
    tab.open(None)


def examples_of(tab: OpenList) -> list[Example]:
    return tab.examples.of(Modality(tab.purpose)) if tab.examples else []


def _has_no_case(tab: OpenList) -> bool:
    return tab.reader.arrived and not (tab.reader.away or tab.stored or tab.screen.answers)


@contextlib.contextmanager
def _uploading(tab: OpenList) -> Iterator[OpenList]:
    """One of a reader's uploads at a time, so that the last is the one that stays open."""
    with one_at_a_time("uploads of", tab.reader.owner):
        tab.screen.notice = tab.screen.earlier = ""
        tab.screen.forget_last_action()
        try:
            yield tab.afresh()
        finally:
            tab.screen.answers += 1


@contextlib.contextmanager
def _sources(
    paths: Sequence[str | Path], given: Labels
) -> Iterator[tuple[list[Source], list[str]]]:
    unpacked = scratch.new_folder()
    notes: list[str] = []
    try:
        is_folder = any(UPLOADED_SLASH in uploads.name_of(Path(path)) for path in paths)
        found = collect(paths, unpacked, is_folder, notes.append, uploads.name_of)
        if not 0 < len(found) <= limits.FILES_PER_CASE:
            limit = f"Give 1 to {limits.FILES_PER_CASE} images here, and more to a worklist."
            raise RefusedError(" ".join([*notes, limit]))
        yield [replace(source, given=given) for source in found], notes
    finally:
        shutil.rmtree(unpacked, ignore_errors=True)
        uploads.remove(map(str, paths))


def _open(tab: OpenList, sources: Sequence[Source], notes: list[str], example: bool) -> None:
    """It is always a new examination. Earlier work on the same files is only offered."""
    earlier = _earlier(tab, sources)
    new = lists.create(tab.store, tab.reader.owner, tab.purpose)
    new = lists.change(
        tab.store,
        new,
        name=EXAMPLE if example else "",
        notes=_as_text(notes),
        operating_point=(tab.stored or new).operating_point,
        model=tab.model,
    )
    intake.add(tab.store, new, sources, tab.reader.author)
    tab.open(new)
    tab.screen.earlier = earlier


def _earlier(tab: OpenList, sources: Sequence[Source]) -> str:
    """The newest list that holds all of those files, and any work."""
    contents = [content_of(x.path) for x in sources if not x.problem and x.path.is_file()]
    with tab.store.reading() as database:
        holders = [files.lists_holding(database, content) for content in contents] or [set()]
        for each in (x for x in tab.readers_lists if x.id in set.intersection(*holders)):
            ids = examinations.Order(each.id).ids(database)
            visits = filter(None, (opening.load(database, key) for key in ids))
            if any(own.has_words or own.work.standing for own in visits):
                return each.id
    return ""


def _as_text(notes: list[str]) -> str:
    return "\n".join(notes).encode(errors="replace").decode()

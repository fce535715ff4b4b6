"""What the reader asks of the Ultrasound and CESM tabs: open some files, or add to the open ones.

Each upload is a list of its own, in a store that expires.
"""

import contextlib
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from breastcad.cases import backlog, intake
from breastcad.cases.examples import Example
from breastcad.cases.store import examinations, files, lists, saved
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
            with _sources(paths, Labels(Modality(tab.purpose))) as (sources, notes):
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
        given = Labels(Modality(tab.purpose) if view or same_lesion else None, view=view)
        lesion = tab.current.selected if same_lesion and tab.current else None
        target = intake.Target(
            tab.examination.saved.id, tab.reader.name, lesion.places if lesion else ()
        )
        try:
            with _sources(paths, given) as (sources, notes):
                side = tab.current.worked.side if same_lesion and tab.current else None
                added = intake.add(tab.store, tab.stored, sources, replace(target, side=side))
        except Exception as error:
            tab.screen.notice = f"Nothing was added. {explain(error)}"
            return None
        notes += [f"Left out, as it is here already: {name}." for name in added.known]
        lists.change(tab.store, tab.stored, notes=_as_text(notes))
        return tab.go_to(next((str(file.position) for file in added.new), tab.screen.case_id))


def open_example(tab: OpenList, action: Action) -> None:
    if (example := next((x for x in examples_of(tab) if x.title == action["value"]), None)) is None:
        raise RefusedError("That example is no longer offered. Choose another.")
    open_files(tab, example.paths, example=True)


def greet(tab: OpenList) -> None:
    """A reader who arrives with no case of their own is shown the first example."""
    if not _has_no_case(tab):
        return
    with one_at_a_time("uploads of", tab.reader.owner):
        if _has_no_case(tab := tab.afresh()):  # an upload may have had the turn before
            expired = bool(tab.absence)
            open_files(tab, examples_of(tab)[0].paths, example=True)
            tab.screen.notice += "Your last case has expired. This is an example." * expired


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
        tab.screen.notice = ""
        try:
            yield tab.afresh()
        finally:
            tab.screen.answers += 1


@contextlib.contextmanager
def _sources(
    paths: Sequence[str | Path], given: Labels
) -> Iterator[tuple[list[Source], list[str]]]:
    unpacked, notes = scratch.new_folder(), list[str]()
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
    """Files that the reader opened before go back to their list, which has their work."""
    chosen = _earlier(tab, sources) or lists.create(tab.store, tab.reader.owner, tab.purpose)
    point = (tab.stored or chosen).operating_point
    if chosen.model != tab.model:
        backlog.read_all_again(tab.store, lists.change(tab.store, chosen, model=tab.model).id)
    intake.add(tab.store, chosen, sources)
    name, text = EXAMPLE * example, _as_text(notes)
    tab.open(
        lists.change(tab.store, chosen, name=name, notes=text, operating_point=point, open_case="")
    )


def _earlier(tab: OpenList, sources: Sequence[Source]) -> lists.CaseList | None:
    """One that began with these very files, or that holds just them now."""
    wanted = {(file.name, file.content) for file in intake.as_listed(sources)}
    with tab.store.reading() as database:
        holding = files.lists_holding(database, min(wanted)[1])
        for each in (each for each in tab.readers_lists if each.id in holding):
            visits = (
                saved.load(database, key) for key in examinations.Order(each.id).ids(database)
            )
            own = sorted(
                (f for x in visits if x for f in x.members.values()), key=lambda f: f.position
            )
            first = [file for file in own if file.whose.upload == own[0].whose.upload]
            if wanted in ({(f.whose.file, f.content) for f in some} for some in (own, first)):
                return each
    return None


def _as_text(notes: list[str]) -> str:
    return "\n".join(notes).encode(errors="replace").decode()

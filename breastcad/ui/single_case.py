"""What the reader asks of the Ultrasound and CESM tabs: open some files, or add a view.

Asking is quick, and takes the old case off the screen. The reading follows in another event.
"""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from breastcad.cases import awaited, files, lists
from breastcad.cases.examples import Example
from breastcad.errors import RefusedError
from breastcad.imaging import limits
from breastcad.imaging.collect import Source, collect
from breastcad.imaging.kinds import Modality
from breastcad.imaging.scan import Labels, View
from breastcad.models import gpu_allowance
from breastcad.reading.failure import explain
from breastcad.reading.record import READ
from breastcad.ui import scratch
from breastcad.ui.actions import Action
from breastcad.ui.one_at_a_time import one_at_a_time
from breastcad.ui.open_case import suspicion
from breastcad.ui.open_list import OpenList
from breastcad.ui.screen import Request
from breastcad.ui.server import uploads

_EXAMPLE = "Example"  # the name of a list that holds one


def ask_to_open(tab: OpenList, paths: Sequence[str | Path], example: bool = False) -> None:
    tab.screen.requests[:] = [Request(tuple(map(str, paths)), example=example)]
    tab.screen.start_afresh()


def ask_to_add(tab: OpenList, paths: Sequence[str], view: View | None = None) -> None:
    tab.screen.requests.append(Request(tuple(paths), adds=True, view=view))
    tab.screen.start_afresh()


def ask_to_read_again(tab: OpenList) -> None:
    tab.screen.requests.append(Request((), again=True))
    tab.screen.start_afresh()


def ask_for_example(tab: OpenList, action: Action) -> None:
    if (example := next((x for x in examples_of(tab) if x.title == action["value"]), None)) is None:
        raise RefusedError("That example is no longer offered. Choose another.")
    ask_to_open(tab, example.paths, example=True)


def greet(tab: OpenList) -> None:
    """A reader who arrives with no case of their own is shown the first example."""
    screen = tab.screen
    if tab.reader.arrived and not (tab.reader.away or tab.stored or screen.answers):
        expired = bool(tab.absence)
        ask_to_open(tab, examples_of(tab)[0].paths, example=True)
        screen.notice = "Your last case has expired. This is an example." * expired


def close(tab: OpenList) -> None:
    tab.screen.requests.clear()
    tab.screen.start_afresh()
    tab.open(None)


def examples_of(tab: OpenList) -> list[Example]:
    return tab.examples.of(Modality(tab.purpose)) if tab.examples else []


def read_what_was_asked(tab: OpenList) -> None:
    with one_at_a_time("uploads of", tab.reader.owner):
        _read_in_order(tab)


def _read_in_order(tab: OpenList) -> None:
    screen = tab.screen
    while request := next(iter(screen.requests), None):
        failure = None
        try:
            # An example is not worth a visitor's quota, nor a wait as the page opens.
            with gpu_allowance.one_request(tab.service.settings.zero_gpu and not request.example):
                _read(tab.afresh(), request)
        except Exception as error:
            failure = explain(error)
        if request in screen.requests:  # else the reader has asked for something else meanwhile
            if failure and request.adds:
                screen.notice = f"The view was not added. {failure}"
            elif failure:
                tab.open(None)
                screen.notice = f"Not read. {failure}"
            screen.requests.remove(request)


def _read(tab: OpenList, request: Request) -> None:
    if request.again:
        if tab.stored:
            awaited.read_files(tab.service, tab.stored)
        return
    unpacked, notes = scratch.new_folder(), list[str]()
    try:
        given = Labels(Modality(tab.purpose), view=request.view)
        found = collect(request.paths, unpacked, note=notes.append, name_of=uploads.name_of)
        sources = [replace(source, given=given) for source in found]
        if not 0 < len(sources) <= limits.FILES_PER_CASE:
            limit = f"Give 1 to {limits.FILES_PER_CASE} images here, and more to a worklist."
            raise RefusedError(" ".join([*notes, limit]))
        chosen, case_id = (request.adds and _add(tab, sources)) or _open(tab, sources)
    finally:
        shutil.rmtree(unpacked, ignore_errors=True)
        uploads.remove(request.paths)
    told = "\n".join(notes).encode(errors="replace").decode()
    lists.save(tab.store, chosen := replace(chosen, notes=told, name=_EXAMPLE * request.example))
    if request in tab.screen.requests:
        tab.open(chosen, case_id)


def _open(tab: OpenList, sources: Sequence[Source]) -> tuple[lists.CaseList, str]:
    """Images that the reader had open before go back to their list, which has their opinions."""
    listed = files.as_listed(sources, tab.purpose)
    contents = {file.content for file in listed} - {""}
    earlier = (each for each in tab.readers_lists if contents & files.ever_held(tab.store, each.id))
    chosen = next(earlier, None) or lists.create(tab.store, tab.reader.owner, tab.purpose)
    chosen = replace(chosen, operating_point=(tab.stored or chosen).operating_point)
    lists.save(tab.store, chosen)
    chosen = lists.choose_model(tab.store, chosen, tab.model)
    upload = list(zip(listed, sources, strict=True))
    results = awaited.replace_files(tab.service, chosen, upload)
    if tab.reader.blind:  # opening on the worst would give it away
        return chosen, min(results, key=lambda case_id: results[case_id].status != READ)
    return chosen, max(results, key=lambda case_id: suspicion(results[case_id]))


def _add(tab: OpenList, sources: Sequence[Source]) -> tuple[lists.CaseList, str] | None:
    """None where no case is open. Nor does a reader's own image ever join an example."""
    same_patient = tab.cases if tab.purpose is lists.Purpose.CESM else []
    cases = filter(None, (tab.find(tab.screen.case_id), *same_patient))
    to = next((case for case in cases if case.reading.status == READ), None)
    if to is None or tab.stored is None or tab.stored.name == _EXAMPLE:
        return None
    listed = files.as_listed(sources, tab.purpose, list(tab.files.values()))
    upload = list(zip(listed, sources, strict=True))
    return tab.stored, awaited.add_views(tab.service, tab.stored, to.reading, upload)

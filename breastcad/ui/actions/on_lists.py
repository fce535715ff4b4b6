"""What the reader does to their worklists: fill, open, name, search and delete them."""

import shutil
from datetime import datetime

from breastcad.cases import intake
from breastcad.cases.store import lists
from breastcad.cases.store.lists import CaseList, Purpose
from breastcad.errors import RefusedError
from breastcad.imaging.gather.collect import Source, collect
from breastcad.ui.actions import on_examination
from breastcad.ui.actions.context import Action
from breastcad.ui.server import scratch, uploads
from breastcad.ui.state.open_list import OpenList


def add_uploads(tab: OpenList, paths: list[str]) -> None:
    """To the open list, or to a new one."""
    unpacked = scratch.new_folder()
    try:
        notes: list[str] = []
        if not (sources := collect(paths, unpacked, True, notes.append, uploads.name_of)):
            raise RefusedError(" ".join(["Give some images, zips or a folder first.", *notes]))
        to = tab.stored or _new_list(tab)
        added = intake.add(tab.store, to, sources)
        notes += _listing("Mended in the store", added.mended)
        notes += _listing("Left out, as the list has them already", added.known)
    finally:
        shutil.rmtree(unpacked, ignore_errors=True)
        uploads.remove(paths)
        tab.service.pictures.forget_failures()  # an image may have been mended
        tab.service.wake()
    lists.change(tab.store, to, notes="\n".join(notes).encode(errors="replace").decode())


def add_samples(tab: OpenList) -> None:
    """A new list of every example."""
    assert tab.examples is not None
    paths = dict.fromkeys(path for example in tab.examples.all() for path in example.paths)
    new = _new_list(tab, "Sample list")
    intake.add(tab.store, new, [Source(path, path.name) for path in paths])
    tab.service.wake()


def apply(tab: OpenList, action: Action) -> None:
    verb = action["verb"]
    if verb == "open":
        return on_examination.apply(tab, action)
    if verb == "new list" or (verb == "open list" and not action["value"]):
        return tab.open(None)
    wanted = action["value"] if verb == "open list" else action["list"]
    if (chosen := next((each for each in tab.readers_lists if each.id == wanted), None)) is None:
        raise RefusedError(tab.absence or "That list is no longer there.")
    if verb == "open list":
        tab.open(chosen)
    elif verb == "rename list":
        name = " ".join(action["value"].split())[: lists.LONGEST_NAME]
        lists.change(tab.store, chosen, name=name or chosen.name)
    elif verb == "delete list":
        tab.service.delete(chosen.id)
        if tab.screen.list_id == chosen.id:
            tab.open(None)
    elif verb == "page":
        tab.screen.page = int(action["value"])
    elif verb == "search":
        tab.screen.search, tab.screen.page = action["value"].strip(), 0
    return None


def _listing(what: str, names: list[str]) -> list[str]:
    more = f" and {len(names) - 3} more" * (len(names) > 3)
    return [f"{what}: {', '.join(names[:3])}{more}."] if names else []


def _new_list(tab: OpenList, name: str = "") -> CaseList:
    name = name or datetime.now().astimezone().strftime("List of %Y-%m-%d %H:%M")
    new = lists.create(tab.store, tab.reader.owner, Purpose.WORKLIST, name)
    tab.open(new := lists.change(tab.store, new, model=tab.model))
    return new

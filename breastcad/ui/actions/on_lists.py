"""What the reader does to their worklists: fill, open, name, search and delete them."""

import shutil
from datetime import datetime

from breastcad.batch.manifest import LABELS
from breastcad.cases import intake
from breastcad.cases.store import lists, truths
from breastcad.cases.store.lists import CaseList, Purpose
from breastcad.errors import RefusedError
from breastcad.imaging.gather.collect import Source, collect
from breastcad.ui.actions import manifests, on_examination
from breastcad.ui.actions.context import Action, one_line
from breastcad.ui.server import scratch, uploads
from breastcad.ui.state.open_list import OpenList


def add_uploads(tab: OpenList, paths: list[str]) -> None:
    """To the open list, or to a new one."""
    unpacked = scratch.new_folder()
    try:
        notes: list[str] = []
        found = collect(paths, unpacked, True, notes.append, uploads.name_of, manifests.is_table)
        upload = manifests.read_upload(found)
        if not (upload.images or (tab.stored and upload.rows)):
            causes = ["Give some images, zips or a folder first.", *notes, *upload.notes]
            raise RefusedError(" ".join(causes))
        to = tab.stored or _new_list(tab)
        added = intake.add(tab.store, to, upload.images, tab.reader.author)
        manifests.save_truths(tab.store, to.id, upload)
        notes += upload.notes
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
    examples = {path: example for example in tab.examples.all() for path in example.paths}
    sources = [Source(path, path.name) for path in examples]
    added = intake.add(tab.store, _new_list(tab, "Sample list"), sources, tab.reader.author)
    known = {path.name: example.truth for path, example in examples.items()}
    with tab.store.writing() as database:
        for file in added.new:
            note = known.get(file.name, "")
            if label := next((x for x in LABELS if note.lower().startswith(x)), None):
                truths.save(database, file.position, truths.Truth(label, note))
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
        lists.change(tab.store, chosen, name=one_line(action["value"]) or chosen.name)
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
    more = f" and {len(names) - 3} more" if len(names) > 3 else ""
    return [f"{what}: {', '.join(names[:3])}{more}."] if names else []


def _new_list(tab: OpenList, name: str = "") -> CaseList:
    name = name or datetime.now().astimezone().strftime("List of %Y-%m-%d %H:%M")
    new = lists.create(tab.store, tab.reader.owner, Purpose.WORKLIST, name)
    new = lists.change(tab.store, new, model=tab.model)
    tab.open(new)
    return new

"""What `breastcad lists` does. It reaches every list in the store, whoever made it."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from breastcad import disk
from breastcad.batch.manifest import print_note
from breastcad.cases.pictures import key_picture
from breastcad.cases.service import CaseService
from breastcad.cases.store import account, lists
from breastcad.cases.store.connection import Store
from breastcad.cases.store.lists import CaseList, Purpose
from breastcad.cli.common import settings_for, show
from breastcad.errors import BreastCADError, RefusedError
from breastcad.export.names import file_stem
from breastcad.export.pdf import Document, write_pdf
from breastcad.export.prose import counted
from breastcad.export.signing import versions_of
from breastcad.settings import Settings
from breastcad.ui.state.open_case import OpenExamination
from breastcad.ui.state.open_list import OpenList
from breastcad.ui.state.reader import Reader, maker
from breastcad.ui.state.screen import Screen
from breastcad.ui.views import tables

_UNLISTED = "unlisted"


def run(args: Namespace) -> None:
    step = {None: table, "export": export, "delete": delete}[args.step]
    show(step(args, settings_for(args)))


def table(_: Namespace, settings: Settings) -> str:
    store = Store(settings.store)
    found = _every(store)
    sizes = lists.sizes(store) if found else {}
    rows = [
        (each.id, *map(str, sizes.get(each.id, (0, 0))), maker(each.owner), each.name)
        for each in found
    ]
    if unlisted := store.exists and store.unlisted_images():
        rows.append((_UNLISTED, str(len(unlisted)), "0", "", "Images that belong to no list"))
    if not rows:
        return f"There are no lists in {store.folder}."
    rows.insert(0, ("Id", "Files", "Opinions", "Made by", "Name"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (_printable("  ".join(map(str.ljust, row, widths))).rstrip() for row in rows)
    return "\n".join([f"The lists in {store.folder}, the newest first:", *lines])


def export(args: Namespace, settings: Settings) -> str:
    store = Store(settings.store)
    found = _every(store)
    chosen = [_named(found, given) for given in args.lists] or found
    service, reports = CaseService(store, settings), 0
    for each in chosen:
        # A score that is exported has been seen, which would spoil an opinion still to be given.
        blind = any(store.preference(owner, "mode") for owner in (each.owner, account.OWNER))
        screen = Screen(owner=each.owner, list_id=each.id)
        tab = OpenList(service, Purpose.WORKLIST, screen, Reader(each.owner, blind=blind))
        folder = args.out / file_stem(each.name, each.id)
        disk.check_folder(folder)
        every = tab.examinations()
        tables.write_tables(tables.tables(every), folder)
        for own in every:
            reports += _write_signed(store, own, folder, args.with_patient)
        cases = [case for own in every for case in own.cases]
        name = _printable(each.name)
        if hidden := sum(case.hidden for case in cases):
            print_note(f"{name}: second-reader mode hides the unanswered cases' scores ({hidden}).")
        for case in (case for case in cases if case.is_damaged):
            print_note(f"{name}: {_printable(case.reading.message)}")
        if tab.totals.waiting:
            print_note(f"{name}: some files have no row, as the app has yet to read them.")
    written = f"{counted(len(chosen), 'list')}, and {counted(reports, 'signed report')}"
    return f"Wrote the CSVs of {written}, in {args.out}"


def _write_signed(store: Store, own: OpenExamination, folder: Path, named: bool) -> int:
    """A PDF for each signed version. Returns how many it wrote."""
    if not own.saved.versions:
        return 0
    versions, written = versions_of(own.saved.call, own.identity), 0
    picture_of = partial(key_picture, store, own.saved.list_id)
    for number in range(1, len(own.saved.versions) + 1):
        out = folder / f"{file_stem(own.saved.name, own.saved.id)}-version-{number}.pdf"
        try:
            with disk.writing(out), disk.replacing(out) as path:
                write_pdf([Document(versions, own.saved.id, picture_of, named, number)], path)
            written += 1
        except RefusedError as error:
            print_note(f"{_printable(out.name)} was not written. {error}")
    return written


def delete(args: Namespace, settings: Settings) -> str:
    store = Store(settings.store)
    found = _every(store)
    if args.list == _UNLISTED and store.exists:
        unlisted = store.unlisted_images()
        what = f"the images that belong to no list ({len(unlisted)})"
        remove = partial(store.remove_images, unlisted)
    else:
        chosen = _named(found, args.list)
        files, opinions = lists.sizes(store).get(chosen.id, (0, 0))
        what = f"'{_printable(chosen.name)}', with its files ({files}) and opinions ({opinions})"
        remove = partial(lists.delete, store, chosen.id)
    if sys.stdin and sys.stdin.isatty() and not args.yes:
        answer = input(f"Delete {what}? This can't be undone. [y/N] ")
        if answer.strip().lower() not in ("y", "yes"):
            return "Nothing was deleted."
    remove()
    return f"Deleted {what}."


def _every(store: Store) -> list[CaseList]:
    store.check()
    return lists.lists_of(store, None, Purpose.WORKLIST) if store.exists else []


def _named(found: Sequence[CaseList], given: str) -> CaseList:
    matching = [x for x in found if x.id == given] or [x for x in found if x.name == given]
    if len(matching) == 1:
        return matching[0]
    count = f"{len(matching)} lists are" if matching else "No list is"
    raise BreastCADError(f"{count} called '{given}'. Give an id that `breastcad lists` shows.")


def _printable(name: str) -> str:
    """A name can't move the terminal's cursor."""
    return "".join(each if each.isprintable() else " " for each in name)

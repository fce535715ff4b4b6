"""The worklist tab: saved lists of patients, which are read while the first are being opened."""

from pathlib import Path
from typing import Any

import gradio as gr

from breastcad import disk
from breastcad.cases.lists import Purpose
from breastcad.cases.service import CaseService
from breastcad.errors import RefusedError
from breastcad.ui import downloads, list_actions, scratch, worklist
from breastcad.ui.look import static
from breastcad.ui.open_list import Offer, OpenList
from breastcad.ui.queues import AT_ONCE, IN_TURN, QUIET, triggered
from breastcad.ui.reading_view import Part, ReadingView
from breastcad.ui.sorting_table import sorting_html
from breastcad.ui.top_bar import TopBar


def build(bar: TopBar, service: CaseService) -> ReadingView:
    with gr.Row(elem_classes="room"):
        with gr.Column(scale=0, min_width=400, elem_classes="side", elem_id="worklist-side"):
            chooser = _controls("worklist-lists")
            files = gr.File(
                label="Add files or zips",
                file_count="multiple",
                height=96,
                elem_id="worklist-files",
                elem_classes="upload",
            )
            with gr.Row():
                folder = gr.UploadButton(
                    "Or a folder", file_count="directory", size="sm", elem_id="worklist-folder"
                )
                button = gr.Button(
                    "Add and read", variant="primary", size="sm", elem_id="worklist-read"
                )
                export = gr.Button("Export CSV", size="sm")
            exported = gr.File(
                show_label=False, file_count="multiple", visible=False, elem_classes="downloads"
            )
            table, sorting = _controls("worklist-table"), _controls("worklist-sorting")
        timer = gr.Timer(1.5, active=False)
        parts: dict[Any, Part] = {
            chooser: lambda tab: {"value": worklist.chooser_html(tab)},
            table: lambda tab: {"value": worklist.table_html(tab)},
            sorting: lambda tab: {"value": sorting_html(tab)},
            exported: lambda tab: downloads.offered(_exported(tab)),
            timer: lambda tab: {"active": tab.waiting.count > 0},
        }
        view = ReadingView(Purpose.WORKLIST, service, bar, parts)

    for component in (chooser, table, sorting):
        view.act_on(component.select, list_actions.apply)
    view.load_after(view.on(timer.tick, **triggered("once")))
    view.on(export.click, _export, **IN_TURN)
    folder.upload(lambda paths: paths, folder, files, **QUIET)
    added = view.on(button.click, _add, [files], draws=False, **triggered("once", AT_ONCE))
    view.show_after(added.then(lambda: None, None, files, **QUIET).then)
    return view


def _controls(name: str) -> gr.HTML:
    return gr.HTML(js_on_load=static("controls.js"), apply_default_css=False, elem_id=name)


def _add(tab: OpenList, paths: list[str] | None) -> None:
    list_actions.add_uploads(tab, paths or [])


def _tables(tab: OpenList) -> dict[str, str]:
    return {"worklist.csv": worklist.readings_csv(tab), "opinions.csv": worklist.opinions_csv(tab)}


def _export(tab: OpenList) -> None:
    if tab.stored is None:
        raise RefusedError(tab.absence or "Open a list first.")
    tab.note_use()
    folder, tables = scratch.new_folder(tab.stored.id), _tables(tab)
    with disk.writing("The export"):
        for name, text in tables.items():
            (folder / name).write_text(text, "utf-8-sig", errors="replace")
    tab.screen.exports = Offer(hash(repr(tables)), tuple(folder / name for name in tables))


def _exported(tab: OpenList) -> tuple[Path, ...]:
    paths = tab.screen.exports.paths_for(hash(repr(_tables(tab)))) if tab.screen.exports else ()
    if not paths:
        tab.screen.exports = None
    return paths

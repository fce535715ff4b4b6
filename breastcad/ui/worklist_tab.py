"""The worklist tab: saved lists of patients, which are read while the first are being opened."""

from pathlib import Path
from typing import Any

import gradio as gr

from breastcad.cases.lists import Purpose
from breastcad.errors import RefusedError
from breastcad.imaging.kinds import Modality
from breastcad.ui import downloads, list_actions, worklist
from breastcad.ui.model_menu import ModelMenu
from breastcad.ui.open_list import OpenList
from breastcad.ui.queues import AT_ONCE, IN_TURN, triggered
from breastcad.ui.reading_view import Arrive, Part, ReadingView, controls_block
from breastcad.ui.screen import Offer
from breastcad.ui.sorting_table import sorting_html
from breastcad.ui.stores import Stores
from breastcad.ui.top_bar import TopBar


def build(bar: TopBar, stores: Stores) -> Arrive:
    with gr.Row(elem_classes="reading-row"):
        with gr.Column(scale=0, min_width=380, elem_classes="side", elem_id="worklist-side"):
            chooser = controls_block("worklist-lists")
            with gr.Row():
                files = gr.UploadButton(
                    "Add or drop files",
                    file_count="multiple",
                    variant="primary",
                    size="sm",
                    elem_id="worklist-open",
                    elem_classes="drop",
                )
                folder = gr.UploadButton(
                    "Add a folder", file_count="directory", size="sm", elem_id="worklist-folder"
                )
            with gr.Row():
                sample = gr.Button("Open a sample list", size="sm")
                export = gr.Button("Export CSV", size="sm")
            models = ModelMenu(Purpose.WORKLIST, list(Modality), stores.worklists.settings)
            exported = gr.File(
                show_label=False, file_count="multiple", visible=False, elem_classes="downloads"
            )
            table, sorting = controls_block("worklist-table"), controls_block("worklist-sorting")
        parts: dict[Any, Part] = {
            chooser: lambda tab: {"value": worklist.chooser_html(tab, stores.key is not None)},
            table: lambda tab: {"value": worklist.table_html(tab)},
            sorting: lambda tab: {"value": sorting_html(tab)},
            exported: lambda tab: downloads.offered(_exported(tab)),
            **models.parts,
        }
        view = ReadingView(Purpose.WORKLIST, stores.worklists, bar, parts, stores.examples, chooser)

    for component in (chooser, table, sorting):
        view.act_on(component.select, list_actions.apply)
    view.load_after(view.on(models.fetched(), models.choose, models.inputs, **IN_TURN))
    view.on(export.click, _export, **IN_TURN)
    for upload in (files, folder):
        view.show_after(view.on(upload.upload, _add, [upload], draws=False, **AT_ONCE).then)
    view.show_after(view.on(sample.click, list_actions.add_samples, **triggered("once")).then)
    return view.show_after


def _add(tab: OpenList, paths: list[str] | None) -> None:
    try:
        list_actions.add_uploads(tab, paths or [])
    finally:
        tab.screen.start_afresh()


def _export(tab: OpenList) -> None:
    if tab.stored is None:
        raise RefusedError(tab.absence or "Open a list first.")
    tab.note_use()
    tables = worklist.tables(tab)
    paths = worklist.write_tables(tables, downloads.new_folder(tab))
    tab.screen.exports = Offer(hash(repr(tables)), paths)


def _exported(tab: OpenList) -> tuple[Path, ...]:
    offer = tab.screen.exports
    paths = offer.paths_for(hash(repr(worklist.tables(tab)))) if offer else ()
    if not paths:
        tab.screen.exports = None
    return paths

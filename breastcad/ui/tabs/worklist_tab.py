"""The worklist tab: saved lists of patients, which are read while the first are being opened."""

from pathlib import Path
from typing import Any

import gradio as gr

from breastcad.cases.store import log
from breastcad.cases.store.lists import Purpose
from breastcad.errors import RefusedError
from breastcad.imaging.kinds import Modality
from breastcad.ui.actions import downloads, on_lists
from breastcad.ui.state.open_list import OpenList
from breastcad.ui.state.screen import Offer
from breastcad.ui.stores import Stores
from breastcad.ui.tabs.model_menu import ModelMenu
from breastcad.ui.tabs.queues import AT_ONCE, IN_TURN, triggered
from breastcad.ui.tabs.reading_view import Arrive, Part, ReadingView, controls_block
from breastcad.ui.tabs.top_bar import TopBar
from breastcad.ui.views import tables, worklist


def build(bar: TopBar, stores: Stores) -> Arrive:
    with gr.Row(elem_classes="reading-row"):
        with gr.Column(scale=0, min_width=380, elem_classes="side", elem_id="worklist-side"):
            chooser = controls_block("worklist-lists")
            with gr.Row(elem_classes="list-tools"):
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
            with gr.Row(elem_classes="list-tools"):
                sample = gr.Button("Open a sample list", size="sm")
                export = gr.Button("Export CSV", size="sm")
            models = ModelMenu(Purpose.WORKLIST, list(Modality), stores.worklists.settings)
            exported = gr.File(
                show_label=False, file_count="multiple", visible=False, elem_classes="downloads"
            )
            table = controls_block("worklist-table")
        parts: dict[Any, Part] = {
            chooser: lambda tab: {"value": worklist.chooser_html(tab, stores.key is not None)},
            table: lambda tab: {"value": worklist.table_html(tab)},
            exported: lambda tab: downloads.offered(_exported(tab)),
            **models.parts,
        }
        view = ReadingView(Purpose.WORKLIST, stores.worklists, bar, parts, stores.examples, chooser)

    for component in (chooser, table):
        view.act_on(component.select, on_lists.apply)
    view.load_after(view.on(models.fetched(), models.choose, models.inputs, **IN_TURN))
    view.on(export.click, _export, **IN_TURN)
    for upload in (files, folder):
        view.show_after(view.on(upload.upload, _add, [upload], draws=False, **AT_ONCE).then)
    view.show_after(view.on(sample.click, on_lists.add_samples, **triggered("once")).then)
    return view.show_after


def _add(tab: OpenList, paths: list[str] | None) -> None:
    try:
        on_lists.add_uploads(tab, paths or [])
    finally:
        tab.screen.start_afresh()


def _export(tab: OpenList) -> None:
    if tab.stored is None:
        raise RefusedError(tab.absence or "Open a list first.")
    every = tables.every_examination(tab)
    tab.note_seen(every)
    made_from = _state_of(tab)
    paths = tables.write_tables(tables.tables(every), downloads.new_folder(tab))
    tab.screen.exports = Offer(made_from, paths)
    if tab.totals.waiting:
        gr.Info("Some images have no row yet. Export again once the list has been read.")


def _exported(tab: OpenList) -> tuple[Path, ...]:
    offer = tab.screen.exports
    paths = offer.paths_for(_state_of(tab)) if offer else ()
    if not paths:
        tab.screen.exports = None
    return paths


def _state_of(tab: OpenList) -> object:
    """It changes with anything that the reader does, but not as the list is being read."""
    if tab.stored is None:
        return None
    with tab.store.reading() as database:
        latest = log.latest_numbers(database, tab.stored.id)
    return (
        tab.stored.id,
        tab.stored.operating_point,
        tab.model,
        tab.reader.blind,
        tab.totals.examinations,
        latest,
    )

"""The worklist tab: drop a study or many, see how they were sorted, and open any of them."""

import functools
from collections.abc import Iterator
from html import escape
from typing import Any

import gradio as gr

from breastcad.batch.cases import cases_of_files, read_case
from breastcad.errors import BreastCADError
from breastcad.imaging import limits
from breastcad.imaging.collect import collect
from breastcad.reading.pipeline import read_study
from breastcad.reading.record import READ
from breastcad.reading.result import Reading
from breastcad.ui import scratch
from breastcad.ui.desk import Desk
from breastcad.ui.room import HEAVY, QUIET, Room, Updates, guarded
from breastcad.ui.worklist import HEADERS, SORTING_HEADERS, Entry, Worklist

_SORTING_HELP = (
    "Correct any cell: ultrasound, low-energy or recombined; L or R; CC or MLO. Give mammograms "
    "the same patient to have them read together."
)


def build(second_reader: gr.Checkbox) -> None:
    state = gr.State(Worklist(), time_to_live=60 * scratch.keep_minutes())
    with gr.Row(elem_classes="room"):
        with gr.Column(scale=0, min_width=380, elem_classes="side"):
            files = gr.File(
                label="A study, or many cases: files or zips",
                file_count="multiple",
                height=110,
                elem_id="worklist-files",
                elem_classes="upload",
            )
            with gr.Row():
                folder = gr.UploadButton(
                    "Or a folder", file_count="directory", size="sm", elem_id="worklist-folder"
                )
                button = gr.Button(
                    "Read all", variant="primary", size="sm", elem_id="worklist-read"
                )
            progress = gr.Markdown(elem_classes="small", elem_id="worklist-progress")
            table = gr.Dataframe(
                headers=list(HEADERS),
                type="array",
                interactive=False,
                wrap=True,
                column_widths=["46%", "26%", "28%"],
                max_height=330,
                buttons=[],
                elem_id="worklist-table",
                elem_classes="worklist",
            )
            export = gr.Button("Export CSV", size="sm")
            exported = gr.File(label="Worklist", visible=False)
            with gr.Accordion("How the files were sorted", open=False):
                gr.Markdown(_SORTING_HELP, elem_classes="small")
                sorting = gr.Dataframe(
                    headers=list(SORTING_HEADERS),
                    type="array",
                    interactive=True,
                    static_columns=[0],
                    wrap=True,
                    elem_id="worklist-sorting",
                    elem_classes="worklist",
                )
                again = gr.Button("Read again with my corrections", size="sm")
        room = Room("worklist", second_reader)

    def listing(worklist: Worklist, hide: bool) -> Updates:
        return {
            state: worklist,
            table: worklist.table(hide),
            exported: gr.update(value=None, visible=False),
        }

    def clear(worklist: Worklist, desk: Desk, hide: bool) -> Updates:
        worklist.entries = []
        worklist.turn += 1
        desk.clear()
        return room.show(desk, hide) | listing(worklist, hide) | {progress: "", sorting: []}

    def finish(worklist: Worklist, desk: Desk, hide: bool) -> Updates:
        if worklist.entries and not desk.readings:
            _open(desk, worklist.ordered(hide)[0][1])
        return room.show(desk, hide) | listing(worklist, hide) | {sorting: worklist.sorting()}

    def select(worklist: Worklist, desk: Desk, hide: bool, event: gr.SelectData) -> Updates:
        if worklist.entries and event.row_value:
            _open(desk, worklist.entry_of(event.row_value[0]))
        return room.show(desk, hide)

    inputs, outputs = (
        [state, *room.inputs],
        [*room.outputs, state, table, exported, progress, sorting],
    )
    files.change(clear, inputs, outputs, **QUIET)
    folder.upload(lambda paths: paths, folder, files, **QUIET)
    for start in (
        button.click(_take, [state, files], **QUIET),
        again.click(_correct, [state, sorting], **QUIET),
    ):
        start.success(clear, inputs, outputs, **QUIET).then(
            _read_all, state, progress, **QUIET, **HEAVY
        ).then(finish, inputs, outputs, **QUIET)
    table.select(select, inputs, room.outputs, trigger_mode="always_last", **QUIET, **HEAVY)
    for event in (second_reader.change, room.recorded.then):
        event(listing, [state, second_reader], [state, table, exported], **QUIET)
    export.click(_export, [state, second_reader], exported, **QUIET)


def _take(worklist: Worklist, files: list[str] | None) -> None:
    sources = collect(files or [], scratch.new_folder(), uploaded=True)
    if not 0 < len(sources) <= limits.FILES:
        raise gr.Error(f"Give from 1 to {limits.FILES} images.", print_exception=False)
    worklist.sources = sources


def _correct(worklist: Worklist, edited: list[list[str]]) -> None:
    try:
        worklist.correct(edited)
    except BreastCADError as error:
        raise gr.Error(escape(str(error)), print_exception=False) from error


def _read_all(worklist: Worklist) -> Iterator[str]:
    turn, cases, entries = worklist.turn, cases_of_files(worklist.sources), []
    for done, case in enumerate(cases):
        yield f"Reading case {done + 1} of {len(cases)}…"
        readings = guarded(functools.partial(read_case, case))
        if worklist.turn != turn:
            yield ""
            return
        entries += [Entry.of(reading, case.sources) for reading in readings]
    worklist.entries = entries
    refused = sum(entry.reading.status != READ for entry in entries)
    yield f"{len(entries) - refused} read, {refused} refused. Click a row to open it."


def _open(desk: Desk, entry: Entry) -> None:
    readings = [entry.reading]
    if entry.reading.status == READ and not all(source.path.exists() for source in entry.sources):
        gone = "The uploaded images have expired. Export the worklist, and upload them again."
        readings = [Reading.refusal(entry.reading.case, gone)]
    elif entry.reading.status == READ:
        readings = guarded(lambda: read_study(entry.sources))
    desk.open(readings, [entry.answer] * len(readings))


def _export(worklist: Worklist, hide: bool) -> Any:
    path = scratch.new_folder() / "worklist.csv"
    path.write_text(worklist.csv(hide), "utf-8-sig", errors="replace")
    return gr.update(value=str(path), visible=True)

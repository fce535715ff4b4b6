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
from breastcad.reading.record import READ
from breastcad.ui import scratch
from breastcad.ui.controls import paragraphs
from breastcad.ui.failures import guarded
from breastcad.ui.open_cases import OpenCases
from breastcad.ui.queues import HEAVY, IN_TURN, QUIET, Updates
from breastcad.ui.reading_view import ReadingView, TopBar
from breastcad.ui.worklist import HEADERS, SORTING_HEADERS, Entry, Worklist

_SORTING_HELP = (
    "Correct any cell: ultrasound, low-energy or recombined; L or R; CC or MLO. Give mammograms "
    "the same patient to have them read together."
)


def build(bar: TopBar) -> None:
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
            progress = gr.HTML(padding=False, elem_id="worklist-progress")
            table = gr.Dataframe(
                headers=list(HEADERS),
                type="array",
                interactive=False,
                wrap=True,
                column_widths=["35%", "24%", "22%", "19%"],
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
        screen = ReadingView("worklist", bar, chooser=False)

    def listing(worklist: Worklist, hide: bool) -> Updates:
        updates: Updates = {state: worklist}
        if (rows := worklist.table(hide)) != worklist.listed:  # sending it resets its scrolling
            updates[table] = worklist.listed = rows
        if worklist.exported and worklist.exported != worklist.csv(hide):
            worklist.exported = ""
        if not worklist.exported:
            updates[exported] = gr.update(value=None, visible=False)
        return updates

    def clear(worklist: Worklist, tab: OpenCases, hide: bool) -> Updates:
        for entry in worklist.entries:
            entry.drop_pictures()
        worklist.entries = []
        worklist.turn += 1
        tab.clear()
        return screen.show(tab, hide) | listing(worklist, hide) | {progress: "", sorting: []}

    def finish(worklist: Worklist, tab: OpenCases, hide: bool) -> Updates:
        return screen.show(tab, hide) | listing(worklist, hide) | {sorting: worklist.sorting()}

    inputs, outputs = (
        [state, *screen.inputs],
        [*screen.outputs, state, table, exported, progress, sorting],
    )
    files.change(clear, inputs, outputs, **IN_TURN)
    folder.upload(lambda paths: paths, folder, files, **QUIET)
    for start in (
        button.click(_take, [state, files], **QUIET),
        again.click(_correct, [state, sorting], **QUIET),
    ):
        start.success(clear, inputs, outputs, **IN_TURN).then(
            _read_all, [state, screen.tab], progress, **QUIET, **HEAVY
        ).then(_open_first, inputs, **QUIET, **HEAVY).then(finish, inputs, outputs, **IN_TURN)
    table.select(_select, [state, screen.tab], trigger_mode="multiple", **QUIET, **HEAVY).then(
        screen.show, screen.inputs, screen.outputs, **IN_TURN
    )
    for event in (bar.second_reader.change, screen.acted.then):
        event(listing, [state, bar.second_reader], [state, table, exported], **IN_TURN)
    export.click(_export, [state, bar.second_reader], exported, **IN_TURN)


def _take(worklist: Worklist, files: list[str] | None) -> None:
    worklist.unchanged = worklist.entries
    if worklist.entries and files == worklist.uploaded:
        return  # unpacking a zip again would part its cases from their edits
    notes: list[str] = []
    sources = collect(files or [], scratch.new_folder(), uploaded=True, note=notes.append)
    if not 0 < len(sources) <= limits.FILES:
        told = " ".join([f"Give from 1 to {limits.FILES} images.", *notes])
        raise gr.Error(escape(told), print_exception=False)
    worklist.sources, worklist.uploaded, worklist.notes = sources, files or [], notes


def _correct(worklist: Worklist, edited: list[list[str]]) -> None:
    try:
        worklist.correct(edited)
    except BreastCADError as error:
        raise gr.Error(escape(str(error)), print_exception=False) from error
    worklist.unchanged = worklist.entries


def _read_all(worklist: Worklist, tab: OpenCases) -> Iterator[str]:
    turn, cases, entries = worklist.turn, cases_of_files(worklist.sources), []
    for done, case in enumerate(cases):
        yield paragraphs([f"Reading case {done + 1} of {len(cases)}…"], "small")
        readings = guarded(functools.partial(read_case, case))
        if worklist.turn != turn:
            yield ""
            return
        entries += [worklist.entry_for(reading, case.sources) for reading in readings]
    worklist.entries, worklist.unchanged = entries, []
    tab.hold([entry.case for entry in entries])
    refused = sum(entry.case.reading.status != READ for entry in entries)
    count = f"{len(entries) - refused} read, {refused} refused. Click a row to open it."
    yield paragraphs([count, *worklist.notes], "small")


def _open_first(worklist: Worklist, tab: OpenCases, hide: bool) -> None:
    """A step of its own, so that it obeys the mode as it is when the reading ends."""
    if worklist.entries and tab.current is None:
        _open(worklist, tab, worklist.ordered(hide)[0][1])


def _select(worklist: Worklist, tab: OpenCases, event: gr.SelectData) -> None:
    if event.row_value and (entry := worklist.entry_of(event.row_value[0])):
        _open(worklist, tab, entry)


def _open(worklist: Worklist, tab: OpenCases, entry: Entry) -> None:
    turn = worklist.turn
    entry.load_pictures()
    if worklist.turn != turn:
        return
    if entry.case not in tab.cases:  # the tab's state has expired, and the worklist's has not
        tab.hold([each.case for each in worklist.entries])
    tab.current = entry.case
    for other in worklist.entries:
        if other is not entry:
            other.drop_pictures()


def _export(worklist: Worklist, hide: bool) -> Any:
    path, worklist.exported = scratch.new_folder() / "worklist.csv", worklist.csv(hide)
    path.write_text(worklist.exported, "utf-8-sig", errors="replace")
    return gr.update(value=str(path), visible=True)

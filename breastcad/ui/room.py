"""The viewer and result panel that every tab shares."""

import json
import shutil
import traceback
from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from breastcad.calibration.decisions import CATEGORIES
from breastcad.errors import BreastCADError
from breastcad.export.text import report_text
from breastcad.reading.record import READ
from breastcad.reading.result import Reading
from breastcad.ui import scratch
from breastcad.ui.desk import Desk
from breastcad.ui.panel import message_html, result_html
from breastcad.ui.viewer import EMPTY, viewer_html

STATIC = Path(__file__).parent / "static"
Updates = dict[Any, Any]
QUIET: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
# One reading at a time already fills two cores, and the queue keeps memory flat.
HEAVY: dict[str, Any] = {"concurrency_id": "models", "concurrency_limit": 1}
_ANSWER_FIRST = "Record your BI-RADS category to see the model's reading."


class Room:
    """Build it inside a row, after the tab's own column of inputs."""

    def __init__(self, name: str, second_reader: gr.Checkbox) -> None:
        self.mode = second_reader
        self.desk = gr.State(Desk(), time_to_live=60 * scratch.keep_minutes())
        with gr.Column(scale=1, min_width=380):
            self.viewer = gr.HTML(
                EMPTY,
                html_template=(STATIC / "viewer.html").read_text("utf-8"),
                js_on_load=(STATIC / "viewer.js").read_text("utf-8"),
                elem_id=f"{name}-viewer",
            )
        with gr.Column(scale=0, min_width=330, elem_classes="side"):
            self.choice = gr.Dropdown([], label="Reading", visible=False, filterable=False)
            self.result = gr.HTML(elem_id=f"{name}-result")
            self.back = gr.Button("Back to the model's own marks", size="sm", visible=False)
            self.category = gr.Radio(
                CATEGORIES, visible=False, interactive=True, elem_id=f"{name}-category"
            )
            self.record = gr.Button("Record", variant="primary", size="sm", visible=False)
            with gr.Accordion(
                "Report and operating point", open=False, visible=False
            ) as self.report:
                self.point = gr.Radio([], label="Operating point", interactive=True)
                self.text = gr.Textbox(label="Text for your report", buttons=["copy"], max_lines=6)
                prepare = gr.Button("Prepare PDF, JSON and DICOM", size="sm")
                self.files = gr.File(label="Downloads", file_count="multiple", visible=False)
        self.inputs: list[Any] = [self.desk, self.mode]
        self.outputs: list[Any] = [
            self.viewer, self.choice, self.result, self.back, self.category, self.record,
            self.report, self.point, self.text, self.files, self.desk,
        ]  # fmt: skip

        self.mode.change(self.show, self.inputs, self.outputs, **QUIET)
        self.choice.input(self._choose, [*self.inputs, self.choice], self.outputs, **QUIET)
        self.point.input(self._operate, [*self.inputs, self.point], self.outputs, **QUIET)
        self.viewer.select(self._point_at, self.inputs, self.outputs, **QUIET)
        self.back.click(self._unpoint, self.inputs, self.outputs, **QUIET)
        self.recorded = self.record.click(
            self._record, [*self.inputs, self.category], self.outputs, **QUIET
        )
        prepare.click(self._downloads, self.inputs, self.files, api_visibility="private")

    def connect(
        self, read: Callable[..., list[Reading]], inputs: Sequence[Any], button: gr.Button
    ) -> Callable[[Any], None]:
        """Read the inputs at a click, and clear the result as soon as one of them changes.

        Returns a function that makes another event end in a reading too.
        """

        def clear(desk: Desk, second_reader: bool, *values: Any) -> Updates:
            if repr(values) == desk.source:
                return gr.skip()  # an example set the inputs, and its reading has begun
            desk.clear()
            return self.show(desk, second_reader)

        def start(desk: Desk, second_reader: bool, *values: Any) -> Updates:
            desk.clear("Reading…")
            desk.source = repr(values)
            return self.show(desk, second_reader)

        def finish(desk: Desk, *values: Any) -> None:
            turn = desk.turn
            if repr(values) == desk.source:
                readings = guarded(lambda: read(*values))
                if desk.turn == turn:
                    desk.open(readings)

        def then_read(event: Any) -> None:
            # `show` is a step of its own, so that it obeys the mode as it is when the result lands.
            event(start, [*self.inputs, *inputs], self.outputs, **QUIET).then(
                finish, [self.desk, *inputs], trigger_mode="multiple", **QUIET, **HEAVY
            ).then(self.show, self.inputs, self.outputs, trigger_mode="multiple", **QUIET)

        changes = [component.change for component in inputs]
        gr.on(
            changes,
            clear,
            [*self.inputs, *inputs],
            self.outputs,
            trigger_mode="always_last",
            **QUIET,
        )
        then_read(button.click)
        return then_read

    def show(self, desk: Desk, second_reader: bool) -> Updates:
        images = viewer_html(desk.current(), overlays=not desk.hidden(second_reader))
        return self._show_panel(desk, second_reader) | {self.viewer: images}

    def _show_panel(self, desk: Desk, second_reader: bool) -> Updates:
        """Leave the images, and so the reader's zoom, as they are."""
        reading, hidden = desk.current(), desk.hidden(second_reader)
        readable = reading is not None and reading.status == READ
        shown = None if hidden else reading
        choices = [(each.case, number) for number, each in enumerate(desk.readings)]
        points = list(shown.thresholds) if shown else []
        stage = "first" if desk.answer.first is None else "final"
        return {
            self.desk: desk,  # Gradio starts a state's time to live only when it is returned
            self.result: result_html(shown)
            if shown
            else message_html(_ANSWER_FIRST if hidden else desk.message),
            self.choice: gr.update(
                choices=choices, value=desk.index if choices else None, visible=len(choices) > 1
            ),
            self.back: gr.update(visible=desk.pointed is not None),
            self.category: gr.update(
                label=f"Your {stage} BI-RADS category", value=None, visible=readable
            ),
            self.record: gr.update(value=f"Record {stage} opinion", visible=readable),
            self.report: gr.update(visible=readable and not hidden),
            self.point: gr.update(
                choices=points,
                value=shown.operating_point if shown and points else None,
                visible=bool(points),
            ),
            self.text: report_text(shown) if shown else "",
            self.files: gr.update(value=None, visible=False),
        }

    def _choose(self, desk: Desk, second_reader: bool, index: int | None) -> Updates:
        if index is not None and index < len(desk.readings):
            desk.index, desk.pointed = index, None
        return self.show(desk, second_reader)

    def _operate(self, desk: Desk, second_reader: bool, point: str | None) -> Updates:
        desk.operating_point = point or desk.operating_point
        return self._show_panel(desk, second_reader)

    def _record(self, desk: Desk, second_reader: bool, category: str | None) -> Updates:
        if category is None:
            gr.Info("Choose a category first.")
            return gr.skip()
        revealed = desk.hidden(second_reader)
        desk.record(category)
        return (self.show if revealed else self._show_panel)(desk, second_reader)

    def _point_at(self, desk: Desk, second_reader: bool, event: gr.EventData) -> Updates:
        from breastcad.reading.pointer import point_at

        if not desk.readings or desk.hidden(second_reader):
            return gr.skip()
        reading = desk.readings[desk.index]
        try:
            file = reading.pictures[event.picture].scan.name
            desk.pointed = point_at(reading, file, tuple(event.box))
        except BreastCADError as error:
            gr.Info(escape(str(error)))
            return gr.skip()
        return self.show(desk, second_reader)

    def _unpoint(self, desk: Desk, second_reader: bool) -> Updates:
        desk.pointed = None
        return self.show(desk, second_reader)

    def _downloads(self, desk: Desk, second_reader: bool) -> Any:
        from breastcad.export.pdf import write_pdf

        reading = desk.current()
        if reading is None or desk.hidden(second_reader):
            return gr.skip()
        folder = scratch.new_folder()
        write_pdf([reading], folder / "reading.pdf")
        (folder / "reading.json").write_text(json.dumps(reading.to_dict()) + "\n")
        if all(picture.scan.is_dicom for picture in reading.pictures):
            try:
                from breastcad.export.dicom import write_dicom  # needs the 'pacs' extra

                write_dicom(reading, folder / "dicom")
                shutil.make_archive(str(folder / "reading-dicom"), "zip", folder / "dicom")
            except BreastCADError as error:
                gr.Warning(escape(str(error)))
            except FileNotFoundError:
                gr.Warning("The upload has expired. Upload it again for DICOM results.")
        return gr.update(
            value=[str(path) for path in sorted(folder.glob("reading*"))], visible=True
        )


def guarded(read: Callable[[], list[Reading]]) -> list[Reading]:
    """A missing model is told like a refusal, and the app goes on."""
    try:
        return read()
    except BreastCADError as error:
        return [Reading.refusal("", str(error))]
    except Exception as error:
        # Log where it happened, but not the error's text, which can hold a file's name.
        traceback.print_tb(error.__traceback__)
        return [Reading.refusal("", f"BreastCAD failed on this input ({type(error).__name__}).")]

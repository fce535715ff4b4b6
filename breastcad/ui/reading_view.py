"""The viewer and result panel that every tab shares, and the events that keep them up to date."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from breastcad.reading.result import Reading
from breastcad.ui import actions, downloads, scratch
from breastcad.ui.failures import explain, guarded
from breastcad.ui.open_cases import OpenCase, OpenCases
from breastcad.ui.panel import panel_html
from breastcad.ui.queues import HEAVY, IN_TURN, QUIET, Updates
from breastcad.ui.viewer import images_html, overlays

STATIC = Path(__file__).parent / "static"


@dataclass(frozen=True)
class TopBar:
    """The controls that all the tabs share."""

    second_reader: gr.Checkbox
    reader: gr.Textbox


class ReadingView:
    """Build it inside a row of class "room", after the tab's own column of inputs.

    Without `chooser`, the panel has no list of the tab's cases, as the tab has its own.
    """

    def __init__(self, name: str, bar: TopBar, chooser: bool = True) -> None:
        self._chooser = chooser
        self.tab = gr.State(OpenCases(), time_to_live=60 * scratch.keep_minutes())
        with gr.Column(scale=1, min_width=380):
            self.viewer = gr.HTML(
                images_html(None),
                html_template=_static("viewer.html"),
                js_on_load=_static("viewer.js"),
                elem_id=f"{name}-viewer",
                overlays=overlays(None),
            )
        with gr.Column(scale=0, min_width=360, elem_classes=["side", "outcome"]):
            self.panel = gr.HTML(
                js_on_load=_static("panel.js"), apply_default_css=False, elem_id=f"{name}-result"
            )
            self.files = gr.File(
                show_label=False,
                file_count="multiple",
                interactive=False,
                visible=False,
                elem_classes="downloads",
            )
        self.inputs: list[Any] = [self.tab, bar.second_reader]
        self.outputs: list[Any] = [self.viewer, self.panel, self.files, self.tab]

        named = [*self.inputs, bar.reader]
        bar.second_reader.change(self._refresh, self.inputs, self.outputs, **IN_TURN)
        bar.reader.blur(self._rename, named, self.files, **IN_TURN)
        self.acted = gr.on(
            [self.viewer.select, self.panel.select], self._act, self.inputs, self.outputs, **IN_TURN
        )
        self.panel.submit(
            _prepare, named, concurrency_id="downloads", trigger_mode="multiple", **QUIET
        ).then(self._refresh, self.inputs, self.outputs, **IN_TURN)

    def connect(
        self, read: Callable[..., list[Reading]], inputs: Sequence[Any], button: gr.Button
    ) -> Callable[[Any], None]:
        """Read the inputs at a click, and clear the result as soon as one of them changes.

        Returns a function that makes another event end in a reading too.
        """

        def clear(tab: OpenCases, second_reader: bool, *values: Any) -> Updates:
            if repr(values) == tab.source:
                return gr.skip()  # an example set the inputs, and its reading has begun
            tab.clear()
            return self.show(tab, second_reader)

        def start(tab: OpenCases, second_reader: bool, *values: Any) -> Updates:
            # Reading the same inputs again would only lose the reader's edits and opinions.
            if repr(values) != tab.source or not any(case.reading.pictures for case in tab.cases):
                tab.clear("Reading…")
                tab.source = repr(values)
            return self.show(tab, second_reader)

        def finish(tab: OpenCases, *values: Any) -> None:
            turn = tab.turn
            if repr(values) == tab.source and not tab.cases:
                readings = guarded(lambda: read(*values))
                if tab.turn == turn:
                    tab.hold([OpenCase(reading) for reading in readings])
                    tab.current = next(iter(tab.cases), None)

        def then_read(event: Any) -> None:
            # `show` is a step of its own, so that it obeys the mode as it is when the result lands.
            event(start, [*self.inputs, *inputs], self.outputs, **IN_TURN).then(
                finish, [self.tab, *inputs], trigger_mode="multiple", **QUIET, **HEAVY
            ).then(self.show, self.inputs, self.outputs, **IN_TURN)

        changes = [component.change for component in inputs]
        latest = IN_TURN | {"trigger_mode": "always_last"}
        gr.on(changes, clear, [*self.inputs, *inputs], self.outputs, **latest)
        then_read(button.click)
        return then_read

    def show(self, tab: OpenCases, second_reader: bool) -> Updates:
        return self._updates(tab, second_reader, with_images=True)

    def _refresh(self, tab: OpenCases, second_reader: bool) -> Updates:
        """The images stay as they are, which keeps the reader's zoom and saves sending them."""
        return self._updates(tab, second_reader, with_images=tab.current is None)

    def _updates(self, tab: OpenCases, second_reader: bool, with_images: bool) -> Updates:
        case = tab.current
        revealed = case if case and not case.hidden(second_reader) else None
        images = {"value": images_html(case)} if with_images else {}
        return {
            self.tab: tab,  # Gradio starts a state's time to live only when it is returned
            self.viewer: gr.update(overlays=overlays(revealed), **images),
            self.panel: panel_html(tab, case, second_reader, self._chooser),
            self.files: _offer(tab, second_reader),
        }

    def _act(self, tab: OpenCases, second_reader: bool, event: gr.EventData) -> Updates:
        before = tab.current
        try:
            actions.apply(tab, event.action, second_reader)
        except Exception as error:
            gr.Info(escape(explain(error)))
        return (self._refresh if tab.current is before else self.show)(tab, second_reader)

    def _rename(self, tab: OpenCases, second_reader: bool, name: str, request: gr.Request) -> Any:
        tab.reader = request.username or name
        return _offer(tab, second_reader)


def _prepare(
    tab: OpenCases, second_reader: bool, name: str, event: gr.EventData, request: gr.Request
) -> None:
    tab.reader = request.username or name
    try:
        downloads.prepare(tab, event.case, second_reader)
    except Exception as error:
        gr.Warning(escape(f"The downloads could not be prepared. {explain(error)}"))


def _offer(tab: OpenCases, second_reader: bool) -> Any:
    hidden = tab.current is None or tab.current.hidden(second_reader)
    paths = [] if hidden else [str(path) for path in tab.matching_downloads()]
    return gr.update(value=paths or None, visible=bool(paths))


def _static(name: str) -> str:
    return (STATIC / name).read_text("utf-8")

"""The viewer and result panel that every tab shares, and the events that keep them up to date."""

import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any

import gradio as gr

from breastcad.cases.examples import Examples
from breastcad.cases.service import CaseService
from breastcad.cases.store.lists import Purpose
from breastcad.errors import BreastCADError
from breastcad.imaging.kinds import Modality
from breastcad.reading.failure import explain
from breastcad.ui.actions import comparing, downloads, on_examination
from breastcad.ui.actions.context import Action
from breastcad.ui.look import static
from breastcad.ui.state.loading import load_open_and_next
from breastcad.ui.state.open_list import OpenList
from breastcad.ui.state.screen import Screen
from breastcad.ui.tabs.queues import AT_ONCE, IN_TURN, Updates, triggered, with_progress_on
from breastcad.ui.tabs.top_bar import TopBar
from breastcad.ui.views import viewer
from breastcad.ui.views.panel import message_html, panel_html
from breastcad.ui.views.strip import strip_html
from breastcad.ui.views.study import study_html
from breastcad.ui.views.waiting import first_image_html

Part = Callable[[OpenList], dict[str, Any]]  # gives a component's properties
Arrive = Callable[[Any], None]  # makes a tab draw itself at an event, such as the page's loading


def controls_block(name: str, *scripts: str) -> gr.HTML:
    return gr.HTML(
        js_on_load=static("controls.js", *scripts), apply_default_css=False, elem_id=name
    )


class ReadingView:
    """Build it in a "reading-row", after the tab's own column, whose `parts` it draws."""

    def __init__(
        self,
        purpose: Purpose,
        service: CaseService,
        bar: TopBar,
        parts: Mapping[Any, Part] | None = None,
        examples: Examples | None = None,
        menu: gr.HTML | None = None,
    ) -> None:
        """`menu` is the part that is drawn even when the open list can't be."""
        self._menu = menu
        self._purpose, self._service, self._bar = purpose, service, bar
        self._screen, self._examples = gr.State(Screen()), examples
        with gr.Column(scale=1, min_width=300, elem_classes="images"):
            strip = (
                None if purpose is Purpose.STUDY else controls_block(f"{purpose}-strip", "strip.js")
            )
            self._viewer = gr.HTML(
                viewer.images_html([]),
                html_template=static("viewer.html"),
                js_on_load=static(
                    "viewer.js", "layout.js", "calipers.js", "clip.js", "gestures.js"
                ),
                elem_id=f"{purpose}-viewer",
                overlays=viewer.overlays([], None),
            )
        with gr.Column(scale=0, min_width=340, elem_classes=["side", "outcome"]):
            self._panel = gr.HTML(
                js_on_load=static("controls.js", "panel.js", "editor.js"),
                apply_default_css=False,
                elem_id=f"{purpose}-result",
            )
            files = gr.File(
                show_label=False,
                file_count="multiple",
                interactive=False,
                visible=False,
                elem_classes="downloads",
            )
        timer = gr.Timer(1.5, active=False)
        html = study_html if purpose is Purpose.STUDY else panel_html
        self._parts: dict[Any, Part] = {
            self._panel: lambda tab: {"value": html(tab)},
            files: lambda tab: downloads.offered(downloads.prepared(tab)),
            timer: lambda tab: {"active": tab.awaits_more, "value": 0.3 if tab.busy else 1.5},
            **(parts or {}),
        }
        if strip:
            self._parts[strip] = lambda tab: {"value": strip_html(tab)}
        # A loader waits for the reading, so one for every tick would pile up behind it.
        self.load_after(self.on(timer.tick, **triggered("once")), triggered("once", AT_ONCE))
        for component in filter(None, (self._viewer, self._panel, strip)):
            self.act_on(component.select, on_examination.apply)
        if purpose is not Purpose.STUDY:
            preparing: dict[str, Any] = {"draws": False, "sent": True, **AT_ONCE}
            asked = self.on(self._panel.submit, downloads.prepare, **preparing)
            self.on(asked.then, **IN_TURN)
            self._compare_at(self._panel.input)

    def _compare_at(self, event: Any) -> None:
        """The download draws its progress over the panel."""

        def fetch(data: gr.EventData, _: gr.Progress = gr.Progress(track_tqdm=True)) -> str:  # noqa: B008
            return comparing.fetch(Modality(data.modality), self._service.settings)

        problem = gr.State("")
        fetched = event(fetch, None, problem, **with_progress_on(self._panel))
        read = self.on(fetched.then, comparing.compare, [problem], draws=False, **AT_ONCE)
        self.on(read.then, **IN_TURN)

    def on(
        self,
        event: Any,
        handle: Callable[..., None] = lambda tab: None,
        inputs: Sequence[Any] = (),
        draws: bool = True,
        sent: bool = False,
        **options: Any,
    ) -> Any:
        """Call `handle(tab, *inputs)` at the event, and then draw whatever has changed.

        With `sent`, its last argument is the action that the page's script sent.
        """

        def run(request: gr.Request, data: gr.EventData, screen: Screen, *values: Any) -> Any:
            shared, own = values[: len(self._bar.inputs)], values[len(self._bar.inputs) :]
            reader = self._bar.reader(request, self._purpose, shared)
            tab = OpenList(self._service, self._purpose, screen, reader, self._examples)
            try:
                handle(tab, *own, *([data.action] if sent else []))
            except Exception as error:
                gr.Warning(escape(explain(error)), title="Not done")
            return self._draw(tab.afresh()) if draws else None

        outputs = [self._viewer, *self._parts] if draws else None
        return event(run, [self._screen, *self._bar.inputs, *inputs], outputs, **options)

    def act_on(self, event: Any, apply: Callable[[OpenList, Action], None]) -> None:
        self.load_after(self.on(event, apply, sent=True, **IN_TURN))

    def show_after(self, event: Any) -> None:
        self.load_after(self.on(event, **IN_TURN))

    def load_after(self, drawn: Any, queue: dict[str, Any] = AT_ONCE) -> None:
        """The old case has been cleared by now, and the new one's images may take a moment."""
        loaded = self.on(drawn.then, load_open_and_next, draws=False, **queue)
        self.on(loaded.then, **IN_TURN)

    def _draw(self, tab: OpenList) -> Updates:
        facts = {"answers": tab.screen.answers, "editable": self._purpose is not Purpose.STUDY}
        try:
            tab.note_use()
            drawn = {component: part(tab) for component, part in self._parts.items()}
        except BreastCADError as error:  # of the store
            tab.screen.sent.clear()
            message = message_html(explain(error))
            empty = gr.update(
                value=viewer.images_html([]), overlays=viewer.overlays([], None) | facts
            )
            failed: Updates = {self._panel: message, self._viewer: empty}
            with contextlib.suppress(BreastCADError):  # another list may open, or this be deleted
                if self._menu:
                    failed[self._menu] = gr.update(**self._parts[self._menu](tab))
            return failed
        hung, sent = tab.hung, tab.screen.sent
        drawn[self._viewer] = {
            "overlays": viewer.overlays(hung, tab.current, tab.screen.probe) | facts
        }
        updates = {}
        for component, properties in drawn.items():
            key = str(component._id)
            digest = hash(repr(properties))
            if sent.get(key) != digest:
                sent[key], updates[component] = digest, properties
        # The images are sent only when they change, as they are large.
        first = tab.underway.first if tab.underway else None
        if sent.get("images") != (images := (viewer.images_key(hung), tab.busy, id(first))):
            sent["images"] = images
            html = first_image_html(first) if first else viewer.images_html(hung, tab.busy)
            updates[self._viewer] = drawn[self._viewer] | {"value": html}
        if (case := tab.current) and not case.needs_pictures:
            question = (case.id, case.hidden)
            if tab.screen.asked[0] != question:
                tab.screen.asked = (question, time.monotonic())
        return {component: gr.update(**each) for component, each in updates.items()} or gr.skip()

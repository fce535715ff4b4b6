"""What all the tabs share: who is reading, second-reader mode, and which tab is showing."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import gradio as gr

from breastcad.cases.store.connection import Store
from breastcad.errors import BreastCADError
from breastcad.ui.state.reader import Reader, identified
from breastcad.ui.tabs.queues import IN_TURN


class TopBar:
    """Build it inside the page's top row. Without `controls`, the reader is always blind."""

    def __init__(self, controls: bool = True, key: str | None = None) -> None:
        self._key = key
        self.token = gr.Textbox(visible=False)
        self.showing = gr.State("")  # the tab's id; empty while that is not known
        self._mode = gr.State(None)  # None until the page has asked for it
        self._store: Store | None = None
        self.name = gr.Textbox(
            label="Reader",
            placeholder="Your name",
            max_lines=1,
            container=False,
            scale=0,
            min_width=200,
            elem_id="reader",
            visible=controls,
            interactive=False,  # until the saved value has come, which would overwrite a new one
        )
        self.second_reader = gr.Checkbox(
            label="Second-reader mode",
            container=False,
            scale=0,
            min_width=180,
            visible=controls,
            interactive=False,
        )
        self.inputs: list[Any] = [
            self.token,
            self.name,
            self.second_reader,
            self._mode,
            self.showing,
        ]

    def reader(self, request: gr.Request, tab: str, values: Sequence[Any]) -> Reader:
        """From the values of `inputs`. A tab that is out of sight is blind, so it is never seen."""
        token, name, ticked, mode, showing = values
        reader, away = self._identified(request, token), showing not in ("", tab)
        if loading := mode is None:  # a page that is still loading has not had its box ticked yet
            mode = self._store is None or self._saved(reader.owner, "mode")
        blind = bool(ticked or mode or away)
        name = reader.name or name or ""
        return replace(reader, name=name, blind=blind, away=away, arrived=not loading)

    def remember(self, blocks: gr.Blocks, tabs: gr.Tabs, store: Store) -> list[Any]:
        """Save the controls and the tab as they change, and restore them on arrival.

        Returns the events after which the tabs must be drawn again.
        """
        self._store = store
        pages = [page for page in tabs.children if isinstance(page, gr.Tab)]
        first = str(pages[0].id)
        ids = {page.label: str(page.id) for page in pages}

        def restore(request: gr.Request, token: str, showing: str) -> tuple[Any, ...]:
            owner = self._identified(request, token).owner
            saved = {name: self._saved(owner, name) for name in ("name", "mode", "tab")}
            moves = saved["tab"] in ids.values() and showing in ("", first)
            name = request.username or saved["name"]
            return (
                gr.update(value=name, interactive=not request.username),
                gr.update(value=bool(saved["mode"]), interactive=True),
                gr.Tabs(selected=saved["tab"]) if moves else gr.skip(),
                saved["tab"] if moves else showing or first,
                bool(saved["mode"]),
            )

        def save(request: gr.Request, token: str, key: str, value: str | bool) -> None:
            with contextlib.suppress(BreastCADError):
                store.prefer(self._identified(request, token).owner, key, str(value or ""))

        def turn(request: gr.Request, chosen: gr.SelectData, token: str, showing: str) -> str:
            # Gradio reports the first tab as chosen while the page loads.
            if showing or ids[chosen.value] != first:
                save(request, token, "tab", ids[chosen.value])
            return ids[chosen.value]

        def switch(request: gr.Request, token: str, ticked: bool) -> bool:
            save(request, token, "mode", ticked)
            return ticked

        self.name.blur(save, [self.token, gr.State("name"), self.name], **IN_TURN)
        inputs, outputs = [self.token, self.showing], [self.name, self.second_reader, tabs]
        arrived = blocks.load(None, None, self.token, js="() => breastcadToken()")
        box = self.second_reader
        return [
            arrived.then(restore, inputs, [*outputs, self.showing, self._mode], **IN_TURN),
            gr.on([page.select for page in pages], turn, inputs, self.showing, **IN_TURN),
            box.input(switch, [self.token, box], self._mode, **IN_TURN),
        ]

    def _saved(self, owner: str, name: str) -> str:
        with contextlib.suppress(BreastCADError):  # the worklist tab says what is wrong
            return self._store.preference(owner, name) if self._store else ""
        return ""

    def _identified(self, request: gr.Request, token: str) -> Reader:
        return identified(request.username, token or "", request.session_hash or "", self._key)

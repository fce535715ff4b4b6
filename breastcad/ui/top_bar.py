"""What all the tabs share: who is reading, second-reader mode, and which tab is showing."""

import contextlib
import hashlib
from dataclasses import dataclass
from typing import Any

import gradio as gr

from breastcad.cases.store import Store
from breastcad.cases.study import owner_of
from breastcad.errors import BreastCADError
from breastcad.ui.queues import IN_TURN


@dataclass(frozen=True)
class Reader:
    owner: str  # of their lists
    name: str = ""
    blind: bool = False  # a result is withheld until they have given their opinion
    away: bool = False  # they are looking at another tab


class TopBar:
    """Build it inside the page's top row. Without `controls` it holds only hidden values."""

    def __init__(self, controls: bool = True) -> None:
        self.token = gr.Textbox(visible=False)
        self.showing = gr.State("")  # the tab's id; empty while that is not known
        self.name = gr.Textbox(
            label="Reader",
            placeholder="Reader's name, for the record",
            max_lines=1,
            max_length=120,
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
        self.inputs: list[Any] = [self.token, self.name, self.second_reader, self.showing]

    def remember(self, blocks: gr.Blocks, tabs: gr.Tabs, store: Store) -> tuple[Any, Any]:
        """Save the controls and the tab as they change.

        Returns the event that restores them on arrival, and the one that follows a change of tab.
        """
        pages = [page for page in tabs.children if isinstance(page, gr.Tab)]
        first, ids = str(pages[0].id), {page.label: str(page.id) for page in pages}

        def restore(request: gr.Request, token: str, showing: str) -> tuple[Any, ...]:
            owner, saved = owner_from(request, token), dict.fromkeys(("name", "mode", "tab"), "")
            with contextlib.suppress(BreastCADError):  # the worklist tab says what is wrong
                saved = {name: store.preference(owner, name) for name in saved}
            moves = saved["tab"] in ids.values() and showing in ("", first)
            name = request.username or saved["name"]
            return (
                gr.update(value=name, interactive=not request.username),
                gr.update(value=bool(saved["mode"]), interactive=True),
                gr.Tabs(selected=saved["tab"]) if moves else gr.skip(),
                saved["tab"] if moves else showing or first,
            )

        def save(request: gr.Request, token: str, key: str, value: str | bool) -> None:
            with contextlib.suppress(BreastCADError):
                store.prefer(owner_from(request, token), key, str(value or ""))

        def turn(request: gr.Request, chosen: gr.SelectData, token: str, showing: str) -> str:
            # Gradio reports the first tab as chosen while the page loads.
            if showing or ids[chosen.value] != first:
                save(request, token, "tab", ids[chosen.value])
            return ids[chosen.value]

        self.name.blur(save, [self.token, gr.State("name"), self.name], **IN_TURN)
        mode = [self.token, gr.State("mode"), self.second_reader]
        self.second_reader.input(save, mode, **IN_TURN)
        inputs, outputs = [self.token, self.showing], [self.name, self.second_reader, tabs]
        arrived = blocks.load(None, None, self.token, js="() => breastcadToken()")
        return (
            arrived.then(restore, inputs, [*outputs, self.showing], **IN_TURN),
            gr.on([page.select for page in pages], turn, inputs, self.showing, **IN_TURN),
        )


def owner_from(request: gr.Request, token: str) -> str:
    """By the login where there is one, and else by the token that static/page.js keeps."""
    if request.username:
        return owner_of(request.username)
    secret = token or request.session_hash or ""
    return f"browser:{hashlib.sha256(secret.encode(errors='replace')).hexdigest()}"

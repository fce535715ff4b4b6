"""A tab's Model menu. Choosing reads the open files again, and the reader's work stays."""

import contextlib
from collections.abc import Collection
from typing import Any

import gradio as gr

from breastcad.cases import backlog
from breastcad.cases.store import lists
from breastcad.cases.store.lists import Purpose
from breastcad.errors import BreastCADError, RefusedError
from breastcad.imaging.kinds import Kind, Modality
from breastcad.models.bundles import bundle, catalogue
from breastcad.settings import Settings
from breastcad.ui.state.open_list import OpenList
from breastcad.ui.tabs.queues import with_progress_on


class ModelMenu:
    def __init__(self, purpose: Purpose, modalities: Collection[Modality], settings: Settings):
        self._settings = settings
        every = catalogue.available(settings)
        self._bundles = {x.name: x for x in every if x.kind and x.kind.modality in modalities}
        given = [x.name for of, (_, x) in catalogue.chosen(settings).items() if of in modalities]
        # "Default" stands for a modality's best model, and a paper's has the Compare button.
        left_out = {Kind.ULTRASOUND.traits.bundles[0], Kind.RECOMBINED.traits.bundles[0]}
        left_out = {*bundle.PAPERS, *(() if given else left_out)}
        self._choices = [(", ".join(given) or "Default", "")]
        self._choices += [(name, name) for name in self._bundles if name not in left_out]
        self._menu = gr.Dropdown(
            self._choices,
            value="",
            label="Model",
            filterable=False,
            interactive=True,
            visible=len(self._choices) > 1,
            elem_id=f"{purpose}-model",
            elem_classes="model-menu",
        )
        self._chosen = gr.State("")  # the menu itself is redrawn while a backbone downloads
        self.parts: dict[Any, Any] = {self._menu: self._drawn}
        self.inputs = [self._chosen]

    def fetched(self) -> Any:
        """The event that follows a choice, once that model's backbones are on the disk."""
        options = with_progress_on(self._menu)
        return self._menu.input(self._fetch, self._menu, self._chosen, **options).then

    def choose(self, tab: OpenList, name: str) -> None:
        tab.screen.sent.pop(str(self._menu._id), None)  # so that a refused choice is taken back
        if name == tab.model:
            return
        if name:
            if name not in self._bundles:
                raise RefusedError("That model is no longer offered.")
            catalogue.fetch_backbones(self._bundles[name], self._settings)
        tab.store.prefer(tab.reader.owner, f"model of {tab.purpose}", name)
        if tab.stored:
            lists.change(tab.store, tab.stored, model=name)
            backlog.read_all_again(tab.store, tab.stored.id)
            if tab.purpose is Purpose.WORKLIST:
                tab.service.wake()

    def _fetch(self, name: str, _: gr.Progress = gr.Progress(track_tqdm=True)) -> str:  # noqa: B008
        if name in self._bundles:
            with contextlib.suppress(BreastCADError):  # `choose` says why
                catalogue.fetch_backbones(self._bundles[name], self._settings)
        return name

    def _drawn(self, tab: OpenList) -> dict[str, Any]:
        # A list's model may have been removed since. Its readings then say so.
        own = [(tab.model, tab.model)] if tab.model in self._bundles else []
        choices = list(dict.fromkeys([*self._choices, *own]))
        return {"value": tab.model if own else "", "choices": choices, "visible": len(choices) > 1}

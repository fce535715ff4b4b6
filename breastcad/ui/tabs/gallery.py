"""The examples as thumbnails, and the button that fetches real ones."""

import functools
import threading
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from breastcad.cases.example_download import download_examples, what_is_fetched
from breastcad.errors import BreastCADError
from breastcad.imaging.kinds import Modality
from breastcad.imaging.load import load_scan
from breastcad.reading.failure import explain
from breastcad.templating import render
from breastcad.ui.actions.single_case import examples_of
from breastcad.ui.state.open_list import OpenList
from breastcad.ui.stores import Stores
from breastcad.ui.tabs.queues import QUIET, with_progress_on
from breastcad.ui.views.pictures import thumbnail_uri

_downloading = threading.Lock()


def thumbnails(tab: OpenList) -> dict[str, Any]:
    examples = examples_of(tab)
    shown = tab.current and tab.example_of(tab.current)
    pictured = [(example, _thumbnail(example.paths[0])) for example in examples]
    return {"value": str(render("app/examples.html", examples=pictured, shown=shown))}


class DownloadOffer:
    """It is there for as long as the ultrasound examples are phantoms."""

    def __init__(self, stores: Stores) -> None:
        self._examples, self._settings = stores.examples, stores.single_cases.settings
        self._button = gr.Button(
            "Download real examples",
            size="sm",
            variant="primary",
            visible=False,
            elem_classes="fetch",
        )
        words = f"It fetches {what_is_fetched(self._settings)}."
        self._words = gr.Markdown(words, visible=False, elem_classes=["small", "fetches"])
        self.parts: dict[Any, Any] = dict.fromkeys(
            (self._button, self._words), lambda _: {"visible": self._is_wanted()}
        )

    def clicked(self) -> Any:
        options = with_progress_on(self._words, QUIET)
        return self._button.click(self._download, None, self._words, **options)

    def _is_wanted(self) -> bool:
        return not any(example.source for example in self._examples.of(Modality.ULTRASOUND))

    def _download(self, progress: gr.Progress = gr.Progress()) -> Any:  # noqa: B008
        def show(done: int, total: int | None) -> None:
            progress((done // 10**6, total and max(1, total // 10**6)), unit="MB")

        with _downloading:
            try:
                if self._is_wanted():
                    download_examples(self._examples.downloads, self._settings, show)
            except Exception as error:
                gr.Warning(escape(explain(error)), title="Not downloaded")
            self._examples.look_again()
        return gr.skip()


@functools.cache
def _thumbnail(path: Path) -> str:
    try:
        return thumbnail_uri(load_scan(path).pixels)
    except BreastCADError:  # reading it says what is wrong
        return ""

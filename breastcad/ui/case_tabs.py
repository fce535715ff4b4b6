"""The Ultrasound and CESM tabs, which each hold one upload at a time."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import gradio as gr

from breastcad.cases.lists import Purpose
from breastcad.imaging.kinds import Modality
from breastcad.imaging.scan import View
from breastcad.ui import gallery, single_case
from breastcad.ui.model_menu import ModelMenu
from breastcad.ui.queues import IN_TURN, QUIET, for_readings, triggered
from breastcad.ui.reading_view import Arrive, ReadingView, controls_block
from breastcad.ui.stores import Stores
from breastcad.ui.top_bar import TopBar

_ULTRASOUND = "PNG, JPEG, DICOM, MP4 or AVI. Each file is read by itself."
_CESM = "One patient's recombined or low-energy images, or ordinary mammograms."


def build_ultrasound(bar: TopBar, stores: Stores) -> Arrive:
    return _build(bar, stores, Purpose.ULTRASOUND, _ULTRASOUND, {"Add a view of this lesion": None})


def build_cesm(bar: TopBar, stores: Stores) -> Arrive:
    return _build(bar, stores, Purpose.CESM, _CESM, {f"Add {view} view": view for view in View})


def _build(
    bar: TopBar, stores: Stores, purpose: Purpose, advice: str, adds: Mapping[str, View | None]
) -> Arrive:
    def uploader(label: str, name: str, **options: Any) -> gr.UploadButton:
        return gr.UploadButton(
            label, file_count="multiple", size="sm", elem_id=f"{purpose}-{name}", **options
        )

    with gr.Row(elem_classes="reading-row"):
        with gr.Column(scale=0, min_width=170, elem_classes=["side", "opener"]):
            opener = uploader("Open or drop images", "open", variant="primary", elem_classes="drop")
            gr.Markdown(advice, elem_classes=["small", "advice"])
            adders = {uploader(label, f"add-{v or 'view'}".lower()): v for label, v in adds.items()}
            closer = gr.Button("Close case", size="sm")
            models = ModelMenu(purpose, [Modality(purpose)], stores.single_cases.settings)
            thumbnails = controls_block(f"{purpose}-examples")
            offer = gallery.DownloadOffer(stores) if purpose is Purpose.ULTRASOUND else None
        parts = {thumbnails: gallery.thumbnails} | models.parts | (offer.parts if offer else {})
        view = ReadingView(purpose, stores.single_cases, bar, parts, stores.examples)

    def then_read(event: Any, ask: Callable[..., None], *inputs: Any, sent: bool = False) -> None:
        asked = view.on(event, ask, inputs, sent=sent, **IN_TURN)
        # Drawing is a step of its own, so that it obeys the mode as it is when the result lands.
        queue = triggered("multiple", QUIET | for_readings(stores.single_cases.settings))
        read = view.on(asked.then, single_case.read_what_was_asked, draws=False, **queue)
        view.show_after(read.then)

    then_read(opener.upload, single_case.ask_to_open, opener)
    for adder, its_view in adders.items():
        then_read(adder.upload, functools.partial(single_case.ask_to_add, view=its_view), adder)
    then_read(thumbnails.select, single_case.ask_for_example, sent=True)
    then_read(models.fetched(), models.choose, *models.inputs)
    view.on(closer.click, single_case.close, **IN_TURN)
    if offer:
        view.show_after(offer.clicked().then)
    return lambda event: then_read(event, single_case.greet)

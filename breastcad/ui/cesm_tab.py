"""The CESM dual-view tab, and the /cesm route."""

from typing import Any

import gradio as gr

from breastcad.imaging.names import labels_from_name
from breastcad.imaging.scan import Modality, View
from breastcad.reading.pipeline import read_cesm
from breastcad.reading.result import Reading
from breastcad.ui.examples import Example, examples_for
from breastcad.ui.failures import guarded
from breastcad.ui.queues import HEAVY, QUIET
from breastcad.ui.reading_view import ReadingView, TopBar

_ADVICE = (
    "One breast; either view may be missing. Each takes its recombined image, its low-energy "
    "one, or both. Pixels can't tell an ordinary mammogram or a synthetic 2D image from "
    "low-energy CESM, and the model wasn't trained on those."
)


def build(bar: TopBar) -> None:
    with gr.Row(elem_classes="room"):
        with gr.Column(scale=0, min_width=220, elem_classes="side"):
            views = [
                gr.File(
                    label=view.value,
                    file_count="multiple",
                    elem_id=f"cesm-{view.lower()}",
                    elem_classes="upload",
                )
                for view in View
            ]
            button = gr.Button("Read", variant="primary", elem_id="cesm-read")
            gr.Markdown(f"{_ADVICE}\n\nExamples", elem_classes="small")
            examples = {
                gr.Button(t, size="sm"): make for t, make in examples_for(Modality.CESM).items()
            }
        screen = ReadingView("cesm", bar)

    then_read = screen.connect(_read, views, button)
    for example, make in examples.items():
        then_read(example.click(lambda make=make: _by_view(make), None, views, **QUIET).then)
    gr.Button(visible=False).click(_route, views, gr.JSON(visible=False), api_name="cesm", **HEAVY)


def _by_view(example: Example) -> list[list[str]]:
    paths = example()
    return [[str(p) for p in paths if labels_from_name(p.name).view is view] for view in View]


def _read(cc: list[str] | None, mlo: list[str] | None) -> list[Reading]:
    return [read_cesm(cc, mlo)]


def _route(cc: list[str] | None = None, mlo: list[str] | None = None) -> dict[str, Any]:
    """One breast's result. Each view lists its recombined image, its low-energy one, or both."""
    return guarded(lambda: _read(cc, mlo))[0].to_dict()

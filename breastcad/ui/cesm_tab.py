"""The CESM dual-view tab, and the /cesm route."""

from pathlib import Path
from typing import Any

import gradio as gr

from breastcad.cases.lists import Purpose
from breastcad.cases.service import CaseService
from breastcad.imaging.names import labels_from_name
from breastcad.imaging.scan import Modality, View
from breastcad.reading.pipeline import cesm_sources, read_breasts, read_together
from breastcad.ui.examples import Example, examples_for
from breastcad.ui.queues import HEAVY, QUIET
from breastcad.ui.reading_view import ReadingView
from breastcad.ui.single_case import Upload, connect, results_of
from breastcad.ui.top_bar import TopBar

_ADVICE = (
    "One patient: either breast or both, and either view may be missing. Each view takes "
    "recombined images, low-energy ones, or both. Pixels can't tell an ordinary mammogram or a "
    "synthetic 2D image from low-energy CESM, and the model wasn't trained on those."
)


def build(bar: TopBar, service: CaseService) -> ReadingView:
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
        screen = ReadingView(Purpose.CESM, service, bar)

    then_read = connect(screen, _gather, views, button)
    for example, make in examples.items():
        then_read(example.click(lambda make=make: _by_view(make), None, views, **QUIET).then)
    gr.Button(visible=False).click(_route, views, gr.JSON(visible=False), api_name="cesm", **HEAVY)
    return screen


def _by_view(example: Example) -> list[list[str]]:
    paths = example()
    return [[str(p) for p in paths if labels_from_name(p.name).view is view] for view in View]


def _gather(_: Path, cc: list[str] | None, mlo: list[str] | None) -> Upload:
    return Upload(cesm_sources(cc, mlo), read_breasts)


def _route(cc: list[str] | None = None, mlo: list[str] | None = None) -> dict[str, Any]:
    """One breast's result. Each view lists its recombined image, its low-energy one, or both."""
    one_breast = Upload(cesm_sources(cc, mlo), lambda own: [read_together(own, Modality.CESM)])
    return results_of(one_breast)[0]

"""The ultrasound tab, and the /ultrasound route."""

import functools
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from breastcad.cases.lists import Purpose
from breastcad.cases.service import CaseService
from breastcad.imaging.collect import collect
from breastcad.imaging.scan import Labels, Modality
from breastcad.reading.pipeline import read_study
from breastcad.ui import scratch
from breastcad.ui.examples import examples_for
from breastcad.ui.queues import HEAVY, QUIET
from breastcad.ui.reading_view import ReadingView
from breastcad.ui.single_case import Upload, connect, results_of
from breastcad.ui.top_bar import TopBar


def build(bar: TopBar, service: CaseService) -> ReadingView:
    with gr.Row(elem_classes="room"):
        with gr.Column(scale=0, min_width=220, elem_classes="side"):
            files = gr.File(
                label="PNG, JPEG or DICOM",
                file_count="multiple",
                elem_id="ultrasound-files",
                elem_classes="upload",
            )
            same = gr.Checkbox(label="The images show one lesion")
            frame = gr.Number(0, label="Cine frame (0: the middle)", precision=0, minimum=0)
            button = gr.Button("Read", variant="primary", elem_id="ultrasound-read")
            gr.Markdown("Examples", elem_classes="small")
            examples = {
                gr.Button(t, size="sm"): make
                for t, make in examples_for(Modality.ULTRASOUND).items()
            }
        view = ReadingView(Purpose.ULTRASOUND, service, bar)

    then_read = connect(view, _gather, [files, same, frame], button)
    for example, make in examples.items():
        then_read(
            example.click(lambda make=make: list(map(str, make())), None, files, **QUIET).then
        )
    gr.Button(visible=False).click(
        _route, [files, same, frame], gr.JSON(visible=False), api_name="ultrasound", **HEAVY
    )
    return view


def _gather(folder: Path, files: list[str] | None, same_lesion: bool, frame: int | None) -> Upload:
    sources = [
        replace(source, given=Labels(Modality.ULTRASOUND), frame=frame or None)
        for source in collect(files or [], folder, note=_tell)
    ]
    return Upload(sources, functools.partial(read_study, same_lesion=same_lesion))


def _tell(note: str) -> None:
    gr.Info(escape(note))


def _route(files: list[str], same_lesion: bool = False, frame: int = 0) -> list[dict[str, Any]]:
    """One result for each image, or one for them all if they show the same lesion."""
    return results_of(_gather(scratch.new_folder(), files, same_lesion, frame))

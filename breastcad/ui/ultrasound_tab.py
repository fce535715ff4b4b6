"""The ultrasound tab, and the /ultrasound route."""

from dataclasses import replace
from html import escape
from typing import Any

import gradio as gr

from breastcad.imaging.collect import collect
from breastcad.imaging.scan import Labels, Modality
from breastcad.reading.pipeline import read_study
from breastcad.reading.result import Reading
from breastcad.ui import scratch
from breastcad.ui.examples import examples_for
from breastcad.ui.failures import guarded
from breastcad.ui.queues import HEAVY, QUIET
from breastcad.ui.reading_view import ReadingView, TopBar


def build(bar: TopBar) -> None:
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
        screen = ReadingView("ultrasound", bar)

    then_read = screen.connect(_read, [files, same, frame], button)
    for example, make in examples.items():
        then_read(
            example.click(lambda make=make: list(map(str, make())), None, files, **QUIET).then
        )
    gr.Button(visible=False).click(
        _route, [files, same, frame], gr.JSON(visible=False), api_name="ultrasound", **HEAVY
    )


def _read(files: list[str] | None, same_lesion: bool, frame: int | None) -> list[Reading]:
    sources = [
        replace(source, given=Labels(Modality.ULTRASOUND), frame=frame or None)
        for source in collect(files or [], scratch.new_folder(), note=_tell)
    ]
    return read_study(sources, same_lesion)


def _tell(note: str) -> None:
    gr.Info(escape(note))


def _route(files: list[str], same_lesion: bool = False, frame: int = 0) -> list[dict[str, Any]]:
    """One result for each image, or one for them all if they show the same lesion."""
    return [reading.to_dict() for reading in guarded(lambda: _read(files, same_lesion, frame))]

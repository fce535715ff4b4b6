"""The /ultrasound and /cesm routes, which store nothing. docs/interface.md describes them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gradio as gr

from breastcad.cases.turns import MODELS
from breastcad.imaging.collect import collect
from breastcad.imaging.kinds import Modality
from breastcad.imaging.scan import Labels
from breastcad.reading.failure import guarded
from breastcad.reading.pipeline import cesm_sources, read_study, read_together
from breastcad.reading.result import Reading
from breastcad.settings import Settings
from breastcad.ui import scratch
from breastcad.ui.queues import HEAVY

Result = dict[str, Any]


def add_routes(settings: Settings) -> None:
    def ultrasound(files: list[str], same_lesion: bool = False, frame: int = 0) -> list[Result]:
        """One result for each image, or one for them all if they show the same lesion."""
        sources = [
            replace(source, given=Labels(Modality.ULTRASOUND), frame=frame or None)
            for source in collect(files or [], scratch.new_folder())
        ]
        return _results(lambda: read_study(sources, settings, same_lesion, heatmaps=False))

    def cesm(cc: list[str] | None = None, mlo: list[str] | None = None) -> Result:
        """One breast's result. Each view has its recombined image, its low-energy one, or both."""
        return _results(lambda: [read_together(cesm_sources(cc, mlo), Modality.CESM, settings)])[0]

    with gr.Row(visible=False):
        files, cc, mlo = (gr.File(label=n, file_count="multiple") for n in ("Images", "CC", "MLO"))
        same = gr.Checkbox(label="The images show one lesion")
        frame = gr.Number(0, label="Cine frame (0: the middle)", precision=0, minimum=0)
        gr.Button().click(ultrasound, [files, same, frame], gr.JSON(), **HEAVY)
        gr.Button().click(cesm, [cc, mlo], gr.JSON(), **HEAVY)


def _results(read: Callable[[], list[Reading]]) -> list[Result]:
    with MODELS.take():
        return [reading.to_dict() for reading in guarded(read)]

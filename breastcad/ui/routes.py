"""The /ultrasound and /cesm routes, which store nothing. docs/interface.md describes them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gradio as gr

from breastcad.imaging.collect import collect
from breastcad.imaging.kinds import Modality
from breastcad.imaging.scan import Labels
from breastcad.models import gpu_allowance
from breastcad.reading.failure import guarded
from breastcad.reading.pipeline import cesm_sources, read_study, read_together
from breastcad.reading.result import Reading
from breastcad.settings import Settings
from breastcad.ui import scratch
from breastcad.ui.queues import for_readings
from breastcad.ui.server import uploads

Result = dict[str, Any]


def add_routes(settings: Settings) -> None:
    def results(read: Callable[[], list[Reading]]) -> list[Result]:
        with gpu_allowance.one_request(settings.zero_gpu):
            return [reading.to_dict() for reading in guarded(read)]

    def ultrasound(files: list[str], same_lesion: bool = False, frame: int = 0) -> list[Result]:
        """One result for each image, or one for them all if they show the same lesion."""

        def read() -> list[Reading]:
            found = collect(files or [], scratch.new_folder(), name_of=uploads.name_of)
            given = Labels(Modality.ULTRASOUND)
            sources = [replace(source, given=given, frame=frame or None) for source in found]
            return read_study(sources, settings, same_lesion, heatmaps=False)

        return results(read)

    def cesm(cc: list[str] | None = None, mlo: list[str] | None = None) -> Result:
        """One breast's result. Each view has its recombined image, its low-energy one, or both."""

        def read() -> list[Reading]:
            sources = [replace(x, name=uploads.name_of(x.path)) for x in cesm_sources(cc, mlo)]
            return [read_together(sources, Modality.CESM, settings)]

        return results(read)[0]

    with gr.Row(visible=False):
        files, cc, mlo = (gr.File(label=n, file_count="multiple") for n in ("Images", "CC", "MLO"))
        same = gr.Checkbox(label="The images show one lesion")
        frame = gr.Number(0, label="Cine frame (0: the clearest)", precision=0, minimum=0)
        gr.Button().click(ultrasound, [files, same, frame], gr.JSON(), **for_readings(settings))
        gr.Button().click(cesm, [cc, mlo], gr.JSON(), **for_readings(settings))

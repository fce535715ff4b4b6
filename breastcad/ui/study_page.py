"""The page on which a study's readers read. It takes no upload, and has no route."""

import gradio as gr

from breastcad.cases.lists import Purpose
from breastcad.cases.service import CaseService
from breastcad.reading.result import NOTICE
from breastcad.ui.reading_view import ReadingView
from breastcad.ui.top_bar import TopBar


def build(service: CaseService) -> gr.Blocks:
    with gr.Blocks(title="BreastCAD study", analytics_enabled=False, fill_width=True) as blocks:
        with gr.Row(elem_id="top"):
            gr.HTML(
                f"<h1>BreastCAD reader study</h1><b>{NOTICE}.</b> "
                '<span class="small">Each answer is saved as you record it. '
                '<a href="logout">Sign out</a></span>'
            )
            bar = TopBar(controls=False)
        with gr.Row(elem_classes="reading-row"):
            view = ReadingView(Purpose.STUDY, service, bar)
        view.show_after(blocks.load)
    return blocks

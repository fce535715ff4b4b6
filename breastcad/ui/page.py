"""The whole page."""

import os
from typing import Any

import gradio as gr

from breastcad.reading.result import NOTICE
from breastcad.ui import about_tab, cesm_tab, ultrasound_tab, worklist_tab
from breastcad.ui.queues import QUIET
from breastcad.ui.reading_view import STATIC, TopBar
from breastcad.ui.scratch import keep_minutes

SESSIONS = 200  # the oldest browser session's open case is dropped beyond this
CSS = (STATIC / "page.css").read_text("utf-8")
# System fonts, so that the browser asks no other host for anything.
THEME = gr.themes.Base(
    primary_hue="sky",
    neutral_hue="zinc",
    spacing_size="sm",
    radius_size="sm",
    font=["system-ui", "sans-serif"],
    font_mono=["monospace"],
)
HEAD = f"<script>{(STATIC / 'page.js').read_text('utf-8')}</script>"


def build() -> gr.Blocks:
    privacy = f"Uploads are deleted after {keep_minutes():g} minutes."
    if os.environ.get("SPACE_ID"):
        privacy = f"<b>This is a public server: do not upload identifiable images.</b> {privacy}"
    with gr.Blocks(title="BreastCAD", analytics_enabled=False, fill_width=True) as blocks:
        with gr.Row(elem_id="top"):
            gr.HTML(f'<h1>BreastCAD</h1><b>{NOTICE}.</b> <span class="small">{privacy}</span>')
            reader = gr.Textbox(
                label="Reader",
                placeholder="Reader's name, for the PDF",
                max_lines=1,
                max_length=120,
                container=False,
                scale=0,
                min_width=200,
                elem_id="reader",
            )
            second_reader = gr.Checkbox(
                label="Second-reader mode", container=False, scale=0, min_width=180
            )
        bar = TopBar(second_reader, reader)
        blocks.load(_login_as_reader, None, reader, **QUIET)
        with gr.Tab("Ultrasound"):
            ultrasound_tab.build(bar)
        with gr.Tab("CESM dual-view"):
            cesm_tab.build(bar)
        with gr.Tab("Study or worklist"):
            worklist_tab.build(bar)
        with gr.Tab("About the models"):
            about_tab.build()
    return blocks


def _login_as_reader(request: gr.Request) -> Any:
    return gr.update(value=request.username, interactive=False) if request.username else gr.skip()

"""The whole page."""

import gradio as gr

from breastcad.cases.lists import Purpose
from breastcad.reading.result import NOTICE
from breastcad.ui import about_tab, cesm_tab, scratch, ultrasound_tab, worklist_tab
from breastcad.ui.stores import Stores, on_a_space, what_is_kept
from breastcad.ui.top_bar import TopBar


def build(stores: Stores | None = None) -> gr.Blocks:
    stores = stores or Stores.open(scratch.new_folder())
    privacy = what_is_kept()
    if on_a_space():
        privacy = f"<b>This is a public server: do not upload identifiable images.</b> {privacy}"
    reading_tabs = (
        ("Ultrasound", Purpose.ULTRASOUND, ultrasound_tab.build, stores.single_cases),
        ("CESM dual-view", Purpose.CESM, cesm_tab.build, stores.single_cases),
        ("Worklists", Purpose.WORKLIST, worklist_tab.build, stores.worklists),
    )
    with gr.Blocks(title="BreastCAD", analytics_enabled=False, fill_width=True) as blocks:
        with gr.Row(elem_id="top"):
            gr.HTML(f'<h1>BreastCAD</h1><b>{NOTICE}.</b> <span class="small">{privacy}</span>')
            bar = TopBar()
        views = []
        with gr.Tabs() as tabs:
            for title, purpose, build_tab, service in reading_tabs:
                with gr.Tab(title, id=purpose.value):
                    views.append(build_tab(bar, service))
            with gr.Tab("About the models", id="about"):
                about_tab.build()
        for event in bar.remember(blocks, tabs, stores.worklists.store):
            for view in views:
                view.show_after(event.then)
    return blocks

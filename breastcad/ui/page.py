"""The whole page."""

import gradio as gr

from breastcad.cases.lists import Purpose
from breastcad.reading.result import NOTICE
from breastcad.settings import Settings
from breastcad.ui import about_tab, case_tabs, routes, scratch, worklist_tab
from breastcad.ui.stores import Stores, what_is_kept
from breastcad.ui.top_bar import TopBar

_PURPOSE = (
    "Outlines lesions in breast ultrasound and CESM, and says how likely each is to be cancer."
)


def build(stores: Stores | None = None) -> gr.Blocks:
    stores = stores or Stores.open(scratch.new_folder() / "private", Settings.from_environment())
    settings = stores.single_cases.settings
    public = " This is a public server: do not upload identifiable images." * bool(settings.space)
    reading_tabs = (
        ("Ultrasound ensemble", Purpose.ULTRASOUND, case_tabs.build_ultrasound),
        ("CESM dual-view", Purpose.CESM, case_tabs.build_cesm),
        ("Worklists", Purpose.WORKLIST, worklist_tab.build),
    )
    with gr.Blocks(title="BreastCAD", analytics_enabled=False, fill_width=True) as blocks:
        with gr.Row(elem_id="top"):
            gr.HTML(
                f'<h1>BreastCAD</h1><span class="purpose">{_PURPOSE}</span><br><b>{NOTICE}.{public}'
                f'</b> <span class="small kept">{what_is_kept(settings)}</span>'
            )
            bar = TopBar(key=stores.key)
        arrivals = []
        with gr.Tabs() as tabs:
            for title, purpose, build_tab in reading_tabs:
                with gr.Tab(title, id=purpose.value):
                    arrivals.append(build_tab(bar, stores))
            with gr.Tab("About", id="about"):
                about_tab.build(settings)
        routes.add_routes(settings)
        for event in bar.remember(blocks, tabs, stores.worklists.store):
            for arrive in arrivals:
                arrive(event.then)
    return blocks

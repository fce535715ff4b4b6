"""The cards of the bundles in use, with their plots."""

import base64

import gradio as gr

from breastcad.errors import ModelError
from breastcad.export.card import card_markdown
from breastcad.models import bundle
from breastcad.ui.examples import example_credits
from breastcad.ui.failures import explain
from breastcad.ui.stores import what_is_kept


def build() -> None:
    with gr.Column(elem_id="about"):
        gr.Markdown(
            "Every figure is measured on patients that the model was not trained on, and is "
            f"retrospective: there was no reader study. {what_is_kept()}\n\n{example_credits()}"
        )
        for name in bundle.NAMES:
            with gr.Accordion(name, open=name == bundle.ULTRASOUND):
                gr.Markdown(_card(name), latex_delimiters=[])


def _card(name: str) -> str:
    try:
        opened = bundle.open_bundle(name)
    except ModelError as error:
        return explain(error)
    if not (plots := opened.folder / bundle.FIGURES).is_file():
        return card_markdown(opened.card)
    encoded = base64.b64encode(plots.read_bytes()).decode()
    return card_markdown(opened.card, f"data:image/png;base64,{encoded}")

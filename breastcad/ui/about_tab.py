"""One plain screen about the models in use, with their full cards folded below."""

import contextlib
from typing import Any

import gradio as gr

from breastcad.errors import ModelError
from breastcad.evaluation.card import card_markdown
from breastcad.evaluation.plain_card import plain_summary
from breastcad.models import bundle
from breastcad.reading.failure import explain
from breastcad.settings import Settings
from breastcad.ui.controls import data_uri
from breastcad.ui.stores import what_is_kept

_TITLES = {
    bundle.ULTRASOUND: "Ultrasound",
    bundle.RECOMBINED: "CESM, recombined images",
    bundle.LOW_ENERGY: "CESM, low-energy images",
    bundle.LOW_ENERGY_MARKS: "CESM, low-energy images alone",
    bundle.GUARD: "The check on what you upload",
}
_OPTIMISM = (
    "**The figures are a little optimistic.** They are measured on patients that the model never "
    "saw, but we chose some settings after seeing them, and the public sets hold far more cancer "
    "than a clinic does. There has been no reader study. AUC is 0.5 for guessing and 1 for a "
    "perfect ranking; brackets give 95% intervals."
)


def build(settings: Settings) -> None:
    cards: dict[str, dict[str, Any]] = {}
    for name in set(bundle.NAMES) - {bundle.GUARD}:
        with contextlib.suppress(ModelError):  # its fold below says why
            cards[name] = bundle.open_bundle(name, settings.weights).card
    if bundle.LOW_ENERGY in cards:
        cards.pop(bundle.LOW_ENERGY_MARKS, None)
    with gr.Column(elem_id="about"):
        with gr.Row(elem_id="plain"):
            for name in (name for name in _TITLES if name in cards):
                with gr.Column(min_width=300):
                    text = f"### {_TITLES[name]}\n\n{plain_summary(cards[name])}"
                    gr.Markdown(text, latex_delimiters=[])
        gr.Markdown(f"{_OPTIMISM}\n\n{what_is_kept(settings)}")
        for name in (name for name in _TITLES if name in cards or name != bundle.LOW_ENERGY):
            with gr.Accordion(f"Full card: {_TITLES[name]}", open=False):
                gr.Markdown(_card(name, settings), latex_delimiters=[])


def _card(name: str, settings: Settings) -> str:
    try:
        opened = bundle.open_bundle(name, settings.weights)
    except ModelError as error:
        return explain(error)
    if not (plots := opened.folder / bundle.FIGURES).is_file():
        return card_markdown(opened.card)
    return card_markdown(opened.card, data_uri(plots.read_bytes(), "png"))

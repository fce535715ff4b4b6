"""One plain screen about the models in use, with their full cards folded below."""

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
_OTHER_ORGANS = (
    "**It can mistake another organ for a breast.** Half of one outside set of thyroid scans got a "
    "confident breast reading. Check what you upload."
)


def build(settings: Settings) -> None:
    cards: dict[str, dict[str, Any]] = {}
    in_full: dict[str, str] = {}
    for name in _TITLES:
        try:
            if name == bundle.LOW_ENERGY and not bundle.find_bundle(name, settings.weights):
                continue  # it is not shipped, so its absence is nothing to log
            opened = bundle.open_bundle(name, settings.weights)
        except ModelError as error:
            in_full[name] = explain(error)
        else:
            cards[name], in_full[name] = opened.card, _full_card(opened)
    cards.pop(bundle.GUARD, None)
    if bundle.LOW_ENERGY in cards:
        cards.pop(bundle.LOW_ENERGY_MARKS, None)
    else:
        in_full.pop(bundle.LOW_ENERGY, None)
    with gr.Column(elem_id="about"):
        with gr.Row(elem_id="plain"):
            for name, card in cards.items():
                with gr.Column(min_width=300):
                    text = f"### {_TITLES[name]}\n\n{plain_summary(card)}"
                    gr.Markdown(text, latex_delimiters=[])
        gr.Markdown(f"{_OTHER_ORGANS}\n\n{_OPTIMISM}\n\n{what_is_kept(settings)}")
        for name, text in in_full.items():
            with gr.Accordion(f"Full card: {_TITLES[name]}", open=False):
                gr.Markdown(text, latex_delimiters=[])


def _full_card(opened: bundle.Bundle) -> str:
    if not (plots := opened.folder / bundle.FIGURES).is_file():
        return card_markdown(opened.card)
    return card_markdown(opened.card, data_uri(plots.read_bytes(), "png"))

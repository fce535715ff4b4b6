"""The models in use: a summary, and for each its curves and one table. Full cards are folded."""

import gradio as gr

from breastcad.errors import ModelError
from breastcad.evaluation.card import card_markdown
from breastcad.evaluation.plain_card import in_brief, origin, plain_summary, table
from breastcad.imaging.kinds import Kind
from breastcad.models.bundles import bundle, catalogue
from breastcad.reading.failure import explain
from breastcad.settings import Settings
from breastcad.ui.stores import what_is_kept
from breastcad.ui.views.curves import curves_html
from breastcad.ui.views.pictures import data_uri

_BEST_FIRST = (Kind.ULTRASOUND, Kind.RECOMBINED, Kind.LOW_ENERGY)
_TITLES = {
    bundle.ULTRASOUND: "Ultrasound",
    bundle.RECOMBINED: "CESM, recombined images",
    bundle.LOW_ENERGY: "Low-energy CESM, and ordinary mammograms",
    bundle.PAPERS[0]: "Our replica of the ultrasound paper",
    bundle.PAPERS[1]: "Our replica of the CESM paper",
    bundle.GUARD: "The check on what you upload",
}
_PAPERS = (
    "### Where the models come from\n\nTwo papers: *An Interpretable Ensemble Transformer "
    "Framework for Breast Cancer Detection in Ultrasound Images*, and *Calibrated Transformer "
    "Fusion for Dual-View Low-Energy CESM Classification*."
)
_SUMMARY = (
    "**BreastCAD is a second opinion on breast ultrasound and mammograms, for research only.** It "
    "outlines what it takes for a lesion, and says how likely that is to be cancer. It misses "
    "some cancers, marks some normal tissue, and does worse at a hospital that it has never seen."
)
_OPTIMISM = (
    "**The figures are a little optimistic.** They are measured on patients that the model never "
    "saw, but we chose some settings after seeing them, and the public sets hold far more cancer "
    "than a clinic does. A figure for a hospital that it hasn't seen comes from training it again "
    "without that hospital, and is marked 'left out'. There has been no reader study. AUC is 0.5 "
    "for guessing and 1 for a perfect ranking; brackets give 95% intervals."
)
_OTHER_ORGANS = (
    "**It can mistake another organ for a breast.** Half of one outside set of thyroid scans got a "
    "confident breast reading. Check what you upload."
)


def build(settings: Settings) -> None:
    bundles: dict[str, bundle.Bundle] = {}
    faults: dict[str, str] = {}
    defaults = [catalogue.default_for(kind, settings) for kind in _BEST_FIRST]
    for name in (*defaults, *_TITLES, *settings.model):
        try:
            bundles[name] = bundle.open_bundle(name, settings.weights)
        except ModelError as error:
            faults[name] = explain(error)
    bundles |= {each.name: each for each in catalogue.available(settings)}
    with gr.Column(elem_id="about"):
        gr.Markdown(f"{_SUMMARY}\n\n{_OPTIMISM}")
        for each in (bundles[name] for name in defaults if name in bundles):
            gr.Markdown(f"### {_title(each.name)}", latex_delimiters=[])
            with gr.Row(elem_classes="model"):
                gr.HTML(curves_html(each), apply_default_css=False, scale=0, min_width=360)
                with gr.Column(min_width=320):
                    small = table(each.card) if each.card.figures else in_brief(each.card)[0]
                    gr.Markdown(f"{each.card.intended_use}\n\n{small}", latex_delimiters=[])
            with gr.Accordion("What that means, and where it fails", open=False):
                gr.Markdown(plain_summary(each.card), latex_delimiters=[])
        gr.Markdown(f"{_OTHER_ORGANS}\n\n{what_is_kept(settings)}")
        origins = (origin(each.card) for each in bundles.values() if each.card.origin)
        gr.Markdown("\n\n".join([_PAPERS, *origins]), latex_delimiters=[])
        in_full = {each.name: _full_card(each) for each in bundles.values()} | faults
        for name, text in in_full.items():
            with gr.Accordion(f"Full card: {_title(name)}", open=False):
                gr.Markdown(text, latex_delimiters=[])


def _title(name: str) -> str:
    return _TITLES.get(name, name)


def _full_card(opened: bundle.Bundle) -> str:
    plots = opened.folder / bundle.FIGURES
    if not plots.is_file():
        return card_markdown(opened.card)
    return card_markdown(opened.card, data_uri(plots.read_bytes(), "png"))

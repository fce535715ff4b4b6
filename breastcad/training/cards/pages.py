"""docs/results.md, and a page with its whole card beside each shipped bundle."""

from pathlib import Path

from breastcad.evaluation.card import card_markdown
from breastcad.evaluation.plain_card import in_brief
from breastcad.models.bundles import bundle
from breastcad.models.bundles.headline import headline_figures

_OPENING = """# Results

Every figure is ours, and is from patients that the model was not trained on. Brackets give 95%
intervals. [evaluation.md](evaluation.md) gives the method, and each model's name leads to its whole
card. The last column comes from training the same recipe again without that hospital's data.
`python -m training results` writes these pages from the cards.
"""


def pages() -> dict[Path, str]:
    """By their places in a clone."""
    cards = {name: bundle.open_bundle(name, ()).card for name in bundle.NAMES}
    links = {name: f"[`{name}`](../weights/{name}/README.md)" for name in cards}
    rows = ["| Model | At its own hospitals | At a hospital that it hasn't seen |", "|---|---|---|"]
    rows += [f"| {links[name]} | {' | '.join(in_brief(cards[name]))} |" for name in bundle.DEFAULTS]
    others = [
        f"- {links[name]}: {'; '.join(headline_figures(cards[name]))}." for name in bundle.PAPERS
    ]
    parts = [
        _OPENING,
        "\n".join(rows),
        "\nThe papers' models are there for comparison.\n",
        "\n".join(others),
        f"\n{links[bundle.GUARD]} checks that an upload is a picture that these models can read.\n",
    ]
    whole = {
        Path("weights", name, "README.md"): card_markdown(card, bundle.FIGURES, command=True)
        for name, card in cards.items()
    }
    return {Path("docs/results.md"): "\n".join(parts)} | whole

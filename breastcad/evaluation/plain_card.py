"""A card in a few plain sentences. A figure that the card lacks is left out, or said to be."""

from breastcad.models.bundles.card import Card, Estimate
from breastcad.models.bundles.headline import area, headline_figures, percentage

_FAILURES = 3  # a card lists the gravest first
# For each key of a card's `figures`: a sentence, and the words for each of its figures. A key may
# go on with a slash and a data set.
_AUC, _CANCERS = ("Its AUC for cancer is {}.", "{}"), ("It marks {}.", "{} of cancers")
_NORMALS = ("It falsely marks {}.", "{} of normal cases")
_AT_HOME = {
    "auc": _AUC,
    "auc among lesions": ("Without the normal breasts it is {}.", "{}"),
    "auc for tumorous": ("Its AUC for normal against tumorous is {}.", "{}"),
    "cancers marked": _CANCERS,
    "benign marked": ("It marks {}.", "{} of benign findings"),
    "normal marked": _NORMALS,
}
_ELSEWHERE = {
    "left-out auc": _AUC,
    "left-out cancers marked": _CANCERS,
    "left-out normal marked": _NORMALS,
    "left-out top mark": ("Its top mark is on the cancer in {}.", "{} of images"),
}
_GROUPS = {  # the sets that name no patients
    "BUSI": "in {:,} groups of duplicates (it names no patients)",
    "DMID": "in {:,} blocks of neighbouring images (it names no patients)",
}
_PAINTED_OUT = "It paints sharp calipers out of its own copy of the image. Those that it misses"


def in_brief(card: Card) -> tuple[str, str]:
    """How it does at its own hospitals, and at one that was left out of its training."""
    own = _sentences(card, _AT_HOME) or f"{'; '.join(headline_figures(card))}."
    return own, _sentences(card, _ELSEWHERE) or "Not measured. Expect less than at its own."


def plain_summary(card: Card) -> str:
    """As Markdown."""
    own, elsewhere = in_brief(card)
    failures = card.known_failures[:_FAILURES]
    drawn, missed = (_found(card, key).get("") for key in ("calipers", "calipers not painted out"))
    if change := missed or drawn:
        failures.append(
            f"{_PAINTED_OUT if missed else 'Calipers'} move its probability by "
            f"{100 * change['value']:.0f} points on average, and can draw a mark. Use an image "
            "without them where you can."
        )
    return (
        f"{card.intended_use}\n\n**At a hospital that it hasn't seen.** {elsewhere}\n\n"
        f"**On new patients of its own hospitals.** {own}\n\n"
        "**Where it fails.**\n\n" + "\n".join(f"- {failure}" for failure in failures)
    )


def origin(card: Card) -> str:
    """A paragraph of Markdown: its paper, what was kept and changed, and what it learnt from."""
    sets = "; ".join(
        f"{data.name}, {sum(data.images.values()):,} images "
        + _GROUPS.get(data.name, "of {:,} patients").format(data.groups)
        for data in card.data
    )
    words = f"**{card.name}.** {card.origin} It was trained on {sets}."
    if card.classifier:
        return f"{words} Out of fold: {'; '.join(headline_figures(card))}."
    return words


def _sentences(card: Card, wordings: dict[str, tuple[str, str]]) -> str:
    sentences = []
    for key, (sentence, figure) in wordings.items():
        show, found = area if "auc" in key else percentage, _found(card, key)
        each = [
            figure.format(show(row)) + f" on {data}" * bool(data) for data, row in found.items()
        ]
        sentences += [sentence.format(", and ".join(each))] * bool(each)
    return " ".join(sentences)


def _found(card: Card, key: str) -> dict[str, Estimate]:
    """By data set."""
    places = ((name.partition("/"), figure) for name, figure in card.figures.items())
    return {data: row for (own, _, data), x in places if own == key and (row := card.estimate(x))}

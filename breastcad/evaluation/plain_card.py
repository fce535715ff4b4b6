"""A card in a few plain sentences. A figure that the card lacks is left out, or said to be."""

from typing import Any

from breastcad.models.bundles.card import Estimate, Metrics
from breastcad.models.bundles.headline import area, headline_figures, percentage

_LEFT_OUT = ", with the set left out of training"
_FAILURES = 3  # a card lists the gravest first
# A measure's name in a card, and a sentence about it.
_SHARES = {
    "Cancers marked, BUS-UCLM": "In one set, BUS-UCLM, it marks {} of cancers,",
    "Normal images marked, BUS-UCLM": "and {} of normal images.",
    "Normal images marked, Curated BUSI": "In another, BUSI, it marks {} of normal images.",
    "Cancers with a shown mark on them": "It marks {} of cancers.",
    "Benign findings' breasts marked": "It marks {} of breasts with a benign finding.",
    "Normal breasts marked": "It marks {} of normal breasts.",
    "Per breast, DMID": "Its AUC for normal against tumorous is {} on DMID.",
    "Cancers with a mark on them, per breast, DMID": "It marks {} of that set's cancers,",
    "Normal marked, per breast, DMID": "and {} of its normal breasts.",
    "Cancers with a mark on them, per breast, CDD-CESM": "It marks {} of low-energy cancers.",
}
_UNSEEN = {
    "Cancers marked, BrEaST, left out": "On BrEaST it then marks {} of cancers.",
    "Cancers marked, BUS-UCLM, left out": "On BUS-UCLM it marks {} of cancers,",
    "Normal images marked, BUS-UCLM, left out": "and {} of normal images.",
    "With the set left out of training, CDD-CESM": "Trained without CDD-CESM, its top mark is on "
    "{} of that hospital's cancers.",
}
_GROUPS = {  # the sets that name no patients
    "BUSI": "in {:,} groups of duplicates (it names no patients)",
    "DMID": "in {:,} blocks of neighbouring images (it names no patients)",
}
_TOP_MARK = "Top mark inside a malignant lesion, per image"
_AMONG_FINDINGS = "malignant, among abnormal breasts"
_CALIPERS = "Mean size of the change"
_MISSED_CALIPERS = "Mean size of the change, when they are not painted out"
_PAINTED_OUT = "It paints sharp calipers out of its own copy of the image. Those that it misses"


def plain_summary(card: dict[str, Any]) -> str:
    """As Markdown."""
    metrics: Metrics = card["metrics"]
    rows = {name: row for section in metrics.values() for name, row in section.items()}
    sets = ", ".join(
        f"{area(row)} on {name.removesuffix(_LEFT_OUT)}"
        for name, row in rows.items()
        if name.endswith(_LEFT_OUT)
    )
    elsewhere = (
        f"With the set left out of training, its AUC for cancer is {sets}."
        if sets
        else "Its AUC has not been measured. Expect less than at its own."
    )
    unseen = (
        words.format(percentage(rows[name])) for name, words in _UNSEEN.items() if name in rows
    )
    elsewhere = " ".join([elsewhere, *unseen])
    own = []
    if row := rows.get("All sets") or metrics.get("AUC per breast", {}).get("malignant"):
        own.append(f"The AUC for cancer is {area(row)}.")
    elif row := rows.get(_TOP_MARK):
        own.append(f"Where there is a cancer, its mark is on it in {percentage(row)} of images.")
    if row := rows.get(_AMONG_FINDINGS):
        own.append(f"Without the normal breasts it is {area(row)}.")
    own += [
        words.format(area(rows[name]) if "AUC" in words else percentage(rows[name]))
        for name, words in _SHARES.items()
        if name in rows
    ]
    failures = "\n".join(f"- {failure}" for failure in card["known_failures"][:_FAILURES])
    if row := rows.get(_CALIPERS):
        failures += f"\n- {_about_calipers(row, rows.get(_MISSED_CALIPERS))}"
    return (
        f"{card['intended_use']}\n\n**At a hospital that it hasn't seen.** {elsewhere}\n\n"
        f"**On new patients of its own hospitals.** {' '.join(own)}\n\n"
        f"**Where it fails.**\n\n{failures}"
    )


def origin(card: dict[str, Any]) -> str:
    """A paragraph of Markdown: its paper, what was kept and changed, and what it learnt from."""
    sets = "; ".join(
        f"{data['name']}, {sum(data['images'].values()):,} images "
        + _GROUPS.get(data["name"], "of {:,} patients").format(data["groups"])
        for data in card["data"]
    )
    told = f"**{card['name']}.** {card['origin']} It was trained on {sets}."
    figures = "; ".join(headline_figures(card))
    return f"{told} Out of fold: {figures}." if card.get("classifier") else told


def _about_calipers(drawn: Estimate, missed: Estimate | None) -> str:
    """`missed` is there only for a bundle that paints calipers out."""
    painted = _PAINTED_OUT if missed else "Calipers"
    points = 100 * (missed or drawn)["value"]
    return (
        f"{painted} move its probability by {points:.0f} points on average, "
        "and can draw a mark. Use an image without them where you can."
    )

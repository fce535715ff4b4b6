"""A card's few leading figures, in words."""

from collections.abc import Mapping
from typing import Any

from breastcad.models.bundles.card import Estimate


def headline_figures(card: Mapping[str, Any]) -> list[str]:
    """Those that it names as its headline, or else those that must beat chance."""
    checks = {f"{c['section']}, {c['measure']}": c for c in card["must_beat_chance"]}
    found = {
        words: card["metrics"].get(figure["section"], {}).get(figure["measure"])
        for words, figure in (card.get("headline") or checks).items()
    }
    return [
        f"{words} {area(row) if 'AUC' in words else percentage(row)}"
        for words, row in found.items()
        if row
    ]


def area(row: Estimate) -> str:
    return _with_interval(row, "{:.2f}")


def percentage(row: Estimate) -> str:
    return _with_interval(row, "{:.0%}")


def _with_interval(row: Estimate, form: str) -> str:
    ends = [form.format(end) for end in (row["low"], row["high"]) if end is not None]
    return form.format(row["value"]) + (f" ({' to '.join(ends)})" if ends else "")

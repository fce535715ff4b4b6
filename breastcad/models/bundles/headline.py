"""A card's few leading figures, in words."""

from breastcad.models.bundles.card import Card, Estimate, Figure


def headline_figures(card: Card) -> list[str]:
    """Those that it names as its headline, or else those that must beat chance."""
    checks: dict[str, Figure] = {f"{x.section}, {x.measure}": x for x in card.must_beat_chance}
    found = {words: card.estimate(figure) for words, figure in (card.headline or checks).items()}
    return [
        f"{words}: {area(row) if 'AUC' in words else percentage(row)}"
        for words, row in found.items()
        if row
    ]


def area(row: Estimate) -> str:
    return _with_interval(row, "{:.2f}")


def percentage(row: Estimate) -> str:
    """A share that falls short of all is never rounded up to it."""
    return _with_interval(row, "{:.1%}" if 0.99 < row["value"] < 1 else "{:.0%}")


def _with_interval(row: Estimate, form: str) -> str:
    ends = [form.format(end) for end in (row["low"], row["high"]) if end is not None]
    return form.format(row["value"]) + (f" ({' to '.join(ends)})" if ends else "")

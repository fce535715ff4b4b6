"""The top of the panel: one verdict, its probability, and one bar."""

from markupsafe import Markup

from breastcad.export import text
from breastcad.reading.result.headline import rounded
from breastcad.reading.result.reading import Reading
from breastcad.templating import render


def verdict_html(reading: Reading, can_point: bool) -> Markup:
    call, (lead, score) = reading.call, _lead(reading)
    return render(
        "app/verdict.html",
        lead=lead,
        score=score,
        spread=text.uncertainty(reading) if call.band is not None or call.classes else "",
        summary=reading.summary,
        shares=text.shares(reading),
        can_point=can_point and call.unmarked,
        beside=text.other_results(reading),
    )


def _lead(reading: Reading) -> tuple[str, str]:
    """The large words, and the score beside them. With nothing marked, nothing is large."""
    call = reading.call
    if given := reading.classification:
        return given.predicted.capitalize(), rounded(given.probabilities[given.predicted])
    if call.verdict is None:
        return "", ""
    if call.classes:
        share = call.classes["tumorous"]
        return (
            ("Confirmed", "by the reader")
            if share == 1
            else (rounded(share), "tumorous, benign or not")
        )
    if call.band is None:
        return "Look here" if call.look_here else "Possible", text.score(reading)
    return f"BI-RADS {call.category}" if call.category else "No category", text.score(reading)

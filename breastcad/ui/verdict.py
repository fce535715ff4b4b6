"""The top of the panel: one category, its probability, and one bar."""

from html import escape

from breastcad.export import text
from breastcad.reading.call import Verdict
from breastcad.reading.result import Reading
from breastcad.ui.controls import paragraphs

_POINT = "To have any place outlined and judged, click it, or shift-drag a box round it."


def verdict_html(reading: Reading, can_point: bool) -> str:
    call, summary = reading.call, paragraphs([reading.summary], "summary")
    if call.verdict is None:
        return summary + paragraphs([_POINT]) * (can_point and call.unmarked)
    score = text.score(reading)
    if call.band is None:
        lead = "Look here" if call.look_here else "Possible"
    elif call.category is None:
        lead = "No category"
    else:
        lead = f"BI-RADS {call.category}"
    spread = f'<span class="small">{text.uncertainty(call.verdict)}</span>' * (
        call.band is not None
    )
    return (
        f'<p class="verdict"><span class="big">{lead}</span> <b>{escape(score)}</b> {spread}</p>'
        f"{summary}{_bar(call.verdict)}"
    )


def _bar(verdict: Verdict) -> str:
    shares = text.three_ways(verdict).items()
    parts = "".join(
        f'<i class="{name}" style="flex:{share:.4f}"></i>' for name, (share, _) in shares
    )
    legend = " ".join(
        f'<span><i class="{name}"></i>{name} {escape(words)}</span>' for name, (_, words) in shares
    )
    return f'<div class="bar" aria-hidden="true">{parts}</div><p class="shares small">{legend}</p>'

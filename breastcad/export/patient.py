"""One report for a patient who has several readings: two breasts, or two modalities."""

from collections.abc import Sequence

from breastcad.export import text
from breastcad.reading.lexicon import RECOMMENDATIONS
from breastcad.reading.record import READ
from breastcad.reading.result import NOTICE, Reading

_MOST_PRESSING_LAST = "1236045"  # BI-RADS's order for an overall assessment


def most_pressing(categories: Sequence[str]) -> str:
    return max(categories, key=lambda each: (_MOST_PRESSING_LAST.index(each[0]), each), default="")


def part_titles(readings: Sequence[Reading]) -> list[str]:
    """What tells each reading from the patient's others: its heading, or else its name too."""
    headings = [text.heading(reading) for reading in readings]
    return [
        heading if heading and headings.count(heading) == 1 else text.title(reading)
        for heading, reading in zip(headings, readings, strict=True)
    ]


def patient_sections(readings: Sequence[Reading]) -> dict[str, list[str]]:
    """Each reading under each heading, and one recommendation: that of the most pressing."""
    if len(readings) == 1:
        return text.report_sections(readings[0])
    parts = list(zip(part_titles(readings), map(text.report_sections, readings), strict=True))
    sections = {
        name: [line for title, own in parts if name in own for line in (f"{title}:", *own[name])]
        for name in ("Findings", "Assessment")
    }
    sections["Recommendation"] = _recommendation(readings)
    sections[""] = _notes(parts)
    return {name: lines for name, lines in sections.items() if lines}


def patient_title(name: str, readings: Sequence[Reading]) -> str:
    return text.title(readings[0]) if len(readings) == 1 else name


def patient_report(name: str, readings: Sequence[Reading]) -> str:
    sections, signature = patient_sections(readings), text.signature(readings)
    return text.laid_out(patient_title(name, readings), sections, f"{signature} {NOTICE}.")


def _recommendation(readings: Sequence[Reading]) -> list[str]:
    titles = part_titles(readings)
    categories = [text.assessment(r) if r.status == READ else None for r in readings]
    lines = []
    if worst := most_pressing([category for category in categories if category]):
        pressing = [i for i, c in enumerate(categories) if c and c[0] == worst[0]]
        named = "; ".join(titles[i] for i in pressing)
        lines.append(f"{RECOMMENDATIONS[worst[0]]} (BI-RADS {worst}: {named}.)")
    if unassessed := [t for t, category in zip(titles, categories, strict=True) if not category]:
        lines.append(f"Awaits the reader's assessment of: {'; '.join(unassessed)}.")
    return lines


def _notes(parts: Sequence[tuple[str, dict[str, list[str]]]]) -> list[str]:
    """Each once, with the readings that it is about unless that is all of them."""
    about: dict[str, list[str]] = {}
    for title, own in parts:
        for note in own.get("", ()):
            about.setdefault(note, []).append(title)
    return [
        note if len(titles) == len(parts) else f"{note} ({'; '.join(titles)})"
        for note, titles in about.items()
    ]

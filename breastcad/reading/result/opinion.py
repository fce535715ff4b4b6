"""Set the reader's own BI-RADS category beside the model's reading."""

from dataclasses import replace

from breastcad.birads import parse_category
from breastcad.reading.result.reading import Reading


def with_opinion(reading: Reading, first: str, final: str | None = None) -> Reading:
    final = parse_category(final) if final else None
    return replace(reading, first_opinion=parse_category(first), final_opinion=final)

"""BI-RADS's own bands of probability, which are the one scale that a reading is told on."""

from bisect import bisect_left

LIMITS = (0.02, 0.10, 0.50, 0.95)  # each band's top; the last band has none
CATEGORIES = ("3", "4a", "4b", "4c", "5")
RANGES = (
    "up to 2%",
    "over 2%, up to 10%",
    "over 10%, up to 50%",
    "over 50%, up to 95%",
    "over 95%",
)

# The lowest and highest band that a reader's category allows. Category 0 states no opinion.
_SPANS = {"1": (0, 0), "2": (0, 0), "4": (1, 3), "6": (4, 4)}
_SPANS |= {category: (band, band) for band, category in enumerate(CATEGORIES)}


def band_of(probability: float) -> int:
    return bisect_left(LIMITS, probability)


def compare(band: int, category: str) -> int | None:
    """1 if the band is above the reader's category, -1 if below, and 0 if they agree."""
    if category not in _SPANS:
        return None
    lowest, highest = _SPANS[category]
    return (band > highest) - (band < lowest)

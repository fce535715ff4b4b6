"""One breast of an examination: its lesions, which of them are reported, and what is advised."""

from dataclasses import dataclass
from functools import cached_property

from breastcad.birads import RECOMMENDATIONS, most_pressing
from breastcad.imaging.scan import Side
from breastcad.reading.examination.lesions import Lesion
from breastcad.reading.examination.opinions import Recorded
from breastcad.reading.result.reading import Reading

_HARMLESS = ("1", "2")
_NO_BIOPSY = (None, *_HARMLESS, "3")
_AWAITED = "Awaits the reader's assessment."


@dataclass(frozen=True, eq=False)
class Breast:
    side: Side | None  # None gathers the ultrasound images that give none
    readings: tuple[Reading, ...]  # one for each piece of evidence
    summaries: tuple[Reading, ...]  # the same, with all the ultrasound images of one model as one
    results: tuple[Reading, ...]  # the same, with the ultrasound images that share a lesion as one
    lesions: tuple[Lesion, ...]  # every finding of those has its lesion's number
    opinions: tuple[Recorded, ...] = ()
    earlier: tuple[Recorded, ...] = ()  # on some of its images, when they were sorted otherwise

    @property
    def title(self) -> str:
        return f"{self.side.name.capitalize()} breast" if self.side else "Breast of unstated side"

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(image.file for reading in self.readings for image in reading.images)

    @property
    def category(self) -> str | None:
        """The reader's."""
        return most_pressing(each.final_opinion or each.first_opinion for each in self.readings)

    @property
    def unanswered(self) -> bool:
        """Whether it has an image that no opinion has seen."""
        return bool(set(self.files).difference(*(opinion.files for opinion in self.opinions)))

    @property
    def for_comparison(self) -> bool:
        """Whether a paper's model read any of it, and so hides the findings there."""
        return any(reading.classification for reading in self.readings)

    @property
    def suspicion(self) -> float:
        return max(each.suspicion for each in self.summaries)

    @property
    def suggested_fields(self) -> dict[str, str]:
        return {k: v for each in self.readings for k, v in each.suggested_fields.items()}

    @property
    def reader_fields(self) -> dict[str, str]:
        return {
            k: v for each in self.readings for k, v in each.reader_fields.items() if k != "side"
        }

    @cached_property
    def reported(self) -> list[Lesion]:
        """The lesions that the reader has accepted; until they give a category, the model's too.

        If their category calls for a lesion and they accepted none, it accepts the model's worst.
        """
        lesions = [lesion for lesion in self.lesions if lesion.is_lesion]
        if self.unanswered:
            return lesions
        accepted = [lesion for lesion in lesions if lesion.accepted]
        others = (lesion for lesion in lesions if not lesion.accepted)
        worst = max(others, key=lambda lesion: lesion.score or 0, default=None)
        is_explained = any(lesion.category not in _HARMLESS for lesion in accepted)
        if worst is None or is_explained or self.category in _HARMLESS:
            return accepted
        if self.category == "3" and worst.flagged:
            return accepted
        return sorted([*accepted, worst], key=lambda lesion: lesion.number)

    @property
    def to_assess(self) -> list[Lesion]:
        """The reader's category for the breast covers every lesion, but for one that is flagged."""
        open_lesions = [x for x in self.lesions if x.is_lesion and not x.category]
        if self.unanswered:
            return open_lesions
        return [x for x in open_lesions if x.flagged and x not in self.reported]

    @property
    def _readers_category(self) -> str | None:
        """The most pressing that they have given. New images take back only a reassuring one."""
        own = None if self.unanswered and self.category in _NO_BIOPSY else self.category
        return most_pressing([own, *(lesion.category for lesion in self.reported)])

    @property
    def models_advice(self) -> str:
        """Empty unless a lesion that the reader has yet to assess calls for more than they do."""
        own, suggested = self._readers_category, most_pressing(x.suggestion for x in self.to_assess)
        if suggested is None or most_pressing([own, suggested]) == own:
            return ""
        if own and RECOMMENDATIONS[own[0]] == RECOMMENDATIONS[suggested[0]]:
            return ""
        alike = (lesion for lesion in self.to_assess if lesion.suggestion == suggested)
        number = max(alike, key=lambda lesion: lesion.score or 0).number
        return (
            f"{RECOMMENDATIONS[suggested[0]]} The model suggests this for finding {number}, which "
            "the reader has yet to assess."
        )

    @property
    def recommendation(self) -> str:
        """It is never milder than the worst lesion that the reader has yet to assess."""
        if advice := self.models_advice:
            return advice
        own = self._readers_category
        if own is None or (self.unanswered and own == "3" and self.to_assess):
            return _AWAITED
        if self.unanswered and own in _HARMLESS:  # which they said of a lesion, not of the breast
            unassessed = (x for x in self.lesions if not (x.category or x.rejected))
            if self.to_assess or any(lesion.flagged for lesion in unassessed):
                return _AWAITED
            return "Routine screening, if the reader finds nothing else."
        if own in _NO_BIOPSY and any(lesion.flagged for lesion in self.reported):
            caveat = "This is the reader's advice; the model flags the breast."
            return f"{RECOMMENDATIONS[own[0]]} {caveat}"
        return RECOMMENDATIONS[own[0]]

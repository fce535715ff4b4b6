"""Every warning that a reading can carry: its kind, what it is about, and its one wording."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum, auto


class Why(StrEnum):
    """The values are stored with readings and given in JSON, so none is ever renamed."""

    SYNTHETIC = auto()
    FILE_NOTE = auto()
    UNTRAINED_INPUT = auto()
    DIFFERENT_STUDIES = auto()
    IMAGES_DISAGREE = auto()
    ONE_VIEW = auto()
    LOW_ENERGY_NOT_READ = auto()
    NO_LOW_ENERGY_MODEL = auto()
    LOW_ENERGY_MODEL_UNFIT = auto()
    NON_ENHANCING_NOT_EXCLUDED = auto()
    TOO_CLOSE = auto()
    SITE_CALIBRATED = auto()
    SITE_CALIBRATION_OUTDATED = auto()
    NO_SUCH_OPERATING_POINT = auto()


@dataclass(frozen=True)
class Note:
    why: Why
    file: str = ""  # the file that it is about, if it is about one
    facts: tuple[str, ...] = ()  # what the wording's {0}, {1}... stand for

    @property
    def defers(self) -> bool:
        """Whether the model should not be relied on for a case that has this note."""
        return self.why in _UNTRAINED or self.why in _DEFERRING

    def __str__(self) -> str:
        return sentences([self])[0]


def sentences(notes: Iterable[Note]) -> list[str]:
    """In order, and each once. What the model wasn't trained on is gathered into one warning."""
    unique = list(dict.fromkeys(notes))
    untrained = [
        f"{note.file} {_UNTRAINED[note.why].format(*note.facts)}."
        for note in unique
        if note.why in _UNTRAINED
    ]
    gathered = " ".join([*untrained, "The model wasn't trained on such images."])
    worded = (
        gathered if note.why in _UNTRAINED else _WORDS[note.why].format(*note.facts, file=note.file)
        for note in unique
    )
    return list(dict.fromkeys(worded))


# Images that are read, though no model learnt from their like. Each follows the file's name.
_UNTRAINED = {
    Why.UNTRAINED_INPUT: "{0}",
}
_DEFERRING = {
    Why.IMAGES_DISAGREE: "{0} and {1} were read as one lesion, but the model sees them very "
    "differently. Check that they show the same lesion, or read them apart.",
    Why.TOO_CLOSE: "The probability is in the range where the model is most often wrong.",
}
_WORDS = _DEFERRING | {
    Why.SYNTHETIC: "synthetic: shows the interface only",
    Why.FILE_NOTE: "{0}",
    Why.DIFFERENT_STUDIES: "These images come from different studies of one patient.",
    Why.ONE_VIEW: "Only the {0} view was read; two views are more reliable.",
    Why.LOW_ENERGY_NOT_READ: "The reading is from the recombined images; the low-energy ones are "
    "shown.",
    Why.NO_LOW_ENERGY_MODEL: "There is no probability for low-energy images alone. Add the "
    "recombined images, or have the cesm-low-energy model trained from the public CDD-CESM "
    "download, as the training guide describes.",
    Why.LOW_ENERGY_MODEL_UNFIT: "There is no probability. {0}",
    Why.NON_ENHANCING_NOT_EXCLUDED: "A low score does not exclude non-enhancing cancer, such as "
    "calcified DCIS.",
    Why.SITE_CALIBRATED: "The probabilities use this site's calibration.",
    Why.SITE_CALIBRATION_OUTDATED: "The site calibration was made for another version of this "
    "model, and was not applied. It needs to be made again.",
    Why.NO_SUCH_OPERATING_POINT: "Too few cancers support a {0} point for this model, so the "
    "balanced point is used.",
}

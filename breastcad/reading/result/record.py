"""One reading as plain data. Nothing here makes a call.

A model's evidence is a Record with none of the reader's fields set. `examination/replay.py` fills
those in from the reader's work.
"""

import statistics
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import AliasChoices, Field

from breastcad.calibration.decisions import BALANCED, Rules
from breastcad.calibration.site import Line
from breastcad.imaging.kinds import Kind, Modality
from breastcad.imaging.scan import Corners, Lettering, Side, View
from breastcad.notes import Note

READ, REFUSED = "read", "refused"
Point = tuple[float, float]
# Case store 1 has them under the second name.
_EITHER_NAME = Field(validation_alias=AliasChoices("probabilities", "chances"))


@dataclass(frozen=True)
class Probabilities:
    """The model's own probabilities, before any site calibration, and each MC-dropout pass's."""

    abnormal: float
    malignant: float
    abnormal_passes: tuple[float, ...] = field(default=(), repr=False)
    malignant_passes: tuple[float, ...] = field(default=(), repr=False)

    @property
    def if_a_lesion(self) -> "Probabilities":
        """What they become once somebody says that the place is a lesion."""
        pairs = (
            (self.abnormal, self.malignant),
            *zip(self.abnormal_passes, self.malignant_passes, strict=True),
        )
        malignant, *passes = (min(part / whole, 1) if whole else 0 for whole, part in pairs)
        return Probabilities(1, malignant, (1,) * len(passes), tuple(passes))


@dataclass(frozen=True)
class Mark:
    """A place in the upright original's pixels."""

    file: str
    x: int
    y: int
    box: tuple[int, int, int, int]
    score: float
    outline: tuple[Point, ...] = field(repr=False)  # empty for a spot where nothing was seen
    size_mm: tuple[float, float] | None = None  # the longest diameter, and the width across it
    redrawn: bool = False  # the outline is the reader's
    found_at: Corners = (0, 0, 0, 0)  # pointing here finds the model's region again
    prompted: bool = False  # what was judged is this outline, and not a region of the model's map
    # In a mammogram: how far behind the nipple and above it, as shares of the breast's depth
    from_nipple: Point | None = None
    # Its finding's number, in `Reading.marks`. That changes with the reader's work.
    finding: Annotated[int | None, Field(exclude=True)] = field(default=None, compare=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            "file": self.file,
            "x": self.x,
            "y": self.y,
            "box": list(self.box),
            "score": self.score,
            "size_mm": self.size_mm and list(self.size_mm),
            "outline": [list(point) for point in self.outline],
        }


@dataclass(frozen=True)
class Finding:
    """One lesion, or a candidate for one, with a mark on each image that shows it."""

    marks: tuple[Mark, ...]
    importance: float  # what decides whether the model marks it
    # None where no card has measured a finding's own probability
    probabilities: Annotated[Probabilities | None, _EITHER_NAME] = None
    terms: dict[str, str] = field(default_factory=dict)  # the model's
    pointed: bool = False  # the reader added it
    rejected: bool = False
    regrouped: bool = False  # the reader split or joined its marks
    joined: bool = False  # by the reader, with a finding of another reading
    reader_terms: dict[str, str] = field(default_factory=dict)  # an empty one strikes the model's
    confirmed: bool = False  # the reader says that it is a lesion, in words or by pointing
    measured: bool = False  # it lies between the sonographer's calipers
    # Marked on the low-energy images where nothing enhances. It has no part in the breast's score.
    non_enhancing: bool = False
    category: str | None = None  # the reader's
    number: int | None = None  # that of its lesion in a breast; else findings count from 1
    grew: bool = False  # by over 20% since its prior, which rules out category 3
    # It is `non_enhancing` only for want of a recombined image of any view that shows it.
    enhancement_not_assessed: bool = False

    @property
    def is_given(self) -> bool:
        """Whether a person has answered that it is a lesion, so that the model need not."""
        return self.confirmed or self.measured

    @property
    def counted_probabilities(self) -> Probabilities | None:
        return (
            self.probabilities.if_a_lesion
            if self.probabilities and self.is_given
            else self.probabilities
        )


@dataclass(frozen=True)
class ImageFacts:
    file: str
    kind: Kind
    view: View | None = None
    frame: int | None = None
    marks_of: str | None = None  # the aligned image whose marks are drawn on this one too
    restored: str | None = None  # as a Scan has it
    stretch: float = 1.0  # likewise
    worst_frame: tuple[int, float] | None = None  # of a clip's samples, with its P(malignant)
    lettering: Lettering | None = None
    side_is_lettered: bool = False  # nothing but the words in the picture gave its side
    oriented: bool = True  # it is known which half of a mammogram is the upper, or the outer


@dataclass(frozen=True)
class LowEnergyResult:
    """It stands beside the recombined images' score, which stays the breast's."""

    model: str
    probabilities: Annotated[Probabilities, _EITHER_NAME]
    flagged: bool  # at that model's balanced point

    @property
    def tumorous(self) -> float:
        return round(self.probabilities.abnormal, 4)

    @property
    def uncertainty(self) -> float:
        return round(statistics.pstdev(self.probabilities.abnormal_passes), 4)


@dataclass(frozen=True)
class Classification:
    """All that a paper's model says of a case."""

    probabilities: dict[str, float]  # by class
    passes: dict[str, tuple[float, ...]] = field(repr=False)  # of MC-dropout
    predicted: str
    birads: dict[str, float] = field(default_factory=dict)  # by category
    threshold: float | None = None  # it is tumorous from here up; with none, the likeliest class


@dataclass(frozen=True)
class Record:
    case: str
    modality: Modality | None
    status: str = READ
    message: str = ""
    side: Side | None = None
    model_name: str = ""
    model_version: str = ""
    images: tuple[ImageFacts, ...] = ()
    notes: tuple[Note, ...] = ()
    candidates: tuple[Finding, ...] = ()  # the model's, most important first; then the reader's
    breast: Probabilities | None = None  # where the case is scored whole, not finding by finding
    attention: tuple[tuple[float, ...], ...] = field(default=(), repr=False)
    low_energy: LowEnergyResult | None = None
    classification: Classification | None = None
    suggested_fields: dict[str, str] = field(default_factory=dict)  # such as the density
    rules: Rules | None = None  # None for a paper's model, and for one that only marks
    site: dict[str, Line] = field(default_factory=dict)  # for each probability that it calibrates
    chosen_point: str = BALANCED
    first_opinion: str | None = None
    final_opinion: str | None = None
    model_seen_first: bool | None = None  # before the first opinion; None where that is unknown
    reader_fields: dict[str, str] = field(default_factory=dict)  # about the case as a whole
    reader_scales: dict[str, float] = field(default_factory=dict)  # mm per pixel, by file
    examination: str = ""

    @property
    def model(self) -> str:
        return f"{self.model_name} {self.model_version}".strip()

    def marked_image(self, file: str) -> str:
        """The file whose marks are drawn on that one: its aligned twin, or else itself."""
        return next((i.marks_of for i in self.images if i.file == file and i.marks_of), file)

    def shows(self, mark: Mark, file: str) -> bool:
        """Whether the mark is drawn on that image."""
        return mark.file in (file, self.marked_image(file))

    @property
    def recombined(self) -> bool:
        """Whether it was scored from recombined images. Those that were read come first."""
        return bool(self.images) and self.images[0].kind is Kind.RECOMBINED

    @property
    def only_marks(self) -> bool:
        return self.rules is None and self.classification is None

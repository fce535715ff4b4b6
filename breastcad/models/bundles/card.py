"""What a bundle's card.json must hold, in any format that this release reads."""

from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator
from typing_extensions import TypedDict

from breastcad.models.encoders.specs import BackboneSpec


class Estimate(TypedDict):
    value: float
    low: float | None
    high: float | None
    n: int


Metrics = dict[str, dict[str, Estimate]]  # section, then measure


class Member(BaseModel):
    name: str
    repo: str
    revision: str
    size: int
    taps: list[int] = []
    pooled: bool = False
    tuned: bool = False

    @property
    def spec(self) -> BackboneSpec:
        """Raises unless this release can give it those very weights."""
        return BackboneSpec.from_dict(self.model_dump())


class LogisticFit(TypedDict):
    weights: dict[str, float]
    bias: float


class PaperMember(BaseModel):
    role: str  # the paper's network, for which this one may stand in
    network: str  # one of our checkpoints, or any timm model
    size: int
    tune: int  # how many of its last layers were trained; -1 for all
    frozen_sha256: str
    file: str | None = Field(None, pattern=r"^tuned-\d+\.safetensors$")  # holds those layers
    sha256: str | None = None


class ClassifierCard(BaseModel):
    """What builds a paper's model."""

    members: list[PaperMember] = Field(min_length=1)
    head: str
    width: int
    classes: list[str]
    passes: int  # of MC-dropout
    calibration: LogisticFit | None = None
    threshold: float | None = None
    birads: list[str] = []  # the classes of a second head


class DataSet(BaseModel):
    name: str
    credit: str
    images: dict[str, int]
    groups: int


class Example(BaseModel):
    """A case that was kept out of training."""

    title: str
    source: str
    images: list[str]
    truth: str = ""


class Figure(BaseModel):
    """Where a figure is among the metrics."""

    section: str
    measure: str


class Check(Figure):
    chance: float  # what guessing would score


class Card(BaseModel):
    format: Literal[1, 2, 3, 4]
    name: str
    version: str
    sha256: str | None = None  # of the weights file
    quick: bool
    intended_use: str
    known_failures: list[str]
    origin: str = ""  # the paper that it comes from, and what was kept and changed
    kind: Literal["ultrasound", "low-energy", "recombined"] | None = None  # else its name says
    preprocessing: str
    backbones: list[Member]
    close_up: Member | None = None
    cnn: Member | None = None  # reads a second close-up
    architecture: dict[str, Any] | None = None  # heads.Architecture; the guard has none
    decisions: dict[str, Any] | None = None  # a Decisions, or the guard's limits
    classifier: ClassifierCard | None = None  # in the place of those two, in a paper's model
    data: list[DataSet]
    examples: list[Example]
    warnings: list[Literal["false_alarms_unmeasured"]] = []  # that each of its results carries
    descriptors_shown: list[str] | None = None  # the terms that beat the commonest one
    # How it was trained
    recipe: str | None = None
    continued_from: str = ""
    folds: int = 0
    tested_folds: int = 0
    normal_share: float | None = None
    prevalence: dict[str, float] = {}
    # Its figures
    must_beat_chance: list[Check]
    headline: dict[str, Figure] = {}  # by the words for each
    figures: dict[str, Figure] = {}  # by a fixed key, for those that the About tab words
    metrics: Metrics

    def estimate(self, figure: Figure) -> Estimate | None:
        return self.metrics.get(figure.section, {}).get(figure.measure)

    @model_validator(mode="after")
    def _has_a_checksum(self) -> Self:
        if self.format > 1 and not self.sha256:
            raise ValueError("sha256 is required from format 2")
        return self

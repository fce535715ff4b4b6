"""What a bundle's card.json must hold, in any format that this release reads."""

from typing import Any, Literal, Self

from pydantic import BaseModel, model_validator
from typing_extensions import TypedDict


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
    tuned: bool = False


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


class Check(BaseModel):
    """A figure among the metrics, and what guessing would score on it."""

    section: str
    measure: str
    chance: float


class Card(BaseModel):
    format: Literal[1, 2, 3]
    name: str
    version: str
    sha256: str | None = None  # of the weights file
    quick: bool
    intended_use: str
    known_failures: list[str]
    preprocessing: str
    backbones: list[Member]
    close_up: Member | None = None
    architecture: dict[str, Any] | None = None  # heads.Architecture; the guard has none
    decisions: dict[str, Any] | None = None  # a Decisions, or the guard's limits
    data: list[DataSet]
    examples: list[Example]
    must_beat_chance: list[Check]
    metrics: Metrics

    @model_validator(mode="after")
    def _has_a_checksum(self) -> Self:
        if self.format > 1 and not self.sha256:
            raise ValueError("sha256 is required from format 2")
        return self

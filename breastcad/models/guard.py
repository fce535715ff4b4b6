"""Tell the three kinds of image apart, and notice pictures unlike all of them."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F

from breastcad.imaging.scan import Box, Kind, Modality, Pixels
from breastcad.preprocessing.prepare import prepare

KINDS = tuple(Kind)
NEIGHBOURS = 3


@dataclass(frozen=True)
class Verdict:
    kind: Kind
    confidence: float
    mlo: float  # the chance that a mammogram is an MLO view rather than a CC
    distance: float  # from the training images of that kind
    unusual: bool
    foreign: bool


@dataclass(frozen=True, eq=False)
class Guard:
    tensors: dict[str, torch.Tensor]
    unusual_from: float
    foreign_from: float

    def judge(self, embedding: torch.Tensor) -> Verdict:
        point = F.normalize(embedding.flatten().float(), dim=0)
        with_bias = torch.cat([point, torch.ones(1)])
        chances = (self.tensors["kind"] @ with_bias).softmax(0)
        kind = KINDS[int(chances.argmax())]
        mlo = float((self.tensors["view"] @ with_bias).sigmoid())
        far = float(distances(point[None], self.tensors[f"prototypes.{kind}"]))
        unusual, foreign = far > self.unusual_from, far > self.foreign_from
        return Verdict(kind, float(chances.max()), mlo, far, unusual, foreign)


def distances(points: torch.Tensor, prototypes: torch.Tensor) -> torch.Tensor:
    """Mean cosine distance to the nearest few prototypes."""
    return 1 - (points @ prototypes.T).topk(min(NEIGHBOURS, len(prototypes))).values.mean(1)


def guard_square(pixels: Pixels, region: Box | None = None) -> Pixels:
    """The kind is not known yet, so every image gets the crop that only drops margins and text."""
    return prepare(pixels, Modality.ULTRASOUND, region).square

"""Tell the three kinds of image apart, and notice pictures unlike all of them."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F

from breastcad.imaging.scan import Kind, Modality, Pixels, Verdict
from breastcad.preprocessing.prepare import prepare

KINDS = tuple(Kind)
NEIGHBOURS = 3


@dataclass(frozen=True, eq=False)
class Guard:
    tensors: dict[str, torch.Tensor]
    unusual_from: float
    foreign_from: float
    cesm_unusual_from: float
    shapeless_from: float  # CT and MR lie near CESM, so this nearer limit needs a breast's shape

    def judge(self, embedding: torch.Tensor, breast_shaped: Callable[[], bool]) -> Verdict:
        point = F.normalize(embedding.flatten().float(), dim=0)
        with_bias = torch.cat([point, torch.ones(1)])
        chances = (self.tensors["kind"] @ with_bias).softmax(0)
        kind = KINDS[int(chances.argmax())]
        mlo = float((self.tensors["view"] @ with_bias).sigmoid())
        far = float(distances(point[None], self.tensors[f"prototypes.{kind}"]))
        cesm = kind is not Kind.ULTRASOUND
        unusual = far > (self.cesm_unusual_from if cesm else self.unusual_from)
        shapeless = cesm and far > self.shapeless_from and not breast_shaped()
        foreign = shapeless or far > self.foreign_from
        return Verdict(kind, float(chances.max()), mlo, far, unusual, foreign)


def distances(points: torch.Tensor, prototypes: torch.Tensor) -> torch.Tensor:
    """Mean cosine distance to the nearest few prototypes."""
    return 1 - (points @ prototypes.T).topk(min(NEIGHBOURS, len(prototypes))).values.mean(1)


def guard_square(pixels: Pixels) -> Pixels:
    """The kind is not known yet, so every image gets the crop that only drops margins and text."""
    return prepare(pixels, Modality.ULTRASOUND).square

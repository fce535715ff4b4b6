"""Tell the three kinds of image apart, and notice other organs, defects and pictures unlike any."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F

from breastcad.imaging.kinds import MAMMOGRAMS, Kind
from breastcad.models import defects
from breastcad.models.verdict import GuardVerdict
from breastcad.notes import Why

KINDS = tuple(Kind)
NEIGHBOURS = 3
OTHER_ORGAN_HEAD, PHOTOGRAPHED_HEAD = "other organ", "photographed"


@dataclass(frozen=True, eq=False)
class Guard:
    tensors: dict[str, torch.Tensor]
    unusual_from: float
    foreign_from: float
    cesm_unusual_from: float
    shapeless_from: float  # CT and MR lie near CESM, so this nearer limit needs a breast's shape
    # Limits on the logits of three heads that older bundles lack.
    maybe_other_organ_from: float = math.inf
    other_organ_from: float = math.inf
    photographed_from: float = math.inf
    maybe_defect_from: float = math.inf
    defect_from: float = math.inf

    def judge(
        self, embedding: torch.Tensor, signs: torch.Tensor, breast_shaped: Callable[[], bool]
    ) -> GuardVerdict:
        """`signs` are the picture's `defects.plain_signs`."""
        point = F.normalize(embedding.flatten().float(), dim=0)
        with_bias = torch.cat([point, torch.ones(1)])
        probabilities = (self.tensors["kind"] @ with_bias).softmax(0)
        kind = KINDS[int(probabilities.argmax())]
        mlo = float((self.tensors["view"] @ with_bias).sigmoid())
        far = float(distances(point[None], self.tensors[f"prototypes.{kind}"]))
        cesm = kind.is_mammogram
        unusual = far > (self.cesm_unusual_from if cesm else self.unusual_from)
        shapeless = cesm and far > self.shapeless_from and not breast_shaped()
        foreign = shapeless or far > self.foreign_from
        ultrasound = float(probabilities[KINDS.index(Kind.ULTRASOUND)])
        organ = self._logit(OTHER_ORGAN_HEAD, with_bias)
        # Another vendor's CESM is new to that head, so a breast's outline spares it a refusal.
        other_organ = organ > self.other_organ_from and not (cesm and breast_shaped())
        defect, suspicion = self._defect(torch.cat([point, signs]))
        return GuardVerdict(
            kind,
            float(probabilities.max()),
            mlo,
            far,
            unusual,
            foreign,
            modality_confidence=1 - ultrasound if cesm else ultrasound,
            likelier_cesm=max(MAMMOGRAMS, key=lambda one: float(probabilities[KINDS.index(one)])),
            other_organ=other_organ,
            maybe_other_organ=organ > self.maybe_other_organ_from,
            photographed=self._logit(PHOTOGRAPHED_HEAD, with_bias) > self.photographed_from,
            defect=defect if suspicion > self.maybe_defect_from else None,
            sure_of_defect=suspicion > self.defect_from,
        )

    def _defect(self, features: torch.Tensor) -> tuple[Why | None, float]:
        """The likeliest, and the logit that there is any."""
        if math.isinf(self.maybe_defect_from):
            return None, -math.inf
        logits = defects.logits(self.tensors, features)
        return defects.DEFECTS[int(logits[1:].argmax())], float(defects.suspicion(logits))

    def _logit(self, head: str, with_bias: torch.Tensor) -> float:
        return float(self.tensors[head] @ with_bias) if head in self.tensors else -math.inf


def distances(points: torch.Tensor, prototypes: torch.Tensor) -> torch.Tensor:
    """Mean cosine distance to the nearest few prototypes."""
    return 1 - (points @ prototypes.T).topk(min(NEIGHBOURS, len(prototypes))).values.mean(1)

"""Tell the three kinds of image apart, and notice other organs, defects and pictures unlike any.

It embeds a 126 px thumbnail. Linear heads give the kind and the view, and recognise other organs
and photographed screens. The distance to prototypes of the training images says whether to warn or
refuse. CT and MR lie near CESM, so an untagged picture without a breast's outline is held to a
nearer limit. Everyday photographs, documents, noise, CT and MR only test the guard, and never train
it. `reading/sorting/kind.py` weighs its verdict against the user, the tags and the name.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F

from breastcad.imaging.kinds import MAMMOGRAMS, Kind
from breastcad.models import defects
from breastcad.models.encoders.specs import BackboneSpec
from breastcad.models.verdict import GuardVerdict
from breastcad.notes import Why

KINDS = tuple(Kind)
NEIGHBOURS = 3
OTHER_ORGAN_HEAD, PHOTOGRAPHED_HEAD = "other organ", "photographed"


@dataclass(frozen=True, eq=False)
class GuardFeatures:
    """What the guard sees of a picture; or of many, along a first axis."""

    point: torch.Tensor  # the embedding, as a unit vector
    tokens: torch.Tensor  # as (rows, columns, channels), with no channels if nothing is tapped
    signs: torch.Tensor  # `defects.plain_signs`

    @classmethod
    def of(cls, found: torch.Tensor, spec: BackboneSpec, signs: torch.Tensor) -> "GuardFeatures":
        """From what the guard's member gives for one picture."""
        width = found.shape[-1] // (1 + len(spec.taps))
        point = F.normalize(found[0, 0, -width:].float(), dim=0)
        return cls(point, found[..., :-width].clone(), signs)

    @property
    def features(self) -> torch.Tensor:
        return torch.cat([self.point, self.signs], -1)

    def __getitem__(self, rows: Any) -> "GuardFeatures":
        return GuardFeatures(self.point[rows], self.tokens[rows], self.signs[rows])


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

    def judge(self, picture: GuardFeatures, breast_shaped: Callable[[], bool]) -> GuardVerdict:
        point = picture.point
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
        defect, suspicion = self._defect(picture)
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

    def _defect(self, picture: GuardFeatures) -> tuple[Why | None, float]:
        """The likeliest, and the logit that there is any."""
        if math.isinf(self.maybe_defect_from):
            return None, -math.inf
        logits = defects.logits(self.tensors, picture.features, picture.tokens)
        return defects.DEFECTS[int(logits[1:].argmax())], float(defects.suspicion(logits))

    def _logit(self, head: str, with_bias: torch.Tensor) -> float:
        return float(self.tensors[head] @ with_bias) if head in self.tensors else -math.inf


def distances(points: torch.Tensor, prototypes: torch.Tensor) -> torch.Tensor:
    """Mean cosine distance to the nearest few prototypes."""
    return 1 - (points @ prototypes.T).topk(min(NEIGHBOURS, len(prototypes))).values.mean(1)

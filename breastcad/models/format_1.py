"""A bundle of format 1, made to answer as a later one does. Nothing else knows that format.

It holds a set of heads for each fold, whose answers are averaged. Its ultrasound judge never saw a
false mark, so it scores only the most conspicuous candidate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import nn

from breastcad.calibration.decisions import BALANCED, Decisions
from breastcad.explainability.regions import Region
from breastcad.models.heads import FINDINGS, VIEWS, Architecture, Heads

_STRONG = 0.8  # the score at which a further candidate is marked, with no probability


def heads_of(described: Architecture, folds: int, tensors: dict[str, torch.Tensor]) -> Heads:
    architecture = {
        "lesion": replace(described, judges=FINDINGS, scores=["linear_malignant"]),
        "breast": replace(described, judges=VIEWS),
    }.get(described.judges, described)
    heads = _Folds(architecture, [Heads(architecture) for _ in range(folds)])
    heads.folds.load_state_dict(tensors)
    return heads


def decisions_of(entry: dict[str, Any]) -> Decisions:
    """It has its rules beside its calibration, and marks from the balanced point."""
    rules = {"mark_from": entry.get("operating_points", {}).get(BALANCED)} | entry
    return _Decisions.from_dict(entry | {"rules": rules})


@dataclass(frozen=True)
class _Decisions(Decisions):
    abnormal_threshold: float | None = None  # it also marks from this probability of abnormal

    def importance(self, abnormal: float, malignant: float) -> float:
        if not self.abnormal_threshold:
            return super().importance(abnormal, malignant)
        return max(malignant, self.rules.mark_from * abnormal / self.abnormal_threshold)


class _Folds(Heads):
    """Its features are every fold's, side by side, and its passes every fold's in turn."""

    def __init__(self, architecture: Architecture, folds: list[Heads]) -> None:
        nn.Module.__init__(self)
        self.architecture, self.folds, self._each = architecture, nn.ModuleList(folds), folds

    def locate(
        self, grids: Sequence[torch.Tensor], picture: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        features, logits = zip(*(fold.locate(grids, picture) for fold in self._each), strict=True)
        return torch.cat(features, 1), _mean(logits)

    def to_judge(self, regions: list[Region]) -> tuple[list[Region], list[Region]]:
        return regions[:1], [region for region in regions[1:] if region.score >= _STRONG]

    def opinions(
        self, features: torch.Tensor, logits: torch.Tensor, weights: torch.Tensor
    ) -> torch.Tensor:
        return torch.cat(
            [fold.opinions(own, logits, weights) for fold, own in self._with(features)]
        )

    def lesion_logit(
        self, features: torch.Tensor, picture: torch.Tensor, weights: torch.Tensor
    ) -> torch.Tensor:
        return _mean(
            [fold.lesion_logit(own, picture, weights) for fold, own in self._with(features)]
        )

    def judge_lesion(self, vector: torch.Tensor) -> torch.Tensor:
        return torch.cat([fold.judge_lesion(vector) for fold in self._each])

    def judge_breast(self, pair: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Its fusion gives a score of its own, and not a correction."""
        scores, attention = zip(*(fold.judge_breast(pair) for fold in self._each), strict=True)
        linear, corrected = torch.cat(scores).chunk(2, 1)
        return torch.cat([linear, corrected - linear], 1), _mean(attention)

    def describe(self, name: str, vector: torch.Tensor) -> torch.Tensor:
        return _mean([fold.describe(name, vector) for fold in self._each])

    def line_at(self, vector: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        slopes, offsets = zip(*(fold.line_at(vector) for fold in self._each), strict=True)
        return _mean(slopes), _mean(offsets)

    def _with(self, features: torch.Tensor) -> list[tuple[Heads, torch.Tensor]]:
        return list(zip(self._each, features.chunk(len(self._each), 1), strict=True))


def _mean(tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    return torch.stack(list(tensors)).mean(0)

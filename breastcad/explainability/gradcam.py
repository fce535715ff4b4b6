"""Grad-CAM of the evidence for a lesion, at the localisers' last token-level layer."""

from collections.abc import Sequence

import torch
from pytorch_grad_cam import GradCAM
from torch import nn

from breastcad.imaging.scan import Floats
from breastcad.models.heads import Heads
from breastcad.models.localiser import lesion_weights
from breastcad.models.scoring import Located


class _Evidence(nn.Module):
    """The path from the target layer to the score: all that the gradient has to travel.

    Built afresh for each heatmap, so that Grad-CAM's hooks touch nothing that threads share.
    """

    def __init__(self, folds: Sequence[Heads], located: Located, area: Floats | None) -> None:
        super().__init__()
        self.target = nn.Identity()
        self.device_hint = nn.Parameter(torch.zeros(()))  # GradCAM asks a parameter for its device
        self.localisers = tuple(fold.localiser for fold in folds)
        self.picture = located.picture[None]
        self.weights = lesion_weights(located.focused(area))[None]

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        maps = self.target(features).chunk(len(self.localisers), 1)
        evidence = []
        for localiser, own in zip(self.localisers, maps, strict=True):
            logits = localiser.decode(own, self.picture)
            presence = localiser.opinion(own, logits, self.weights)[:, :1]
            evidence.append(presence + (logits * self.weights).sum() / self.weights.sum())
        return torch.stack(evidence).mean(0)


def grad_cam(folds: Sequence[Heads], located: Located, area: Floats | None = None) -> Floats:
    """A map over the model's square, from 0 to 1."""
    evidence = _Evidence(folds, located, area)
    features = torch.cat(located.features, 1).requires_grad_()
    with torch.enable_grad(), GradCAM(evidence, [evidence.target]) as explain:
        heat: Floats = explain(features, targets=[torch.sum])[0]
    return heat

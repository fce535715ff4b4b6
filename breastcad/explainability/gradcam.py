"""Grad-CAM of the evidence for a lesion, at the localisers' last token-level layer.

pytorch-grad-cam gives the same map, as a test checks, but takes seconds and 230 MB to import.
"""

from collections.abc import Sequence

import torch

from breastcad.imaging.scan import Floats
from breastcad.models.heads import Heads
from breastcad.models.localiser import lesion_weights
from breastcad.models.scoring import Located


def grad_cam(folds: Sequence[Heads], located: Located, area: Floats | None = None) -> Floats:
    """A map over the model's square, from 0 to 1."""
    features = torch.cat(located.features, 1).requires_grad_()
    with torch.enable_grad():
        (gradient,) = torch.autograd.grad(lesion_logit(folds, located, area, features), features)
    heat = (gradient.mean((2, 3), keepdim=True) * features.detach()).sum(1)[0].relu()
    heat -= heat.min()
    return (heat / (heat.max() + 1e-7)).numpy()


def lesion_logit(
    folds: Sequence[Heads], located: Located, area: Floats | None, features: torch.Tensor
) -> torch.Tensor:
    """The path from the features to the score: all that the gradient has to travel."""
    weights, evidence = lesion_weights(located.focused(area))[None], []
    for fold, own in zip(folds, features.chunk(len(folds), 1), strict=True):
        logits = fold.localiser.decode(own, located.picture[None])
        presence = fold.localiser.opinion(own, logits, weights)[:, :1]
        evidence.append(presence + (logits * weights).sum() / weights.sum())
    return torch.stack(evidence).mean(0)

"""Grad-CAM of the evidence for a lesion, at the localiser's last token-level layer.

pytorch-grad-cam gives the same map, as a test checks, but takes seconds and 230 MB to import.
"""

import torch

from breastcad.imaging.scan import Floats
from breastcad.models.heads import Heads
from breastcad.models.scoring import Located


def grad_cam(heads: Heads, located: Located, area: Floats | None = None) -> Floats:
    """A map over the model's square, from 0 to 1."""
    features = located.features.clone().requires_grad_()
    with torch.enable_grad():
        evidence = heads.lesion_logit(features, located.picture, located.weights(area))
        (gradient,) = torch.autograd.grad(evidence, features)
    heat = (gradient.mean((2, 3), keepdim=True) * features.detach()).sum(1)[0].relu()
    heat -= heat.min()
    return (heat / (heat.max() + 1e-7)).numpy()

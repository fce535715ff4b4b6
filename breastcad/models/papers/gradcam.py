"""Grad-CAM of one member of a paper's model, through pytorch-grad-cam."""

from typing import Any

import torch
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from torch import nn

from breastcad.imaging.scan import Floats
from breastcad.models.papers.heads import Network


class _OneMember(nn.Module):
    """Grad-CAM takes one tensor, and gives a map for each row: here, for each view of one case.

    The other members' embeddings are given, so that only this one runs again.
    """

    def __init__(
        self, network: Network, member: int, embeddings: torch.Tensor, present: torch.Tensor
    ) -> None:
        super().__init__()
        encoders: Any = network.encoders
        self.encoder, self.head = encoders.members[member], network.head
        self._member, self._present = member, present[None]
        self._embeddings = embeddings.split(encoders.widths, -1)

    def forward(self, views: torch.Tensor) -> torch.Tensor:
        parts = list(self._embeddings)
        parts[self._member] = self.encoder(views[:, 0])
        return self.head(torch.cat(parts, -1)[None], self._present).expand(len(views), -1)


def grad_cam(
    network: Network,
    member: int,
    views: torch.Tensor,
    embeddings: torch.Tensor,
    present: torch.Tensor,
    label: int,
) -> Floats | None:
    """A map for each view, from 0 to 1. None for a backbone with no grid of features to explain."""
    one = _OneMember(network, member, embeddings, present)
    backbone: Any = one.encoder.network
    fold = None
    if hasattr(backbone, "num_prefix_tokens"):
        layer = backbone.blocks[-1].norm1

        def fold(tokens: torch.Tensor) -> torch.Tensor:
            patches = tokens[:, backbone.num_prefix_tokens :]  # distilled DeiT has two
            return patches.mT.unflatten(2, (round(patches.shape[1] ** 0.5), -1))

    elif hasattr(backbone, "feature_info"):
        layer = one.encoder.last_map
    else:
        return None
    # The gradient starts at that layer, so the frozen ones before it cost nothing more.
    start = layer.register_forward_hook(lambda _, __, output: output.detach().requires_grad_())
    with start, torch.enable_grad(), GradCAM(one, [layer], fold) as explain:
        return explain(views[:, None], [ClassifierOutputTarget(label)] * len(views))

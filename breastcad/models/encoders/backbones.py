"""Pretrained networks in PyTorch, which turn a square picture into a grid of tokens."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import torch.nn.functional as F
from timm.models.vision_transformer import checkpoint_filter_fn
from torch import nn

from breastcad.imaging.scan import Pixels
from breastcad.models.encoders.adapters import merge
from breastcad.models.encoders.hub import Checkpoint
from breastcad.models.encoders.specs import CHECKPOINTS, BackboneSpec
from breastcad.preprocessing.framing import resize


class Backbone:
    """A member with weights of its own, into which its adapters are merged."""

    def __init__(
        self,
        spec: BackboneSpec,
        adapters: Mapping[str, torch.Tensor],
        folder: Path | None,
        device: torch.device,
    ) -> None:
        self.spec, self.device, self.tuned = spec, device, bool(adapters)
        self.network = truncated(spec, folder)
        merge(self.network, adapters)
        _fold_batch_norms(self.network)
        self.network.requires_grad_(False)
        self.network.to(self.device, memory_format=torch.channels_last)

    @torch.no_grad()
    def batch(self, squares: Sequence[Pixels]) -> torch.Tensor:
        images = torch.from_numpy(np.stack([resize(each, self.spec.size) for each in squares]))
        return tokens_of(self.network, self.spec, images.to(self.device)).cpu()


def truncated(spec: BackboneSpec, folder: Path | None) -> Any:
    """The pretrained network, up to its last tap."""
    network = pretrained(CHECKPOINTS[spec.name], spec.size, folder)
    if not spec.has_embedding:
        network.prune_intermediate_layers(list(spec.taps))
    return network.eval()


def tokens_of(network: Any, spec: BackboneSpec, images: torch.Tensor) -> torch.Tensor:
    """From 8-bit (images, rows, columns) to tokens, each tap normalised on its own."""
    checkpoint = CHECKPOINTS[spec.name]
    mean, std = torch.tensor([checkpoint.mean, checkpoint.std]).view(2, 3, 1, 1).to(images.device)
    batch = ((images[:, None] / 255 - mean) / std).to(next(network.parameters()).dtype)
    batch = batch.contiguous(memory_format=torch.channels_last)
    if not spec.taps:
        return network(batch)[:, None, None].float()
    found = network.forward_intermediates(
        batch, indices=list(spec.taps), intermediates_only=not spec.pooled
    )
    last, maps = found if spec.pooled else (None, found)
    grids = [grid.permute(0, 2, 3, 1).float() for grid in maps]
    grids = [F.layer_norm(grid, grid.shape[-1:]) for grid in grids]
    if spec.pooled:
        grids.append(network.forward_head(last)[:, None, None].expand(*grids[0].shape[:3], -1))
    return torch.cat(grids, -1)


def _fold_batch_norms(network: nn.Module) -> None:
    """A frozen batch norm is a fixed scale and shift, which the convolution before it can do."""
    for parent in list(network.modules()):
        for (name, conv), (following, norm) in itertools.pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and type(norm) is nn.BatchNorm2d:
                setattr(parent, name, nn.utils.fuse_conv_bn_eval(conv, norm))
                setattr(parent, following, nn.Identity())


def pretrained(checkpoint: Checkpoint, size: int, folder: Path | None) -> Any:
    """The checkpoint's network without its classifier."""
    state = checkpoint.state_dict(folder)
    transformer = checkpoint.architecture.startswith("vit")
    options: dict[str, Any] = {"img_size": size, "weight_init": "skip"} if transformer else {}
    network = timm.create_model(checkpoint.architecture, num_classes=0, **options)
    if transformer:
        state = checkpoint_filter_fn(state, network)  # type: ignore[arg-type]
    network.load_state_dict({name: state[name] for name in network.state_dict()})
    return network

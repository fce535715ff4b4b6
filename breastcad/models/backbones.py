"""Pretrained networks that turn a square picture into a grid of tokens."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import timm
import torch
import torch.nn.functional as F
from timm.models.vision_transformer import checkpoint_filter_fn
from torch import nn

from breastcad.errors import ModelError
from breastcad.imaging.scan import Pixels
from breastcad.models.adapters import merge
from breastcad.models.hub import Checkpoint
from breastcad.preprocessing.framing import resize

HALF = (0.5, 0.5, 0.5)
CHECKPOINTS = {
    "vit-b": Checkpoint(
        "google/vit-base-patch16-224-in21k",
        "vit_base_patch16_224",
        "b4569560a39a0f1af58e3ddaf17facf20ab919b0",
        HALF,
        HALF,
        sha256="fd4e1169c7aa6c2dbfa8a6448be13b35abc0ee256190857c90009d12c094619b",
    ),
    "dinov2-s": Checkpoint(
        "facebook/dinov2-small",
        "vit_small_patch14_dinov2",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
    "dinov2-b": Checkpoint(
        "facebook/dinov2-base",
        "vit_base_patch14_dinov2",
        "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
        sha256="d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
    ),
    "resnet50": Checkpoint(
        "timm/resnet50.a1_in1k",
        "resnet50",
        "767268603ca0cb0bfe326fa87277f19c419566ef",
        sha256="773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    ),
    "resnet18": Checkpoint(
        "timm/resnet18.a1_in1k",
        "resnet18",
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        sha256="80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    ),
}


@dataclass(frozen=True)
class BackboneSpec:
    """A checkpoint, its input size, and the blocks (or stages) whose tokens are read.

    Taps count from 0 and the network stops at the last. With none, it gives its own pooled
    embedding, as a 1 × 1 grid.
    """

    name: str
    size: int
    taps: tuple[int, ...] = ()

    @classmethod
    def from_dict(cls, entry: dict[str, Any]) -> "BackboneSpec":
        if entry["name"] not in CHECKPOINTS:
            known = ", ".join(CHECKPOINTS)
            raise ModelError(f"Unknown backbone '{entry['name']}'; this release has {known}.")
        spec = cls(entry["name"], entry["size"], tuple(entry.get("taps", ())))
        # Heads fitted to one set of weights give confident nonsense on another.
        for key, ours in spec.to_dict().items():
            if key in ("repo", "revision") and entry.get(key, ours) != ours:
                raise ModelError(
                    f"The backbone '{spec.name}' is asked for with the {key} {entry[key]}, and "
                    f"this release has {ours}."
                )
        return spec

    def to_dict(self) -> dict[str, Any]:
        checkpoint = CHECKPOINTS[self.name]
        source = {"repo": checkpoint.repo, "revision": checkpoint.revision}
        return {"name": self.name, **source, "size": self.size, "taps": list(self.taps)}


class Backbone:
    def __init__(
        self, spec: BackboneSpec, adapters: Mapping[str, torch.Tensor] | None = None
    ) -> None:
        self.spec, self.device, self.tuned = spec, best_device(), bool(adapters)
        self.network = truncated(spec)
        merge(self.network, adapters or {})
        _fold_batch_norms(self.network)
        self.network.requires_grad_(False)
        self.network.to(self.device, memory_format=torch.channels_last)

    def __call__(self, square: Pixels) -> torch.Tensor:
        """Tokens as (rows, columns, channels), on the CPU."""
        return self.batch([square])[0]

    @torch.no_grad()
    def batch(self, squares: Sequence[Pixels]) -> torch.Tensor:
        images = torch.from_numpy(np.stack([resize(each, self.spec.size) for each in squares]))
        return tokens_of(self.network, self.spec, images.to(self.device)).cpu()


def truncated(spec: BackboneSpec) -> Any:
    """The pretrained network, up to its last tap."""
    network = pretrained(CHECKPOINTS[spec.name], spec.size)
    if spec.taps:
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
    maps = network.forward_intermediates(batch, indices=list(spec.taps), intermediates_only=True)
    grids = [grid.permute(0, 2, 3, 1).float() for grid in maps]
    return torch.cat([F.layer_norm(grid, grid.shape[-1:]) for grid in grids], -1)


def _fold_batch_norms(network: nn.Module) -> None:
    """A frozen batch norm is a fixed scale and shift, which the convolution before it can do."""
    for parent in list(network.modules()):
        for (name, conv), (following, norm) in itertools.pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and type(norm) is nn.BatchNorm2d:
                setattr(parent, name, nn.utils.fuse_conv_bn_eval(conv, norm))
                setattr(parent, following, nn.Identity())


def pretrained(checkpoint: Checkpoint, size: int) -> Any:
    """The checkpoint's network without its classifier."""
    state = checkpoint.state_dict()
    transformer = checkpoint.architecture.startswith("vit")
    options: dict[str, Any] = {"img_size": size, "weight_init": "skip"} if transformer else {}
    network = timm.create_model(checkpoint.architecture, num_classes=0, **options)
    if transformer:
        state = checkpoint_filter_fn(state, network)  # type: ignore[arg-type]
    network.load_state_dict({name: state[name] for name in network.state_dict()})
    return network


@functools.cache
def load_backbone(spec: BackboneSpec) -> Backbone:
    """A frozen backbone, which every bundle that names it shares."""
    return Backbone(spec)


def load_member(spec: BackboneSpec, adapters: Mapping[str, torch.Tensor]) -> Backbone:
    return Backbone(spec, adapters) if adapters else load_backbone(spec)


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")

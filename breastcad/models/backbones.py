"""Frozen pretrained networks that turn a square picture into a grid of tokens."""

import functools
import itertools
from dataclasses import dataclass
from typing import Any

import timm
import torch
import torch.nn.functional as F
from timm.models.vision_transformer import checkpoint_filter_fn
from torch import nn

from breastcad.errors import ModelError
from breastcad.imaging.scan import Pixels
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
    ),
    "dinov2-s": Checkpoint(
        "facebook/dinov2-small",
        "vit_small_patch14_dinov2",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    ),
    "dinov2-b": Checkpoint(
        "facebook/dinov2-base",
        "vit_base_patch14_dinov2",
        "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    ),
    "resnet50": Checkpoint(
        "timm/resnet50.a1_in1k", "resnet50", "767268603ca0cb0bfe326fa87277f19c419566ef"
    ),
    "resnet18": Checkpoint(
        "timm/resnet18.a1_in1k", "resnet18", "491b427b45c94c7fb0e78b5474cc919aff584bbf"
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
        return cls(entry["name"], entry["size"], tuple(entry.get("taps", ())))

    def to_dict(self) -> dict[str, Any]:
        checkpoint = CHECKPOINTS[self.name]
        source = {"repo": checkpoint.repo, "revision": checkpoint.revision}
        return {"name": self.name, **source, "size": self.size, "taps": list(self.taps)}


class Backbone:
    def __init__(self, spec: BackboneSpec) -> None:
        checkpoint = CHECKPOINTS[spec.name]
        self.spec, self.device = spec, best_device()
        self.network: Any = pretrained(checkpoint, spec.size)
        if spec.taps:
            self.network.prune_intermediate_layers(list(spec.taps))
        _fold_batch_norms(self.network.eval())
        self.network.requires_grad_(False).to(self.device)
        self.network.to(memory_format=torch.channels_last)
        self._mean = torch.tensor(checkpoint.mean).view(1, 3, 1, 1)
        self._std = torch.tensor(checkpoint.std).view(1, 3, 1, 1)

    @torch.no_grad()
    def __call__(self, square: Pixels) -> torch.Tensor:
        """Tokens as (rows, columns, channels) on the CPU, each tap normalised on its own."""
        image = torch.from_numpy(resize(square, self.spec.size)).float() / 255
        batch = ((image - self._mean) / self._std).to(self.device)
        batch = batch.contiguous(memory_format=torch.channels_last)
        if not self.spec.taps:
            return self.network(batch).view(1, 1, -1).cpu()
        maps = self.network.forward_intermediates(
            batch, indices=list(self.spec.taps), intermediates_only=True
        )
        grids = [grid[0].permute(1, 2, 0) for grid in maps]
        return torch.cat([F.layer_norm(grid, grid.shape[-1:]) for grid in grids], -1).cpu()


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
    return Backbone(spec)


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")

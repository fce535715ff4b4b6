"""Low-rank adapters: a tuned encoder stored as small corrections to a pretrained one."""

from collections.abc import Mapping

import torch
from torch import nn

# In a bundle, one of these comes before a layer's name, and ".down" or ".up" after it.
WHOLE_IMAGE, CLOSE_UP = "whole_image_adapters.", "adapters."
LAYERS = ("attn.qkv", "attn.proj", "mlp.fc1", "mlp.fc2")  # of a block, that can have one


def among(tensors: Mapping[str, torch.Tensor], member: str) -> dict[str, torch.Tensor]:
    """One member's adapters among a bundle's tensors, without their prefix."""
    return {k.removeprefix(member): v for k, v in tensors.items() if k.startswith(member)}


@torch.no_grad()
def merge(network: nn.Module, adapters: Mapping[str, torch.Tensor]) -> None:
    """Add each adapter into its layer's weight."""
    for layer in {name.rpartition(".")[0] for name in adapters}:
        correction = adapters[f"{layer}.up"] @ adapters[f"{layer}.down"]
        network.get_parameter(f"{layer}.weight").add_(correction)

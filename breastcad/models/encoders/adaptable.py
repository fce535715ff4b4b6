"""A vision transformer whose size and adapters are arguments, so that all members can share it."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import nn

from breastcad.models.encoders import adapters
from breastcad.models.encoders.backbones import pretrained
from breastcad.models.encoders.graphs import traced
from breastcad.models.encoders.hub import Checkpoint


class Adaptable(nn.Module):
    """timm's network, with its blocks spelt out so that each linear layer takes its adapter."""

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, checkpoint: Checkpoint, size: int, folder: Path | None) -> None:
        """`size` is the one that it was pretrained at."""
        super().__init__()
        self.network = pretrained(checkpoint, size, folder)
        self.register_buffer("mean", torch.tensor(checkpoint.mean).view(3, 1, 1))
        self.register_buffer("std", torch.tensor(checkpoint.std).view(3, 1, 1))
        self.eval().requires_grad_(False)

    def forward(
        self,
        images: torch.Tensor,
        resampling: torch.Tensor,
        lengths: torch.Tensor,
        factors: Sequence[torch.Tensor],
    ) -> list[torch.Tensor]:
        """Every block's tokens, and last the images' embeddings.

        `resampling` turns a row of the pretrained positions into one of the images' length.
        `lengths` has a row for each block: how many tokens it is given, and how many its adapters
        are. ONNX Runtime runs a whole graph whatever is asked of it, so a block whose output is not
        wanted is given one token, and so are adapters that add nothing.
        `factors` are each adapter's two matrices, block by block, in the order of LAYERS.
        """
        network, remaining = self.network, iter(factors)
        patches = network.patch_embed.proj((images[:, None] / 255 - self.mean) / self.std)
        positions = network.pos_embed[0, 1:].T.unflatten(1, network.patch_embed.grid_size)
        patches = (patches + resampling @ positions @ resampling.T).flatten(2).transpose(1, 2)
        first = (network.cls_token + network.pos_embed[:, :1]).expand(patches.shape[0], -1, -1)
        tokens, outputs = torch.cat([first, patches], 1), []
        for number, block in enumerate(network.blocks):
            tokens = tokens[:, : lengths[number, 0]]
            adapted = partial(_adapted, factors=remaining, length=lengths[number, 1])
            projected = adapted(block.attn.qkv, block.norm1(tokens))
            query, key, value = projected.split(network.embed_dim, 2)
            attended = _Attention.apply(query, key, value, block.attn.num_heads)
            tokens = tokens + block.ls1(adapted(block.attn.proj, attended))
            hidden = F.gelu(adapted(block.mlp.fc1, block.norm2(tokens)))
            tokens = tokens + block.ls2(adapted(block.mlp.fc2, hidden))
            outputs.append(tokens)
        return [*outputs, network.norm(tokens[:, 0])]

    def to_onnx(self) -> bytes:
        """With its inputs and outputs in the order of `forward`'s."""
        embed = self.network.patch_embed
        images = torch.zeros(1, *(4 * side for side in embed.patch_size), dtype=torch.uint8)
        layers = [b.get_submodule(name) for b in self.network.blocks for name in adapters.LAYERS]
        shapes = [s for x in layers for s in ((x.in_features, 2), (2, x.out_features))]
        axes = {"images": {0: "images", 1: "size", 2: "size"}, "resampling": {0: "grid"}}
        axes["lengths"] = {0: "blocks"}
        axes |= {f"factor {n}": {1 - n % 2: f"rank {n // 2}"} for n in range(len(shapes))}
        resampling = torch.zeros(4, embed.grid_size[0])
        factors = [torch.zeros(s) for s in shapes]
        example = (images, resampling, torch.full((len(self.network.blocks), 2), 17), factors)
        return traced(self, example, input_names=list(axes), dynamic_axes=axes)


class _Attention(torch.autograd.Function):
    """Exported as ONNX Runtime's own operator, which saves 10% to 20% of the time at 336 px."""

    @staticmethod
    def forward(
        _context: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, heads: int
    ) -> torch.Tensor:
        query, key, value = (
            each.unflatten(2, (heads, -1)).transpose(1, 2) for each in (query, key, value)
        )
        return F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)

    @staticmethod
    def symbolic(graph: Any, query: Any, key: Any, value: Any, heads: int) -> Any:
        node = graph.op("com.microsoft::MultiHeadAttention", query, key, value, num_heads_i=heads)
        return node.setType(query.type())


def _adapted(
    layer: nn.Linear, values: torch.Tensor, factors: Iterator[torch.Tensor], length: torch.Tensor
) -> torch.Tensor:
    added = values[:, :length] @ next(factors) @ next(factors) + layer.bias
    return values @ layer.weight.T + added

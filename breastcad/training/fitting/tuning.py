"""What tuning either member shares: an encoder with adapters, and pictures that are redrawn."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from timm.layers import DropPath
from torch import nn

from breastcad.models.encoders import adapters
from breastcad.models.encoders.backbones import tokens_of, truncated
from breastcad.models.encoders.specs import BackboneSpec
from breastcad.models.pooling import POOLS, pool_tokens
from breastcad.training import burn_in
from breastcad.training.fitting.steps import precision
from breastcad.training.recipe import Run
from breastcad.training.schema import ModelRecipe, Tuning

Row = tuple[np.ndarray, ...]


class _Adapted(nn.Module):
    """A frozen linear layer and its correction, which starts at nothing."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen, reach = frozen, frozen.in_features**-0.5
        self.down = nn.Parameter(torch.empty(rank, frozen.in_features).uniform_(-reach, reach))
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        if values.is_cuda:  # more arithmetic, but fewer passes over the activations
            weight = (self.frozen.weight + self.up @ self.down).to(values.dtype)
            return F.linear(values, weight, self.frozen.bias)
        down, up = self.down.to(values.dtype), self.up.to(values.dtype)
        return self.frozen(values) + F.linear(F.linear(values, down), up)


class TunedEncoder(nn.Module):
    """A transformer whose last blocks have adapters, and a linear head to tune them through.

    The head reads the pools that the judge will read, and is thrown away.
    """

    def __init__(
        self,
        run: Run[ModelRecipe],
        settings: Tuning,
        spec: BackboneSpec,
        start: Mapping[str, torch.Tensor],
    ) -> None:
        super().__init__()
        self.spec = spec
        self.network = truncated(spec, run.environment.backbones).requires_grad_(False)
        depth = len(self.network.blocks)
        tuned = range(max(depth - settings.blocks, 0), depth)
        self.settled = {k: v for k, v in start.items() if int(k.split(".")[1]) not in tuned}
        adapters.merge(self.network, self.settled)
        self.network.to(precision(run))
        for number in tuned:
            block = self.network.blocks[number]
            block.attn.fused_attn = torch.cuda.is_available()  # its backward is slow on a CPU
            block.drop_path1 = block.drop_path2 = DropPath(settings.drop_path * number / depth)
            for layer in adapters.LAYERS:
                block.set_submodule(layer, _Adapted(block.get_submodule(layer), settings.rank))
        self.network.load_state_dict(start, strict=False)
        self.head = nn.Linear(POOLS * len(spec.taps) * self.network.embed_dim, 2)
        nn.init.zeros_(self.head.weight)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return tokens_of(self.network, self.spec, pictures)

    def judge(self, tokens: torch.Tensor, weights: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """The logits of 'a lesion' and 'malignant', and the pools that they come from."""
        pooled = pool_tokens(tokens, weights)
        return self.head(F.dropout(pooled, 0.2) / 3), pooled

    def adapters(self) -> dict[str, torch.Tensor]:
        learnt = self.network.named_parameters()
        return self.settled | {k: v.detach() for k, v in learnt if v.requires_grad}


class Redrawn(torch.utils.data.Dataset):
    """Rows that are drawn afresh each time.

    A batch ends with `caliper_pairs` more rows: its first ones again, with calipers if they had
    none and without if they had. `inconsistency` measures how much that changed.
    """

    def __init__(self, caliper_pairs: int = 0, augmentation_strength: float = 1.0) -> None:
        self.caliper_pairs, self.augmentation_strength = caliper_pairs, augmentation_strength

    def draw(self, index: int, rng: np.random.Generator, twin: bool) -> Row:
        raise NotImplementedError

    def __getitems__(self, indices: Sequence[int]) -> list[Row]:
        seeds = torch.randint(2**31, (len(indices),)).tolist()  # which the loop seeds
        rows = [(index, seed, False) for index, seed in zip(indices, seeds, strict=True)]
        rows += [(index, seed, True) for index, seed, _ in rows[: self.caliper_pairs]]
        return [self.draw(index, np.random.default_rng(seed), twin) for index, seed, twin in rows]


def draw_burn_in(rng: np.random.Generator, lesion: bool, twin: bool) -> burn_in.BurnIn:
    what, other = burn_in.draw_burn_in(rng, lesion), burn_in.draw_calipers(rng)
    calipers = what.calipers
    if twin:  # which has calipers only if the picture itself has none
        calipers = None if calipers else other
    return burn_in.BurnIn(calipers, what.body_marker, what.label, what.box)


def inconsistency(values: torch.Tensor, caliper_pairs: int) -> torch.Tensor:
    """The mean square of what differs between a batch's first rows and their pairs."""
    return (
        F.mse_loss(values[:caliper_pairs], values[-caliper_pairs:])
        if caliper_pairs
        else values.new_zeros(())
    )

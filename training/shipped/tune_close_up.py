"""Tune the close-up's encoder with low-rank adapters, on freshly altered windows at every step."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from breastcad.imaging.scan import Kind
from breastcad.models.backbones import BackboneSpec, tokens_of, truncated
from breastcad.models.close_up import Window
from breastcad.models.pooling import pool_tokens
from breastcad.preprocessing.framing import resize
from training import augment, burn_in
from training.features import PLAIN
from training.shipped.lessons import Lesson, fair_shares
from training.shipped.steps import Training, precision, smoothed_loss

_LAYERS = ("attn.qkv", "attn.proj", "mlp.fc1", "mlp.fc2")
_FALSE_SHARE = 0.3  # of the draws
_MASK_SIDE = 36


def tune_close_up(
    training: Training,
    spec: BackboneSpec,
    lessons: Sequence[Lesson],
    start: Mapping[str, torch.Tensor],
) -> dict[str, torch.Tensor]:
    """The adapters. The head that they are tuned through is thrown away."""
    settings = training.run["tuning"]
    torch.manual_seed(training.run["seed"])
    network = _Network(spec, settings["blocks"], settings["rank"], precision(training.run))
    network.encoder.load_state_dict(start, strict=False)
    shares = np.zeros(len(lessons))
    for real, share in ((True, 1 - _FALSE_SHARE), (False, _FALSE_SHARE)):
        if rows := [row for row, lesson in enumerate(lessons) if lesson.real == real]:
            # A false mark is drawn as often as it is convincing.
            strength = [1 if real else lessons[row].region.score + 0.1 for row in rows]
            drawn = fair_shares([lessons[row] for row in rows]) ** (1 if real else 0.5) * strength
            shares[rows] = share * drawn / drawn.sum()
    training.fit("tuning", network, _Windows(lessons, spec.size), shares.tolist(), _loss)
    return {
        name: value.detach()
        for name, value in network.encoder.named_parameters()
        if value.requires_grad
    }


class _Adapted(nn.Module):
    """A frozen linear layer and its correction, which starts at nothing."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen, reach = frozen, frozen.in_features**-0.5
        self.down = nn.Parameter(torch.empty(rank, frozen.in_features).uniform_(-reach, reach))
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        down, up = self.down.to(values.dtype), self.up.to(values.dtype)
        return self.frozen(values) + F.linear(F.linear(values, down), up)


class _Network(nn.Module):
    def __init__(self, spec: BackboneSpec, blocks: int, rank: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.spec, self.encoder = spec, truncated(spec).requires_grad_(False).to(dtype)
        for block in self.encoder.blocks[-blocks:]:
            block.attn.fused_attn = torch.cuda.is_available()  # its backward is slow on a CPU
            for layer in _LAYERS:
                block.set_submodule(layer, _Adapted(block.get_submodule(layer), rank))
        self.head = nn.Linear(3 * len(spec.taps) * self.encoder.embed_dim, 2)
        nn.init.zeros_(self.head.weight)

    def forward(self, windows: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        pooled = pool_tokens(tokens_of(self.encoder, self.spec, windows), weights)
        return self.head(F.dropout(pooled, 0.2) / 3)


class _Windows(torch.utils.data.Dataset):
    def __init__(self, lessons: Sequence[Lesson], size: int) -> None:
        self.lessons, self.size = lessons, size

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray, torch.Tensor]:
        lesson = self.lessons[index]
        item, ultrasound = lesson.item, lesson.item.sample.kind is Kind.ULTRASOUND
        rng = np.random.default_rng(int(torch.randint(2**31, ())))  # which the loop seeds
        how = augment.draw_alteration(rng, ultrasound)
        square = augment.retone(item.square, how)
        if ultrasound and item.version == PLAIN:
            # False marks are measured too, so that calipers never prove a lesion.
            outline = item.mask if lesson.real and item.mask is not None else None
            found = (lesson.region.relief > 0) * np.uint8(255) if outline is None else outline
            measured = resize(found, len(square)) // 128
            square = burn_in.burn(square, measured, burn_in.draw_burn_in(rng, lesson.real))
        window = _jittered(Window.around(lesson.weights), rng)
        picture, weights = window.cut(square, self.size), window.cut(lesson.weights, _MASK_SIDE)
        if rng.random() < 0.5:
            picture, weights = (augment.mirrored(each, ultrasound) for each in (picture, weights))
        return picture, weights, torch.tensor([float(lesson.real), item.suspicion])


def _jittered(window: Window, rng: np.random.Generator) -> Window:
    zoom, stretch = np.exp(rng.uniform(-1, 1, 2) * (0.2, 0.08))
    across, down = rng.normal(0, 0.05, 2)
    moved = replace(window, x=window.x + across * window.width, y=window.y + down * window.height)
    return replace(moved, width=window.width * zoom * stretch, height=window.height * zoom)


def _loss(network: nn.Module, batch: Sequence[torch.Tensor]) -> torch.Tensor:
    windows, weights, truth = batch
    lesion, malignant = smoothed_loss(network(windows, weights), truth).T
    return (0.6 * lesion + malignant * truth[:, 0]).mean()

"""Train a localiser: on a settled encoder's tokens, or together with the encoder's adapters.

The schedule is fixed, with no early stopping, so that it needs no validation data.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from breastcad.imaging.kinds import Kind
from breastcad.models.encoders.specs import BackboneSpec
from breastcad.models.localiser import UPSCALE, Localiser, lesion_weights
from breastcad.models.scoring import map_picture
from breastcad.preprocessing.framing import resize
from breastcad.training import burn_in, redraw
from breastcad.training.features import HALVED, LESION_FREE, PLAIN, Item
from breastcad.training.fitting import tuning
from breastcad.training.fitting.balance import balanced_shares
from breastcad.training.fitting.steps import Training, precision, smoothed_loss
from breastcad.training.recipe import Run
from breastcad.training.schema import ModelRecipe, Tuning


def fit_on_tokens(
    training: Training[ModelRecipe], localiser: Localiser, items: Sequence[Item]
) -> None:
    network = _OnTokens(localiser, training.run)
    shares = _shares(items, training.run)
    settings = training.run.recipe.localiser
    training.fit("localiser", settings, network, _Tokens(items), shares, _loss_on_tokens)
    localiser.requires_grad_(False)


def fit_with_encoder(
    training: Training[ModelRecipe],
    localiser: Localiser,
    spec: BackboneSpec,
    start: Mapping[str, torch.Tensor],
) -> dict[str, torch.Tensor]:
    """The adapters of the whole image's encoder."""
    settings = training.run.recipe.localiser
    encoder = tuning.TunedEncoder(training.run, settings, spec, start)
    network = _WithEncoder(encoder, _OnTokens(localiser, training.run))
    items = [item for item in training.items if item.version in (PLAIN, LESION_FREE, HALVED)]
    map_side = UPSCALE * encoder.network.patch_embed.grid_size[0]
    pictures = _Pictures(items, spec.size, map_side, settings)
    shares = _shares(items, training.run)
    training.fit(
        "localiser", settings, network, pictures, shares, partial(_loss_with_encoder, settings)
    )
    localiser.requires_grad_(False)
    return encoder.adapters()


def restyled(tokens: torch.Tensor, share: float) -> torch.Tensor:
    """A batch in which that share of the images have the mean token of the image before them.

    The mean token tells the scanner, so after this the scanner tells nothing of the label.
    """
    if not share:
        return tokens
    means = tokens.mean((1, 2), keepdim=True)
    chosen = torch.rand_like(means[..., :1]) < share
    return tokens + chosen * (means.roll(1, 0) - means)


def _shares(items: Sequence[Item], run: Run[ModelRecipe]) -> list[float]:
    settings = run.recipe.localiser
    if settings.lesion_share is False:
        return [1] * len(items)
    labels = np.array([item.label for item in items])
    emphasis = np.where(labels == "malignant", settings.cancer_emphasis, 1)
    samples = [item.sample for item in items]
    return list(balanced_shares(samples, labels != "normal", settings.lesion_share, emphasis))


def _facts(item: Item) -> np.ndarray:
    """Whether it has an outline; its presence and malignancy; and whether each of those counts."""
    lesion, sample = item.label != "normal", item.sample
    counts = (
        sample.teaches_label or item.version in (LESION_FREE, HALVED),
        sample.teaches_label and sample.classed and lesion,
    )
    return np.array([item.mask is not None, lesion, item.suspicion, *counts], np.float32)


class _Tokens(torch.utils.data.Dataset):
    def __init__(self, items: Sequence[Item]) -> None:
        blank = np.zeros_like(items[0].square)
        self.rows = [
            (
                map_picture(item.square, item.tokens),
                map_picture(blank if item.mask is None else item.mask, item.tokens),
                _facts(item),
                *item.tokens,
            )
            for item in items
        ]

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        return self.rows[index]


class _Pictures(tuning.Redrawn):
    def __init__(self, items: Sequence[Item], size: int, map_side: int, settings: Tuning) -> None:
        super().__init__(settings.caliper_pairs, settings.augmentation_strength)
        self.items, self.size, self.map_side = items, size, map_side

    def draw(self, index: int, rng: np.random.Generator, twin: bool) -> tuning.Row:
        item = self.items[index]
        square, ultrasound = item.square, item.sample.kind is Kind.ULTRASOUND
        mask = np.zeros_like(square) if item.mask is None else item.mask
        if ultrasound and item.version == PLAIN:
            what = tuning.draw_burn_in(rng, item.label != "normal", twin)
            square = burn_in.burn(square, resize(mask, len(square)) // 128, what)
        shot = redraw.draw_whole_shot(rng, item.mask, ultrasound, self.augmentation_strength)
        look = redraw.draw_look(rng, ultrasound, self.augmentation_strength)
        picture = look.apply(shot.take(square, self.size))
        return picture, shot.take(mask, self.map_side), _facts(item)


class _OnTokens(nn.Module):
    def __init__(self, localiser: Localiser, run: Run[ModelRecipe]) -> None:
        super().__init__()
        self.localiser = localiser.requires_grad_()
        self.dtype = precision(run)
        self.restyled_share = run.recipe.localiser.restyled_share
        if not torch.cuda.is_available():
            self.to(memory_format=torch.channels_last)

    def forward(self, pictures: torch.Tensor, *tokens: torch.Tensor) -> tuple[torch.Tensor, ...]:
        grids = []
        for grid in (each.to(self.dtype) for each in tokens):
            kept = F.dropout(torch.ones_like(grid[:, :1, :1]), 0.25)  # whole channels are dropped
            grids.append(kept * restyled(grid, self.restyled_share))
        with torch.autocast(pictures.device.type, self.dtype, self.dtype is not torch.float32):
            features = self.localiser.encode(grids)
            logits = self.localiser.decode(features, pictures).float()
        weights = lesion_weights(logits.detach())
        return logits, self.localiser.opinion(features.float(), logits, weights), weights


class _WithEncoder(nn.Module):
    def __init__(self, encoder: tuning.TunedEncoder, localiser: _OnTokens) -> None:
        super().__init__()
        self.encoder, self.localiser = encoder, localiser

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, ...]:
        tokens = self.encoder(pictures)
        small = F.adaptive_avg_pool2d(pictures / 255, UPSCALE * tokens.shape[1])
        logits, opinion, weights = self.localiser(small, tokens)
        return logits, opinion, *self.encoder.judge(tokens, weights)


def _loss_on_tokens(network: nn.Module, batch: Sequence[torch.Tensor]) -> torch.Tensor:
    pictures, masks, facts, *tokens = batch
    logits, opinion, _ = network(pictures, *tokens)
    return _outline_loss(logits, masks, facts) + 0.3 * _opinion_loss(opinion, facts)


def _loss_with_encoder(
    settings: Tuning, network: nn.Module, batch: Sequence[torch.Tensor]
) -> torch.Tensor:
    pictures, masks, facts = batch
    logits, opinion, judged, pooled = network(pictures)
    opinions = _opinion_loss(opinion, facts) + _opinion_loss(judged, facts)
    moved = settings.consistency_weight * tuning.inconsistency(pooled, settings.caliper_pairs)
    return _outline_loss(logits, masks / 255, facts) + 0.4 * opinions + moved


def _opinion_loss(logits: torch.Tensor, facts: torch.Tensor) -> torch.Tensor:
    return (smoothed_loss(logits, facts[:, 1:3]) * facts[:, 3:]).sum(1).mean()


def _outline_loss(logits: torch.Tensor, masks: torch.Tensor, facts: torch.Tensor) -> torch.Tensor:
    pixelwise = F.binary_cross_entropy_with_logits(logits, masks, reduction="none").mean((1, 2))
    found = logits.sigmoid()
    area = masks.sum((1, 2))
    dice = 2 * (found * masks).sum((1, 2)) / (found.sum((1, 2)) + area + 1e-6)
    # A lesion with no outline teaches only that something is there, and what it is.
    return ((2 * pixelwise + (1 - dice) * (area > 0)) * facts[:, 0]).mean()

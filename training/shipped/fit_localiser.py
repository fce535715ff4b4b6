"""Train a localiser on cached tokens."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from breastcad.models.localiser import Localiser, lesion_weights
from breastcad.models.scoring import map_picture
from training.features import Item
from training.shipped.steps import Training, precision, smoothed_loss


def fit_localiser(training: Training, localiser: Localiser) -> None:
    """A fixed schedule with no early stopping, so that it needs no validation data."""
    network = _Network(localiser, precision(training.run)).requires_grad_()
    network.to(memory_format=torch.channels_last)
    training.fit("localiser", network, _Images(training.items), [1] * len(training.items), _loss)
    localiser.requires_grad_(False)


class _Images(torch.utils.data.Dataset):
    def __init__(self, items: Sequence[Item]) -> None:
        blank = np.zeros_like(items[0].square)
        self.rows = [
            (
                map_picture(item.square, item.tokens),
                map_picture(blank if item.mask is None else item.mask, item.tokens),
                torch.tensor([item.mask is not None, item.label != "normal", item.suspicion]),
                *item.tokens,
            )
            for item in items
        ]

    def __getitem__(self, index: int) -> tuple[torch.Tensor, ...]:
        return self.rows[index]


class _Network(nn.Module):
    def __init__(self, localiser: Localiser, dtype: torch.dtype) -> None:
        super().__init__()
        self.localiser, self.dtype = localiser, dtype

    def forward(self, pictures: torch.Tensor, *tokens: torch.Tensor) -> tuple[torch.Tensor, ...]:
        grids = []
        for grid in (each.to(self.dtype) for each in tokens):  # whole channels are dropped
            grids.append(grid * F.dropout(torch.ones_like(grid[:, :1, :1]), 0.25))
        with torch.autocast(pictures.device.type, self.dtype, self.dtype is not torch.float32):
            features = self.localiser.encode(grids)
            logits = self.localiser.decode(features, pictures).float()
        weights = lesion_weights(logits.detach())
        return logits, *self.localiser.opinion(features.float(), logits, weights).T


def _loss(network: nn.Module, batch: Sequence[torch.Tensor]) -> torch.Tensor:
    pictures, masks, facts, *tokens = batch
    outlined, abnormal, suspicion = facts.T
    logits, presence, vote = network(pictures, *tokens)
    # A lesion with no outline teaches only that something is there, and what it is.
    loss = _outline_loss(logits, masks) * outlined + 0.3 * smoothed_loss(presence, abnormal)
    return (loss + 0.3 * smoothed_loss(vote, suspicion) * abnormal).mean()


def _outline_loss(logits: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    pixelwise = F.binary_cross_entropy_with_logits(logits, masks, reduction="none").mean((1, 2))
    found, area = logits.sigmoid(), masks.sum((1, 2))
    dice = 2 * (found * masks).sum((1, 2)) / (found.sum((1, 2)) + area + 1e-6)
    return 2 * pixelwise + (1 - dice) * (area > 0)

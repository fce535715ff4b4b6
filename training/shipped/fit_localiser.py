"""Train a localiser on cached tokens."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from tqdm import tqdm

from breastcad.models.localiser import Localiser, lesion_weights
from breastcad.models.scoring import map_picture
from training.features import Item

BATCH = 16


def fit_localiser(localiser: Localiser, items: Sequence[Item], epochs: int, title: str) -> None:
    """A fixed schedule with no early stopping, so that it needs no validation data."""
    pictures = torch.stack([map_picture(item.square, item.tokens) for item in items])
    blank = np.zeros_like(items[0].square)
    masks = torch.stack([map_picture(blank if i.mask is None else i.mask, i.tokens) for i in items])
    outlined = torch.tensor([item.mask is not None for item in items])
    abnormal = torch.tensor([item.label != "normal" for item in items])
    malignant = torch.tensor([item.suspicion for item in items])

    size = min(BATCH, len(items))
    steps = max(epochs * (len(items) // size), 20)
    optimiser = torch.optim.AdamW(localiser.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, steps, pct_start=0.15)
    order = torch.cat([torch.randperm(len(items)) for _ in range(steps * size // len(items) + 1)])
    buffers = [torch.empty(size, *grid.shape) for grid in items[0].tokens]
    localiser.train().to(memory_format=torch.channels_last)
    for batch in tqdm(order.split(size)[:steps], title, mininterval=2):
        for which, buffer in enumerate(buffers):
            for row, index in zip(buffer, batch.tolist(), strict=True):
                row.copy_(items[index].tokens[which])
            buffer *= F.dropout(torch.ones(size, 1, 1, buffer.shape[-1]), 0.25)
        features = localiser.encode(buffers)
        logits = localiser.decode(features, pictures[batch])
        presence, vote = localiser.opinion(features, logits, lesion_weights(logits.detach())).T
        # A lesion with no outline teaches only that something is there, and what it is.
        loss = (_outline_loss(logits, masks[batch]) * outlined[batch]).mean()
        loss += 0.3 * _smoothed_loss(presence, abnormal[batch]).mean()
        loss += 0.3 * (_smoothed_loss(vote, malignant[batch]) * abnormal[batch]).mean()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(localiser.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    localiser.eval().requires_grad_(False)


def _outline_loss(logits: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    pixelwise = F.binary_cross_entropy_with_logits(logits, masks, reduction="none").mean((1, 2))
    found, area = logits.sigmoid(), masks.sum((1, 2))
    dice = 2 * (found * masks).sum((1, 2)) / (found.sum((1, 2)) + area + 1e-6)
    return 2 * pixelwise + (1 - dice) * (area > 0)


def _smoothed_loss(logits: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    return F.binary_cross_entropy_with_logits(logits, 0.02 + 0.96 * truth, reduction="none")

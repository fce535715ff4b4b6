"""Fit the heads that read pooled tokens."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression, Ridge
from torch import nn

from breastcad.models.heads import Heads


def fit_standardiser(heads: Heads, vectors: torch.Tensor) -> torch.Tensor:
    heads.standardise.mean.copy_(vectors.mean(0))
    # The whole image mostly tells the scanner; the few shape features would drown among the rest.
    pools = [torch.tensor([1, 1, 0.5]).repeat_interleave(n) for n in heads.architecture.channels]
    emphasis = F.pad(
        torch.cat(pools), (0, vectors.shape[1] - sum(heads.architecture.pooled)), value=6
    )
    heads.standardise.scale.copy_((vectors.std(0) + 0.02) / emphasis)
    return heads.standardise(vectors)


def fit_ridge(vectors: torch.Tensor, targets: torch.Tensor, strength: float) -> torch.Tensor:
    """Weights on a logit's scale, with the bias last: a row for each column of 0-to-1 targets."""
    alpha = strength * float(vectors.square().sum(1).mean())
    fitted = Ridge(alpha).fit(vectors.numpy(), 6 * targets.numpy() - 3)
    weights = np.atleast_2d(fitted.coef_)
    return torch.from_numpy(np.column_stack([weights, fitted.intercept_])).float()


def fit_logistic(vectors: torch.Tensor, truth: ArrayLike, ridge: float) -> torch.Tensor:
    """Rows of weights with the bias last: one row for two classes, else one for each class."""
    fitted = LogisticRegression(C=1 / ridge, max_iter=300, tol=1e-3).fit(vectors.numpy(), truth)
    return torch.from_numpy(np.column_stack([fitted.coef_, fitted.intercept_])).float()


@torch.no_grad()
def set_linear(layer: nn.Linear, rows: torch.Tensor) -> None:
    layer.weight.copy_(rows[:, :-1])
    layer.bias.copy_(rows[:, -1])


def fit_descriptor(
    layer: nn.Module,
    vectors: torch.Tensor,
    truth: Sequence[str],
    terms: Sequence[str],
    ridge: float,
) -> None:
    assert isinstance(layer, nn.Linear)
    rows = torch.zeros(len(terms), vectors.shape[1] + 1)
    rows[:, -1] = -100  # a term that this fold never saw is never given
    seen = sorted(set(truth))
    fitted = fit_logistic(vectors, truth, ridge) if len(seen) > 1 else rows[:1] * 0
    rows[[terms.index(term) for term in seen]] = (
        torch.cat([-fitted, fitted]) / 2 if len(seen) == 2 else fitted
    )
    set_linear(layer, rows)


def fit_fusion(heads: Heads, pairs: torch.Tensor, truth: torch.Tensor, epochs: int) -> None:
    """`pairs` is (breasts, 2 views, features), standardised; `truth` is abnormal and malignant."""
    steps = max(epochs * len(pairs) // 32, 20)
    optimiser = torch.optim.AdamW(heads.fusion.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-4, steps)
    heads.fusion.train()
    for _ in range(steps):
        batch = torch.randint(len(pairs), (32,))
        # One breast in five loses a view, as a user's may; the other view stands in for it.
        views = torch.tensor([[0, 0], [1, 1]] + 8 * [[0, 1]])[torch.randint(10, (32,))]
        inputs = F.dropout(pairs[batch[:, None], views], 0.5)
        logits = heads.fusion(inputs.split(heads.architecture.pooled, -1))
        optimiser.zero_grad()
        F.binary_cross_entropy_with_logits(logits, 0.05 + 0.9 * truth[batch]).backward()
        optimiser.step()
        schedule.step()
    heads.fusion.eval()

"""Fit the heads that read pooled tokens."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression, Ridge
from torch import nn

from breastcad.models.heads import CnnJudge, Heads

_RESTRAINT = 0.01  # on the size of the fusion's correction


def fit_standardiser(
    judge: Heads | CnnJudge, channels: Sequence[int], vectors: torch.Tensor
) -> None:
    """`channels` are each member's. The judge's linear layer then starts from nothing."""
    judge.standardise.mean.copy_(vectors.mean(0))
    # The whole image mostly tells the scanner; the few shape features would drown among the rest.
    pools = torch.cat([torch.tensor([1, 1, 0.5]).repeat_interleave(n) for n in channels])
    emphasis = F.pad(pools, (0, vectors.shape[1] - len(pools)), value=6)
    judge.standardise.scale.copy_((vectors.std(0) + 0.02) / emphasis)
    for parameter in judge.linear.parameters():
        nn.init.zeros_(parameter)


def fit_ridge(
    vectors: torch.Tensor,
    truth: torch.Tensor,
    strength: float,
    start: torch.Tensor,
    shares: torch.Tensor | None = None,
    irrelevant: torch.Tensor | None = None,
) -> torch.Tensor:
    """Weights on a logit's scale with the bias last, for a `truth` from 0 to 1.

    They are shrunk toward `start`. Each row of `irrelevant` is a change to a vector, such as that
    which calipers make, that should not move the score.
    """
    shares = torch.ones(len(vectors)) if shares is None else shares.float()
    irrelevant = vectors[:0] if irrelevant is None else irrelevant
    left = 6 * truth - 3 - vectors @ start[:-1] - start[-1]
    centre, level = shares @ vectors / shares.sum(), shares @ left / shares.sum()
    design = torch.cat([(vectors - centre) * shares.sqrt()[:, None], irrelevant])
    wanted = torch.cat([(left - level) * shares.sqrt(), -irrelevant @ start[:-1]])
    alpha = strength * float(vectors.square().sum(1).mean())
    fitted = Ridge(alpha, fit_intercept=False).fit(design.numpy(), wanted.numpy())
    change = torch.from_numpy(fitted.coef_).float()
    return start + torch.cat([change, (level - centre @ change)[None]])


def rows_of(layer: nn.Linear) -> torch.Tensor:
    return torch.cat([layer.weight, layer.bias[:, None]], 1).detach()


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


def fit_fusion(
    heads: Heads, pairs: torch.Tensor, unseen: torch.Tensor, truth: torch.Tensor, epochs: int
) -> None:
    """Teach the fusion transformer to correct the linear head's two logits.

    `pairs` is (breasts, 2 views, features), standardised. `unseen` is (breasts, 2 views, 2), from
    linear heads that never saw the breast, as a head seldom errs on those that it was fitted to.
    """
    steps = max(epochs * len(pairs) // 32, 20)
    optimiser = torch.optim.AdamW(heads.fusion.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-4, steps)
    heads.fusion.train()
    for _ in range(steps):
        batch = torch.randint(len(pairs), (32,))
        # One breast in five loses a view, as a user's may; the other view stands in for it.
        views = torch.tensor([[0, 0], [1, 1]] + 8 * [[0, 1]])[torch.randint(10, (32,))]
        inputs = F.dropout(pairs[batch[:, None], views], 0.5)
        correction = heads.fusion(inputs.split(heads.architecture.pooled, -1))
        logits = unseen[batch[:, None], views].mean(1) + correction
        loss = F.binary_cross_entropy_with_logits(logits, 0.05 + 0.9 * truth[batch])
        optimiser.zero_grad()
        (loss + _RESTRAINT * correction.square().mean()).backward()
        optimiser.step()
        schedule.step()
    heads.fusion.eval()

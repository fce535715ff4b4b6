"""Fit the likeness judge: kernel ridge regression on landmarks, beside a linear term."""

import torch

from breastcad.models.likeness import AXES, Likeness
from breastcad.training.fitting.fit_classifiers import fit_ridge

_EMPHASIS = 6.0  # of the radial kernel, where the linear one has 1
_RIDGE = 0.3  # of a linear judge's, as the radial features lengthen every vector
_JITTER = 1e-3  # keeps twin landmarks from getting huge weights that cancel


def choose_landmarks(likeness: Likeness, lesions: torch.Tensor, seed: int) -> None:
    """`lesions` are standardised. With fewer of them than landmarks, some are used twice."""
    torch.manual_seed(seed)
    axes = torch.svd_lowrank(lesions, min(2 * AXES, *lesions.shape), niter=4)[2][:, :AXES]
    likeness.axes[:, : axes.shape[1]] = axes
    likeness.reach.copy_((2 * (lesions @ axes).square().sum(1).mean()).sqrt())
    order = torch.randperm(len(lesions), generator=torch.Generator().manual_seed(seed))
    chosen = order[torch.arange(len(likeness.landmarks)) % len(order)]
    likeness.landmarks.copy_(likeness.place(lesions[chosen]))


def fit_likeness(
    likeness: Likeness,
    row: torch.Tensor,
    lesions: torch.Tensor,
    truth: torch.Tensor,
    shares: torch.Tensor,
    pairs: tuple[torch.Tensor, torch.Tensor],
    ridge: float,
    consistency_weight: float,
) -> torch.Tensor:
    """Sets the landmarks' weights, and returns the linear term's row. Both start as they are.

    `pairs` are some lesions with calipers, and the same without.
    """
    spreads, directions = torch.linalg.eigh(likeness.nearness(likeness.landmarks))
    scales = (_EMPHASIS * lesions.square().sum(1).mean() / (spreads + _JITTER)).sqrt()

    def extended(vectors: torch.Tensor) -> torch.Tensor:
        radial = likeness.nearness(likeness.place(vectors)) @ directions * scales
        return torch.cat([radial, vectors], 1)

    start = torch.cat([likeness.weights @ directions / scales, row])
    calipers = consistency_weight**0.5 * (extended(pairs[0]) - extended(pairs[1]))
    fitted = fit_ridge(extended(lesions), truth, _RIDGE * ridge, start, shares, calipers)
    radial, row = fitted.split([len(scales), len(row)])
    likeness.weights.copy_(directions @ (scales * radial))
    return row

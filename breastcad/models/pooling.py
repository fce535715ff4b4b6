"""What the classifiers read: tokens pooled at the lesion, and the shape of its outline."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F

from breastcad.imaging.scan import Floats

POOLS = 3  # inside the lesion, the ring around it, the whole image
SHAPE_FEATURES = 10


def pool_masks(weights: torch.Tensor, side: int) -> torch.Tensor:
    """Each pool's share of every token, as (..., POOLS, side × side), from a finer soft mask."""
    inside = F.adaptive_avg_pool2d(weights.unsqueeze(-3), side)
    inside = inside / inside.amax((-2, -1), keepdim=True).clamp(min=1e-6)
    ring = F.max_pool2d(inside, 3, 1, 1) - inside + 1e-6
    masks = torch.cat([inside, ring, torch.ones_like(inside)], -3).flatten(-2)
    return masks / masks.sum(-1, keepdim=True).clamp(min=1e-6)


def pool_tokens(tokens: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """From (..., rows, columns, channels) to the three pools, end to end."""
    return (pool_masks(weights, tokens.shape[-2]) @ tokens.flatten(-3, -2)).flatten(-2)


def shape_features(weights: Floats, picture: Floats, aspect: float) -> torch.Tensor:
    """Size, orientation, regularity and echoes, from soft moments so that they vary smoothly.

    `aspect` is the crop's width over its height, which undoes the stretch to a square.
    """
    side = len(weights)
    weights = weights / weights.max()
    y, x = (np.indices(weights.shape) + 0.5) / side
    points = np.stack([x.ravel() * aspect, y.ravel()])
    spread = np.cov(points, aweights=weights.ravel(), bias=True) + np.eye(2) / (12 * side**2)
    minor, major = np.linalg.eigvalsh(spread)
    area = weights.mean() * aspect
    rise, run = np.gradient(weights)
    perimeter = np.hypot(rise, run / aspect).sum() * aspect / side
    ring = cv2.dilate(weights, np.ones((7, 7), np.uint8)) - weights
    behind = np.maximum.accumulate(weights, 0) - weights

    def echo(mask: np.ndarray) -> float:
        return float(np.average(picture, weights=mask + 1e-6))

    features = (
        np.log(area),
        np.log(spread[0, 0] / spread[1, 1]),
        np.log(major / minor),
        area / (4 * np.pi * np.sqrt(major * minor)),  # 1 for an ellipse
        np.log(perimeter**2 / area + 1e-6),
        np.average(y, weights=weights),
        echo(weights),
        echo(ring) - echo(weights),
        echo(behind) - echo(ring),
        np.sqrt(np.average((picture - echo(weights)) ** 2, weights=weights)),
    )
    return torch.tensor(features, dtype=torch.float32)

"""What the classifiers read: tokens pooled at the lesion, and the shape of its outline."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
import torch.nn.functional as F

from breastcad.imaging.scan import Floats

POOLS = 3  # inside the lesion, the ring around it, the whole image
SHAPE_FEATURES = 10


def pool_tokens(tokens: Sequence[torch.Tensor], weights: torch.Tensor) -> list[torch.Tensor]:
    pooled = []
    for grid in tokens:
        inside = F.adaptive_avg_pool2d(weights[None], grid.shape[0])
        inside = inside / inside.max()
        ring = F.max_pool2d(inside, 3, 1, 1) - inside + 1e-6
        masks = torch.cat([inside, ring, torch.ones_like(inside)]).flatten(1)
        pooled.append((masks / masks.sum(1, keepdim=True) @ grid.flatten(0, 1)).flatten())
    return pooled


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

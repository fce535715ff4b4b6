"""A small convolutional head that finds the lesion among frozen tokens."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import nn

from breastcad.calibration.dropout import Dropout

UPSCALE = 4  # the lesion map is this much finer than the first backbone's grid
_DETAIL = 12
_PEAK_CELLS = 12


class Localiser(nn.Module):
    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.project = nn.ModuleList(nn.Linear(count, width) for count in channels)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.GroupNorm(4, width),
                nn.GELU(),
                nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation),
            )
            for dilation in (1, 2)
        )
        self.finish = nn.Sequential(nn.GroupNorm(4, width), nn.GELU())
        self.upsample = nn.Sequential(nn.Conv2d(width, 4 * _DETAIL, 1), nn.PixelShuffle(2))
        self.edges = nn.Conv2d(1, _DETAIL, 3, padding=1)
        self.refine = nn.Sequential(
            nn.ReLU(),
            nn.Conv2d(_DETAIL, _DETAIL, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(_DETAIL, 1, 1),
        )
        self.coarse = nn.Conv2d(width, 1, 1)
        self.dropout = Dropout(0.2)
        self.opine = nn.Linear(width, 2)

    def encode(self, tokens: Sequence[torch.Tensor]) -> torch.Tensor:
        """From each backbone's (batch, rows, columns, channels) to one map of features."""
        maps = [
            project(grid).permute(0, 3, 1, 2)
            for project, grid in zip(self.project, tokens, strict=True)
        ]
        features = maps[0]
        for other in maps[1:]:
            features = features + F.interpolate(other, features.shape[-2:], mode="bilinear")
        for block in self.blocks:
            features = features + block(features)
        return self.finish(features)

    def decode(self, features: torch.Tensor, picture: torch.Tensor) -> torch.Tensor:
        """Lesion logits. The picture, at the map's size, supplies edges finer than a token."""
        size = picture.shape[-2:]
        detail = F.interpolate(self.upsample(features), size, mode="bilinear")
        detail = detail + self.edges(picture[:, None] * 4 - 1.2)
        coarse = F.interpolate(self.coarse(features), size, mode="bilinear")
        return (coarse + self.refine(detail))[:, 0]

    def opinion(
        self, features: torch.Tensor, logits: torch.Tensor, weights: torch.Tensor, passes: int = 1
    ) -> torch.Tensor:
        """Logits for 'there is a lesion' and 'it is malignant', from where the weights point."""
        coarse = F.adaptive_avg_pool2d(weights[:, None], features.shape[-1])
        pooled = (features * coarse).sum((2, 3)) / coarse.sum((2, 3))
        presence, malignant = self.opine(self.dropout(pooled.repeat(passes, 1))).unbind(1)
        peak = logits.flatten(1).topk(_PEAK_CELLS).values.mean(1)
        return torch.stack([presence + peak.repeat(passes) / 2, malignant], 1)


def lesion_weights(logits: torch.Tensor) -> torch.Tensor:
    """A soft mask that is never empty: where nothing is found, it covers the likeliest spot."""
    lift = (2 - logits.amax((-2, -1), keepdim=True)).clamp(min=0)
    return ((logits + lift).sigmoid() - 0.2).clamp(min=0) / 0.8

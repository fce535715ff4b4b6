"""A frozen ConvNeXt, run straight from its weights, as timm takes seconds to import."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from breastcad.imaging.scan import Pixels
from breastcad.models.encoders.specs import CHECKPOINTS, BackboneSpec
from breastcad.preprocessing.framing import resize

_STRIDE = 16  # of the third stage, to whose grid every tapped stage is brought


class ConvNext:
    tuned = False

    def __init__(self, spec: BackboneSpec, folder: Path | None, device: torch.device) -> None:
        self.spec, self._device = spec, device
        checkpoint = CHECKPOINTS[spec.name]
        self._greys = torch.tensor([checkpoint.mean, checkpoint.std]).view(2, 3, 1, 1).to(device)
        needed = ("stem.", *(f"stages.{stage}." for stage in range(max(spec.taps) + 1)))
        self._weights = {
            name: value.to(device)
            for name, value in checkpoint.state_dict(folder).items()
            if name.startswith(needed)
        }

    @torch.no_grad()
    def batch(self, squares: Sequence[Pixels]) -> torch.Tensor:
        images = torch.from_numpy(np.stack([resize(each, self.spec.size) for each in squares]))
        mean, std = self._greys
        maps = (images.to(self._device)[:, None] / 255 - mean) / std
        grid = self._norm("stem.1", self._convolve("stem.0", maps.permute(0, 2, 3, 1), stride=4))
        taps = []
        for stage in range(max(self.spec.taps) + 1):
            grid = self._stage(stage, grid)
            if stage in self.spec.taps:
                taps.append(_resampled(grid, self.spec.size // _STRIDE))
        return torch.cat([F.layer_norm(tap, tap.shape[-1:]) for tap in taps], -1).cpu()

    def _stage(self, number: int, grid: torch.Tensor) -> torch.Tensor:
        """Every grid is (images, rows, columns, channels)."""
        if number:
            grid = self._norm(f"stages.{number}.downsample.0", grid)
            grid = self._convolve(f"stages.{number}.downsample.1", grid, stride=2)
        block = 0
        while f"{(name := f'stages.{number}.blocks.{block}')}.gamma" in self._weights:
            mixed = self._convolve(f"{name}.conv_dw", grid, padding=3, groups=grid.shape[-1])
            hidden = F.linear(self._norm(f"{name}.norm", mixed), *self._layer(f"{name}.mlp.fc1"))
            change = F.linear(F.gelu(hidden), *self._layer(f"{name}.mlp.fc2"))
            grid, block = torch.addcmul(grid, change, self._weights[f"{name}.gamma"]), block + 1
        return grid

    def _convolve(
        self, name: str, grid: torch.Tensor, stride: int = 1, padding: int = 0, groups: int = 1
    ) -> torch.Tensor:
        maps = F.conv2d(grid.permute(0, 3, 1, 2), *self._layer(name), stride, padding, 1, groups)
        return maps.permute(0, 2, 3, 1).contiguous()

    def _norm(self, name: str, grid: torch.Tensor) -> torch.Tensor:
        return F.layer_norm(grid, grid.shape[-1:], *self._layer(name), 1e-6)

    def _layer(self, name: str) -> tuple[torch.Tensor, torch.Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]


def _resampled(grid: torch.Tensor, side: int) -> torch.Tensor:
    return F.adaptive_avg_pool2d(grid.permute(0, 3, 1, 2), side).permute(0, 2, 3, 1)

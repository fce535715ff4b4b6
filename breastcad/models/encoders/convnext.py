"""A frozen ConvNeXt's stages. It reads one small picture at a time, so it stays on the CPU."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import nn

from breastcad.imaging.scan import Pixels
from breastcad.models.encoders import graphs
from breastcad.models.encoders.specs import CHECKPOINTS, BackboneSpec, exported_graphs
from breastcad.preprocessing.framing import resize

_STRIDE = 16  # of the third stage, to whose grid every tapped stage is brought


class ConvNext:
    tuned = False

    def __init__(self, spec: BackboneSpec, backbones: Path | None, cache: Path) -> None:
        self.spec = spec
        revision = CHECKPOINTS[spec.name].revision[:8]
        start = f"{spec.name}-{revision}-{spec.size}px-to-{max(spec.taps)}-"
        folder, _ = exported_graphs(cache)
        self._run = graphs.runner(folder, start, partial(_export, spec, backbones))

    def batch(self, squares: Sequence[Pixels]) -> torch.Tensor:
        return torch.cat([self._tokens(square) for square in squares])

    def _tokens(self, square: Pixels) -> torch.Tensor:
        stages = map(torch.from_numpy, self._run([resize(square, self.spec.size)], self.spec.taps))
        side = self.spec.size // _STRIDE
        grids = [F.adaptive_avg_pool2d(stage, side).permute(0, 2, 3, 1) for stage in stages]
        return torch.cat([F.layer_norm(grid, grid.shape[-1:]) for grid in grids], -1)


class _Stages(nn.Module):
    """From an 8-bit picture to each stage's maps, as far as the last tap."""

    def __init__(self, spec: BackboneSpec, backbones: Path | None) -> None:
        from breastcad.models.encoders.backbones import pretrained  # timm is slow to import

        super().__init__()
        checkpoint = CHECKPOINTS[spec.name]
        network = pretrained(checkpoint, spec.size, backbones)
        self.stem, self.stages = network.stem, network.stages[: max(spec.taps) + 1]
        self.mean, self.std = torch.tensor([checkpoint.mean, checkpoint.std]).view(2, 3, 1, 1)

    def forward(self, picture: torch.Tensor) -> list[torch.Tensor]:
        maps = [self.stem((picture[None, None] / 255 - self.mean) / self.std)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]


def _export(spec: BackboneSpec, backbones: Path | None) -> bytes:
    example = torch.zeros(spec.size, spec.size, dtype=torch.uint8)
    return graphs.traced(_Stages(spec, backbones).eval(), (example,))

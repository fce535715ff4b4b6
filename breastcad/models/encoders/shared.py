"""One copy of DINOv2-S, run by ONNX Runtime, for the guard and every member of every model.

A member is only a size and some adapters. Keeping those apart from the weights costs a tuned block
about a tenth more time than merging them, and saves a copy of the weights for each member.
"""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from breastcad.imaging.scan import Pixels
from breastcad.models.encoders import adapters
from breastcad.models.encoders.graphs import Runner, runner
from breastcad.models.encoders.specs import CHECKPOINTS, SHARED, BackboneSpec, exported_graphs
from breastcad.preprocessing.framing import resize

PRETRAINED_SIZE, _PATCH, _DEPTH, _WIDTH = 518, 14, 12, 384
_WIDTHS = ((1, 3), (1, 1), (1, 4), (4, 1))  # of each of adapters.LAYERS: in and out, in _WIDTHs


class SharedMember:
    def __init__(self, spec: BackboneSpec, own: Mapping[str, torch.Tensor], run: Runner) -> None:
        self.spec, self.tuned, self._run = spec, bool(own), run
        positions = torch.eye(PRETRAINED_SIZE // _PATCH)[None, None]
        shape = (spec.size // _PATCH, positions.shape[-1])
        resampling = F.interpolate(positions, shape, mode="bicubic", antialias=True)[0, 0]
        self._outputs = [*spec.taps, _DEPTH] if spec.has_embedding else [*spec.taps]
        wanted = torch.arange(_DEPTH) <= max(self._outputs)
        tuned = torch.tensor([any(f"blocks.{n}." in name for name in own) for n in range(_DEPTH)])
        lengths = 1 + torch.stack([wanted, wanted & tuned], 1) * len(resampling) ** 2
        self._inputs = [x.contiguous().numpy() for x in (resampling, lengths, *_factors(own))]

    def batch(self, squares: Sequence[Pixels]) -> torch.Tensor:
        images = np.stack([resize(square, self.spec.size) for square in squares])
        found = [torch.from_numpy(x) for x in self._run([images, *self._inputs], self._outputs)]
        if not self.spec.taps:
            return found[0][:, None, None]
        grids = [F.layer_norm(each[:, 1:], (_WIDTH,)) for each in found[: len(self.spec.taps)]]
        if self.spec.pooled:
            grids.append(found[-1][:, None].expand_as(grids[0]))
        return torch.cat(grids, -1).unflatten(1, (self.spec.size // _PATCH, -1))


def can_share(spec: BackboneSpec) -> bool:
    return spec.name == SHARED


@functools.cache
def onnx_runner(backbones: Path | None, cache: Path) -> Runner:
    def export() -> bytes:
        from breastcad.models.encoders.adaptable import Adaptable  # timm is slow to import

        return Adaptable(CHECKPOINTS[SHARED], PRETRAINED_SIZE, backbones).to_onnx()

    return runner(*exported_graphs(cache), export)


def _factors(own: Mapping[str, torch.Tensor]) -> list[torch.Tensor]:
    """A layer that was not tuned gets an adapter that adds nothing."""
    unused, factors = dict(own), []
    for block in range(_DEPTH):
        for layer, (into, out) in zip(adapters.LAYERS, _WIDTHS, strict=True):
            down = unused.pop(f"blocks.{block}.{layer}.down", torch.zeros(1, into * _WIDTH))
            up = unused.pop(f"blocks.{block}.{layer}.up", torch.zeros(out * _WIDTH, 1))
            if (down.shape[1], *up.shape) != (into * _WIDTH, out * _WIDTH, len(down)):
                raise KeyError(layer)
            factors += [down.T, up.T]
    if unused:
        raise KeyError(next(iter(unused)))
    return factors

"""An ensemble's members, each run in the way that suits this computer."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

import torch

from breastcad.imaging.scan import Pixels
from breastcad.models import adapters, shared
from breastcad.models.specs import BackboneSpec
from breastcad.settings import Settings

Tensors = Mapping[str, torch.Tensor]


class Member(Protocol):
    spec: BackboneSpec
    tuned: bool

    def batch(self, squares: Sequence[Pixels]) -> torch.Tensor:
        """Tokens as (images, rows, columns, channels), on the CPU."""


def whole_image_members(
    specs: Sequence[BackboneSpec], tensors: Tensors, settings: Settings
) -> list[Member]:
    """Only the first can be tuned. `tensors` are a bundle's."""
    tuned = adapters.among(tensors, adapters.WHOLE_IMAGE)
    return [load_member(spec, {} if n else tuned, settings) for n, spec in enumerate(specs)]


def close_up_member(spec: BackboneSpec, tensors: Tensors, settings: Settings) -> Member:
    return load_member(spec, adapters.among(tensors, adapters.CLOSE_UP), settings)


def load_member(spec: BackboneSpec, own: Tensors, settings: Settings) -> Member:
    # ZeroGPU pretends to have CUDA everywhere.
    device = torch.device("cpu") if settings.zero_gpu else best_device()
    if device.type == "cpu" and shared.can_share(spec):
        run = shared.onnx_runner(settings.backbones, settings.cache)
        if settings.zero_gpu and spec.taps:  # the guard's thumbnail is not worth asking for a GPU
            from breastcad.models.zero_gpu import with_gpu

            run = with_gpu(run)
        return shared.SharedMember(spec, own, run)
    from breastcad.models.backbones import Backbone  # timm is slow to import

    if own:
        return Backbone(spec, own, settings.backbones, device)
    return _frozen(spec, settings.backbones, device)


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


@functools.cache
def _frozen(spec: BackboneSpec, folder: Path | None, device: torch.device) -> Member:
    from breastcad.models.backbones import Backbone

    return Backbone(spec, {}, folder, device)

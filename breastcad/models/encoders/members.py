"""An ensemble's members, each run in the way that suits this computer."""

import contextlib
import functools
import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol

import torch

from breastcad.imaging.scan import Pixels
from breastcad.models.encoders import adapters, shared
from breastcad.models.encoders.convnext import ConvNext
from breastcad.models.encoders.specs import CONVNEXT, BackboneSpec
from breastcad.settings import Settings

Tensors = Mapping[str, torch.Tensor]
log = logging.getLogger("breastcad.models")
_CPU = torch.device("cpu")
_failed: set[torch.device] = set()
_convnext = functools.cache(ConvNext)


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
    if spec.name == CONVNEXT and not (own or spec.has_embedding):
        return _convnext(spec, settings.backbones, settings.cache)
    # ZeroGPU pretends to have CUDA everywhere.
    device = _CPU if settings.zero_gpu else best_device(settings.device)
    if device == _CPU:
        return _on_cpu(spec, own, settings)
    return _OnDevice(spec, own, settings, device)


def best_device(wanted: str = "auto") -> torch.device:
    if wanted != "auto":
        return torch.device(wanted)
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


class _OnDevice:
    """A member on a GPU. If that fails, as it loads or later, the CPU takes over for good."""

    def __init__(
        self, spec: BackboneSpec, own: Tensors, settings: Settings, device: torch.device
    ) -> None:
        self.spec, self.tuned, self._device = spec, bool(own), device
        self._on_cpu = functools.cache(lambda: _on_cpu(spec, own, settings))
        self._member: Member | None = None
        with self._watching():
            if device not in _failed:
                self._member = _in_torch(spec, own, settings.backbones, device)

    def batch(self, squares: Sequence[Pixels]) -> torch.Tensor:
        with self._watching():
            if self._member and self._device not in _failed:
                return self._member.batch(squares)
        self._member = None  # which frees the GPU's memory
        return self._on_cpu().batch(squares)

    @contextlib.contextmanager
    def _watching(self) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, AssertionError) as error:  # torch asserts that it has CUDA
            self._on_cpu()  # raises if the weights are at fault, and not the device
            _failed.add(self._device)
            _frozen.cache_clear()
            cause = str(error).partition("\n")[0]
            log.warning("The device %s failed, so the CPU takes over: %s", self._device, cause)


def _on_cpu(spec: BackboneSpec, own: Tensors, settings: Settings) -> Member:
    if not shared.can_share(spec):
        return _in_torch(spec, own, settings.backbones, _CPU)
    run = shared.onnx_runner(settings.backbones, settings.cache)
    if settings.zero_gpu and not spec.has_embedding:  # the guard's is not worth asking for a GPU
        from breastcad.models.encoders.zero_gpu import with_gpu

        run = with_gpu(run)
    return shared.SharedMember(spec, own, run)


def _in_torch(
    spec: BackboneSpec, own: Tensors, folder: Path | None, device: torch.device
) -> Member:
    if not own:
        return _frozen(spec, folder, device)
    from breastcad.models.encoders.backbones import Backbone  # timm is slow to import

    return Backbone(spec, own, folder, device)


@functools.cache
def _frozen(spec: BackboneSpec, folder: Path | None, device: torch.device) -> Member:
    from breastcad.models.encoders.backbones import Backbone

    return Backbone(spec, {}, folder, device)

"""The models, loaded once for the process and shared by every thread."""

import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from breastcad.calibration.decisions import Decisions
from breastcad.errors import ModelError
from breastcad.imaging.scan import Pixels, Verdict
from breastcad.models import bundle, neighbours, scoring
from breastcad.models.backbones import Backbone, BackboneSpec, load_backbone
from breastcad.models.guard import Guard
from breastcad.models.heads import Architecture, Heads

_loading = threading.Lock()


@dataclass(frozen=True, eq=False)
class Model:
    bundle: bundle.Bundle
    backbones: list[Backbone]
    folds: list[Heads]
    decisions: Decisions | None  # None for a model that only marks
    index: dict[str, torch.Tensor]

    def locate(self, square: Pixels) -> scoring.Located:
        return scoring.locate(self.folds, [backbone(square) for backbone in self.backbones], square)


def load_model(name: str) -> Model:
    with _loading:
        return _model(name)


def judge(square: Pixels, breast_shaped: Callable[[], bool]) -> Verdict:
    with _loading:
        guard, backbone = _guard()
    return guard.judge(backbone(square), breast_shaped)


def warm() -> None:
    """Load everything that a first reading would otherwise wait for."""
    import breastcad.explainability.gradcam  # noqa: F401

    with _loading:
        _guard()
    for name in (bundle.ULTRASOUND, bundle.RECOMBINED, bundle.LOW_ENERGY_MARKS):
        load_model(name)


@functools.cache
def _model(name: str) -> Model:
    opened = bundle.open_bundle(name)
    card, tensors = opened.card, _tensors(opened)
    index = {key: tensors.pop(key) for key in list(tensors) if key.startswith(neighbours.PREFIX)}
    try:
        folds = [Heads(Architecture(**card["architecture"])) for _ in range(card["folds"])]
        torch.nn.ModuleList(folds).eval().requires_grad_(False).load_state_dict(tensors)
        decisions = Decisions.from_dict(card["decisions"]) if "decisions" in card else None
    except (RuntimeError, KeyError, TypeError) as error:
        raise ModelError(f"The weights of {opened.title} don't match its card.") from error
    return Model(opened, _backbones(opened), folds, decisions, index)


@functools.cache
def _guard() -> tuple[Guard, Backbone]:
    opened = bundle.open_bundle(bundle.GUARD)
    return Guard(_tensors(opened), **opened.card["decisions"]), _backbones(opened)[0]


def _tensors(opened: bundle.Bundle) -> dict[str, torch.Tensor]:
    try:
        stored = load_file(opened.folder / bundle.WEIGHTS)
    except (OSError, SafetensorError) as error:
        raise ModelError(f"The weights of {opened.title} are missing or damaged.") from error
    return {name: values.float() for name, values in stored.items()}


def _backbones(opened: bundle.Bundle) -> list[Backbone]:
    return [load_backbone(BackboneSpec.from_dict(entry)) for entry in opened.card["backbones"]]

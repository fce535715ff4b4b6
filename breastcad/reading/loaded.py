"""The models, loaded once for the process and shared by every thread."""

import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike

from breastcad.calibration.decisions import Decisions
from breastcad.errors import ModelError
from breastcad.imaging.scan import Pixels
from breastcad.models import adapters, bundle, neighbours, scoring
from breastcad.models.backbones import Backbone, BackboneSpec, load_backbone
from breastcad.models.ensemble import Ensemble, close_up_member, whole_image_members
from breastcad.models.guard import Guard
from breastcad.models.heads import Architecture, Heads
from breastcad.models.verdict import GuardVerdict
from breastcad.models.weights import read_tensors
from breastcad.preprocessing.prepare import Prepared, square_for

_loading = threading.Lock()


@dataclass(frozen=True, eq=False)
class Model:
    bundle: bundle.Bundle
    ensemble: Ensemble
    decisions: Decisions | None  # None for a model that only marks
    index: dict[str, torch.Tensor]

    def locate(self, pixels: Pixels, prepared: Prepared) -> scoring.Located:
        square = square_for(self.bundle.card["preprocessing"], pixels, prepared)
        located = self.ensemble.locate(square)
        self.require_finite(located.logits)
        return located

    def require_finite(self, numbers: ArrayLike) -> None:
        if not np.isfinite(np.asarray(numbers)).all():
            raise ModelError(f"The model {self.bundle.title} is damaged: it gives no number.")


def load_model(name: str) -> Model:
    with _loading:
        return _model(name)


def judge(square: Pixels, breast_shaped: Callable[[], bool]) -> GuardVerdict:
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
    card, tensors = opened.card, read_tensors(opened)
    index = {key: tensors.pop(key) for key in list(tensors) if key.startswith(neighbours.PREFIX)}
    tuned = (adapters.WHOLE_IMAGE, adapters.CLOSE_UP)
    own = {key: value for key, value in tensors.items() if not key.startswith(tuned)}
    try:
        architecture, close_up = Architecture(**card["architecture"]), None
        # Format 1 holds each fold's heads, and format 2 those trained on all the data.
        heads = [Heads(architecture) for _ in range(card["folds"] if card["format"] == 1 else 1)]
        torch.nn.ModuleList(heads).eval().requires_grad_(False).load_state_dict(own)
        decisions = Decisions.from_dict(card["decisions"]) if "decisions" in card else None
        if architecture.close_up:
            close_up = close_up_member(BackboneSpec.from_dict(card["close_up"]), tensors)
        backbones = whole_image_members(_specs(opened), tensors)
    except (RuntimeError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"The weights of {opened.title} don't match its card.") from error
    return Model(opened, Ensemble(heads, backbones, close_up), decisions, index)


@functools.cache
def _guard() -> tuple[Guard, Backbone]:
    opened = bundle.open_bundle(bundle.GUARD)
    return Guard(read_tensors(opened), **opened.card["decisions"]), load_backbone(_specs(opened)[0])


def _specs(opened: bundle.Bundle) -> list[BackboneSpec]:
    return [BackboneSpec.from_dict(entry) for entry in opened.card["backbones"]]

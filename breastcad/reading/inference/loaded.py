"""The models, loaded once for the process and shared by every thread."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import ArrayLike

from breastcad.calibration.decisions import Decisions
from breastcad.errors import ModelError, is_out_of_memory
from breastcad.imaging.kinds import Kind
from breastcad.imaging.scan import Pixels
from breastcad.models import defects, format_1, neighbours, scoring
from breastcad.models.bundles import bundle, catalogue
from breastcad.models.bundles.card import Card
from breastcad.models.bundles.weights import read_tensors
from breastcad.models.encoders import adapters
from breastcad.models.encoders.members import (
    Member,
    close_up_member,
    load_member,
    whole_image_members,
)
from breastcad.models.ensemble import Ensemble
from breastcad.models.guard import Guard, GuardFeatures
from breastcad.models.heads import Architecture, Heads
from breastcad.models.lock import MODELS
from breastcad.models.verdict import GuardVerdict
from breastcad.preprocessing.prepare import Prepared, square_for
from breastcad.settings import Settings

if TYPE_CHECKING:
    from breastcad.models.papers.classifier import Classifier


@dataclass(frozen=True, eq=False)
class Model:
    bundle: bundle.Bundle
    ensemble: Ensemble
    decisions: Decisions | None  # None for a model that only marks
    index: dict[str, torch.Tensor]

    def square(self, pixels: Pixels, prepared: Prepared) -> Pixels:
        return square_for(self.bundle.card.preprocessing, pixels, prepared)

    def locate(self, squares: Sequence[Pixels]) -> list[scoring.Located]:
        located = self.ensemble.locate(squares)
        for each in located:
            self.require_finite(each.logits)
        return located

    def require_finite(self, numbers: ArrayLike) -> None:
        if not np.isfinite(np.asarray(numbers)).all():
            raise ModelError(f"The model {self.bundle.title} is damaged: it gives no number.")


@MODELS.held()
def load_model(name: str, settings: Settings) -> Model:
    """`name` is a bundle's name or its folder."""
    return _model(name, _for_models(settings))


@MODELS.held()
def load_classifier(name: str, settings: Settings) -> "Classifier":
    return _classifier(name, _for_models(settings))


def load_any(name: str, settings: Settings) -> "Model | Classifier":
    if _is_classifier(name, settings.weights):
        return load_classifier(name, settings)
    return load_model(name, settings)


@MODELS.held()
def judge(
    square: Pixels, colour: Pixels | None, breast_shaped: Callable[[], bool], settings: Settings
) -> GuardVerdict:
    guard, member = _guard(_for_models(settings))
    features = GuardFeatures.of(
        member.batch([square])[0], member.spec, defects.plain_signs(square, colour)
    )
    return guard.judge(features, breast_shaped)


def warm(settings: Settings) -> None:
    """Load everything that a first reading would otherwise wait for."""
    with MODELS.held():
        _guard(_for_models(settings))
    chosen = [given for given, _ in catalogue.chosen(settings).values()]
    for name in (*chosen, *(catalogue.default_for(kind, settings) for kind in Kind)):
        load_any(name, settings)


def _for_models(settings: Settings) -> Settings:
    """Without what makes no difference to a model, so that it is loaded once."""
    kept = {"weights", "backbones", "cache", "device", "zero_gpu"}
    return Settings(**settings.model_dump(include=kept))


@functools.cache
def _is_classifier(name: str, folders: tuple[Path, ...]) -> bool:
    return bundle.open_bundle(name, folders).card.classifier is not None


@functools.cache
def _model(name: str, settings: Settings) -> Model:
    opened = bundle.open_bundle(name, settings.weights)
    card, tensors = opened.card, read_tensors(opened)
    index = {key: tensors.pop(key) for key in list(tensors) if key.startswith(neighbours.PREFIX)}
    tuned = (adapters.WHOLE_IMAGE, adapters.CLOSE_UP)
    own = {key: value for key, value in tensors.items() if not key.startswith(tuned)}
    try:
        heads, decisions = _heads_and_decisions(card, own)
        close_up = close_up_member(card.close_up.spec, tensors, settings) if card.close_up else None
        cnn = load_member(card.cnn.spec, {}, settings) if card.cnn else None
        expected = heads.architecture.close_up, bool(heads.architecture.cnn_channels)
        if (bool(close_up), bool(cnn)) != expected:
            raise KeyError("members")
        backbones = whole_image_members([each.spec for each in card.backbones], tensors, settings)
    except (RuntimeError, KeyError, TypeError, AttributeError) as error:
        if is_out_of_memory(error):
            raise MemoryError from error
        raise ModelError(f"The weights of {opened.title} don't match its card.") from error
    return Model(opened, Ensemble(heads, backbones, close_up, cnn), decisions, index)


@functools.lru_cache(2)  # each holds its own backbones, of up to 700 MB
def _classifier(name: str, settings: Settings) -> "Classifier":
    from breastcad.models.papers.classifier import Classifier  # timm is slow to import

    return Classifier.load(bundle.open_bundle(name, settings.weights), settings)


@functools.cache
def _guard(settings: Settings) -> tuple[Guard, Member]:
    opened = bundle.open_bundle(bundle.GUARD, settings.weights)
    guard = Guard(read_tensors(opened), **opened.card.decisions or {})
    return guard, load_member(opened.card.backbones[0].spec, {}, settings)


def _heads_and_decisions(
    card: Card, tensors: dict[str, torch.Tensor]
) -> tuple[Heads, Decisions | None]:
    architecture = Architecture(**card.architecture or {})
    if card.format == 1:
        heads, decide = format_1.heads_of(architecture, card.folds, tensors), format_1.decisions_of
    else:
        heads, decide = Heads(architecture), Decisions.from_dict
        torch.nn.ModuleList([heads]).load_state_dict(tensors)  # its names begin with "0."
    return heads.eval().requires_grad_(False), decide(card.decisions) if card.decisions else None

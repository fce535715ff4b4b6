"""Train one whole model on some images: the localiser, the close-up, then the judge."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from breastcad.errors import BreastCADError
from breastcad.models import neighbours
from breastcad.models.bundles import bundle
from breastcad.models.bundles.weights import read_tensors
from breastcad.models.encoders import adapters
from breastcad.models.encoders.members import (
    Member,
    close_up_member,
    load_member,
    whole_image_members,
)
from breastcad.models.encoders.specs import CONVNEXT, BackboneSpec
from breastcad.models.ensemble import Ensemble
from breastcad.models.heads import FINDINGS, VIEWS, Architecture, Heads
from breastcad.training import loop
from breastcad.training.cards.start import starting_card
from breastcad.training.features import ALTERED, Item, encoded
from breastcad.training.fitting import fit_judges, fit_localiser, folds
from breastcad.training.fitting.fit_cnn_judge import fit_cnn_judge
from breastcad.training.fitting.fit_outliner import fit_outliner
from breastcad.training.fitting.judge_examples import examples_from
from breastcad.training.fitting.steps import Training
from breastcad.training.fitting.tune_close_up import tune_close_up
from breastcad.training.recipe import Run
from breastcad.training.schema import ModelRecipe, UltrasoundRecipe

Tensors = dict[str, torch.Tensor]
_HEADS = "0."  # a bundle stores a list of heads


def close_up_spec(run: Run[ModelRecipe]) -> BackboneSpec | None:
    return run.recipe.close_up.spec if run.recipe.close_up else None


def architecture_of(
    run: Run[ModelRecipe], items: Sequence[Item], terms: dict[str, list[str]]
) -> Architecture:
    spec = close_up_spec(run)
    if spec and spec.name == CONVNEXT and run.recipe.tuning.epochs:
        raise BreastCADError(
            f"Only a transformer can be tuned. For {spec.name}, set tuning.epochs=0."
        )
    if earlier := starting_card(run):
        return Architecture(**earlier.architecture or {})
    members = [*folds.backbones(run), *([spec] if spec else [])]
    frozen = [load_member(member, {}, run.environment) for member in members]
    channels = [member.batch([items[0].square]).shape[-1] for member in frozen]
    architecture = Architecture(run.recipe.judges, channels, run.recipe.width, terms, bool(spec))
    if not isinstance(run.recipe, UltrasoundRecipe):
        return architecture
    cnn = _cnn(run)
    return replace(
        architecture,
        landmarks=run.recipe.landmarks,
        scores=run.recipe.scores,
        outliner=run.recipe.outliner.width,
        redraws_its_own=True,
        cnn_channels=cnn.batch([items[0].square]).shape[-1] if cnn else 0,
    )


def fit_tensors(training: Training[ModelRecipe], architecture: Architecture) -> Tensors:
    """As a bundle stores them. A model that is in the run's checkpoints is not trained again."""
    path = training.checkpoint("model")
    if not path.exists():
        tensors = _train(training, architecture)
        if loop.accelerator().is_main_process:
            loop.save(path, tensors)
        loop.accelerator().wait_for_everyone()
    return dict(torch.load(path, weights_only=True))


def fit_ensemble(training: Training[ModelRecipe], architecture: Architecture) -> Ensemble:
    return ensemble_of(training.run, architecture, fit_tensors(training, architecture))


def _train(training: Training[Any], architecture: Architecture) -> Tensors:
    run: Run[ModelRecipe] = training.run
    environment, tensors = run.environment, {}
    if training.continues:
        tensors = read_tensors(bundle.open_bundle(run.recipe.start_from, environment.weights))
    tensors = {k: v for k, v in tensors.items() if not k.startswith(neighbours.PREFIX)}
    heads = _heads(run, architecture, tensors)
    specs = folds.backbones(run)
    spec = close_up_spec(run)

    if tunes_whole_image := run.recipe.localiser.blocks > 0:
        start = adapters.among(tensors, adapters.WHOLE_IMAGE)
        tuned = fit_localiser.fit_with_encoder(training, heads.localiser, specs[0], start)
        tensors |= _as_stored(tuned, adapters.WHOLE_IMAGE)
    members = whole_image_members(specs, tensors, environment)
    items = encoded(training.items, members, environment.cache, training.title)
    if not tunes_whole_image:
        fit_localiser.fit_on_tokens(training, heads.localiser, items)
    if architecture.outliner:
        fit_outliner(training, heads.outliner, items)

    tunes = spec is not None and run.recipe.tuning.epochs > 0
    # Altered lesions are for the localiser: the close-up is altered afresh at every step.
    judged = [item for item in items if item.version != ALTERED or item.label == "normal"]
    needed = tunes or architecture.judges == FINDINGS
    examples = examples_from(heads, judged, training.title) if needed else []
    if spec and tunes:
        start = adapters.among(tensors, adapters.CLOSE_UP)
        tensors |= _as_stored(tune_close_up(training, spec, examples, start), adapters.CLOSE_UP)

    ensemble = Ensemble(heads, [], _close_up(run, tensors))
    if architecture.judges == FINDINGS:
        vectors = fit_judges.example_vectors(ensemble, examples, training.title)
        fit_judges.fit_finding_judge(training, ensemble, examples, vectors)
        if cnn := _cnn(run):
            fit_cnn_judge(training, heads, cnn, examples)
    elif architecture.judges == VIEWS:
        fit_judges.fit_breast_judge(training, ensemble, items)
    return tensors | _as_stored(heads.state_dict(), _HEADS)


def _as_stored(tensors: Tensors, prefix: str) -> Tensors:
    """Rounded as a bundle rounds them, so that what is tested is what is served."""
    return {prefix + name: value.half().float() for name, value in tensors.items()}


def _heads(run: Run[ModelRecipe], architecture: Architecture, tensors: Tensors) -> Heads:
    torch.manual_seed(run.recipe.seed)
    heads = Heads(architecture).eval()
    if own := {k.removeprefix(_HEADS): v for k, v in tensors.items() if k.startswith(_HEADS)}:
        heads.load_state_dict(own)
    return heads


def ensemble_of(run: Run[ModelRecipe], architecture: Architecture, tensors: Tensors) -> Ensemble:
    members = whole_image_members(folds.backbones(run), tensors, run.environment)
    heads = _heads(run, architecture, tensors)
    return Ensemble(heads, members, _close_up(run, tensors), _cnn(run))


def _close_up(run: Run[ModelRecipe], tensors: Tensors) -> Member | None:
    spec = close_up_spec(run)
    return close_up_member(spec, tensors, run.environment) if spec else None


def _cnn(run: Run[ModelRecipe]) -> Member | None:
    return load_member(run.recipe.cnn.spec, {}, run.environment) if run.recipe.cnn else None

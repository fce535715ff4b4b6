"""Train one whole model on some images: the localiser, the close-up's adapters, then the judge."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from breastcad.models import adapters, bundle
from breastcad.models.backbones import Backbone, BackboneSpec
from breastcad.models.ensemble import Ensemble
from breastcad.models.heads import FINDINGS, VIEWS, Architecture, Heads
from breastcad.models.weights import read_tensors
from training import loop
from training.datasets.cesm import breasts_of
from training.features import ALTERED, Item
from training.recipe import Run
from training.shipped import fit_judges
from training.shipped.fit_localiser import fit_localiser
from training.shipped.lessons import lessons_from
from training.shipped.start import starting_card
from training.shipped.steps import Training, precision
from training.shipped.tune_close_up import tune_close_up

Tensors = dict[str, torch.Tensor]
_HEADS = "0."  # a bundle stores a list of heads
_JUDGE_SETTINGS = ("close_up", "tuning", "ridge", "steadiness", "descriptor_ridge", "fusion_epochs")


@dataclass(frozen=True)
class Trained:
    ensemble: Ensemble  # without its whole-image backbones, whose tokens the items hold
    tensors: Tensors  # as a bundle stores them


def close_up_spec(run: Run) -> BackboneSpec | None:
    return BackboneSpec.from_dict(run["close_up"]) if run.settings.get("close_up") else None


def architecture_of(run: Run, items: Sequence[Item], terms: dict[str, list[str]]) -> Architecture:
    if earlier := starting_card(run):
        return Architecture(**earlier["architecture"])
    channels, spec = [grid.shape[-1] for grid in items[0].tokens], close_up_spec(run)
    channels += [Backbone(spec)(items[0].square).shape[-1]] if spec else []
    return Architecture(run["judges"], channels, run["width"], terms, close_up=bool(spec))


def fit_model(training: Training, architecture: Architecture) -> Trained:
    """A model that is already in the run's checkpoints is not trained again."""
    run, path = training.run, training.checkpoint("model", *_JUDGE_SETTINGS).with_suffix(".pt")
    if not path.exists():
        tensors = _train(training, architecture)
        if loop.accelerator().is_main_process:
            loop.save(path, tensors)
        loop.accelerator().wait_for_everyone()
    tensors = torch.load(path, weights_only=True)
    return Trained(_ensemble(run, _heads(run, architecture, tensors), tensors), tensors)


def _train(training: Training, architecture: Architecture) -> Tensors:
    run, items = training.run, training.items
    tensors = read_tensors(bundle.open_bundle(run["start_from"])) if training.continues else {}
    tensors = {k: v for k, v in tensors.items() if k.startswith((_HEADS, adapters.PREFIX))}
    heads, spec = _heads(run, architecture, tensors), close_up_spec(run)
    fit_localiser(training, heads.localiser)

    tunes = spec is not None and run["tuning"]["epochs"] > 0
    # Altered lesions are for the localiser: the close-up is altered afresh at every step.
    judged = [item for item in items if item.version != ALTERED or item.label == "normal"]
    needed = tunes or architecture.judges == FINDINGS
    lessons = lessons_from(heads, judged, training.title) if needed else []
    if spec and tunes:
        tuned = tune_close_up(training, spec, lessons, adapters.among(tensors))
        tensors |= {adapters.PREFIX + name: value for name, value in tuned.items()}

    ensemble = _ensemble(run, heads, tensors)
    if architecture.judges == FINDINGS:
        vectors = fit_judges.lesson_vectors(ensemble, lessons, training.title)
        fit_judges.fit_finding_judge(training, ensemble, lessons, vectors)
    elif architecture.judges == VIEWS:
        samples = list(dict.fromkeys(item.sample for item in items))
        fit_judges.fit_breast_judge(training, ensemble, breasts_of(samples))
    return tensors | {_HEADS + name: value for name, value in heads.state_dict().items()}


def _heads(run: Run, architecture: Architecture, tensors: Tensors) -> Heads:
    torch.manual_seed(run["seed"])
    heads = Heads(architecture).eval()
    if own := {k.removeprefix(_HEADS): v for k, v in tensors.items() if k.startswith(_HEADS)}:
        heads.load_state_dict(own)
    return heads


def _ensemble(run: Run, heads: Heads, tensors: Tensors) -> Ensemble:
    spec = close_up_spec(run)
    close_up = Backbone(spec, adapters.among(tensors), precision(run)) if spec else None
    return Ensemble([heads], [], close_up)

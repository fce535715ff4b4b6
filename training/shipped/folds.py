"""The steps that every shipped recipe takes for each fold."""

import ast
import hashlib
import inspect
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file, save_file

from breastcad.explainability.gradcam import grad_cam
from breastcad.explainability.regions import Region
from breastcad.imaging.scan import Pixels
from breastcad.models import localiser
from breastcad.models.backbones import BackboneSpec
from breastcad.models.heads import Architecture, Heads
from breastcad.models.scoring import Located, locate
from training.datasets.sample import Sample
from training.features import ALTERED, Item, cache_folder, load_items
from training.recipe import Run
from training.shipped import fit_localiser
from training.shipped.publish import check_destination
from training.splits import assign_folds, subsample


def choose(run: Run, samples: Sequence[Sample]) -> tuple[list[Sample], dict[str, int]]:
    """The samples to use, without the patients that the app offers as examples, and their folds."""
    check_destination(run)
    shown = {name for example in run["examples"] for name in example["images"]}
    kept_out = {sample.group for sample in samples if sample.name in shown}
    chosen = [sample for sample in samples if sample.group not in kept_out]
    if run.quick:
        chosen = subsample(chosen, run["groups_each"], run["seed"])
    folds = assign_folds(chosen, run["folds"], run["seed"])
    run.record({"fold of each group": folds, "kept out as examples": sorted(kept_out)})
    return chosen, folds


def backbones(run: Run) -> list[BackboneSpec]:
    return [BackboneSpec.from_dict(entry) for entry in run["backbones"]]


def training_items(run: Run, samples: Sequence[Sample]) -> list[Item]:
    altered = [sample for sample in samples if sample.source not in run["unaltered_sets"]]
    return [
        item
        for version in run["versions"]
        for item in load_items(altered if version == ALTERED else samples, backbones(run), version)
    ]


def heads_with_localiser(
    run: Run, architecture: Architecture, items: Sequence[Item], title: str
) -> Heads:
    """New heads with a trained localiser: the slow step, so it is cached for a resumed run."""
    torch.manual_seed(run["seed"])
    heads = Heads(architecture).eval()
    path = _cache_path(run, items)
    if not path.exists():
        fit_localiser.fit_localiser(heads.localiser, items, run["epochs"], title)
        path.parent.mkdir(parents=True, exist_ok=True)
        state = {name: value.contiguous() for name, value in heads.localiser.state_dict().items()}
        save_file(state, path.with_suffix(".partial"))
        path.with_suffix(".partial").replace(path)
    heads.localiser.load_state_dict(load_file(path))
    torch.manual_seed(run["seed"])
    return heads


def is_hit(region: Region, item: Item, mask: Pixels) -> bool:
    """Whether the mark lies inside the radiologist's mask, in the original's pixels."""
    x, y = item.framing.point_to_original(*region.peak)
    return bool(mask[int(y), int(x)])


def heatmap_checks(heads: Heads, located: Located, item: Item) -> dict[str, float]:
    """Whether Grad-CAM peaks on the lesion, and whether it still does from an untrained head."""
    assert item.mask is not None
    untrained = [Heads(Architecture("marks", heads.architecture.channels)).eval()]
    heat = grad_cam([heads], located)
    noise = grad_cam(untrained, locate(untrained, item.tokens, item.square))
    inside = cv2.resize(item.mask, heat.shape, interpolation=cv2.INTER_AREA).ravel() > 127
    alike = np.corrcoef(heat.ravel(), noise.ravel())[0, 1] if heat.any() and noise.any() else 0
    return {
        "heat_hit": float(inside[heat.argmax()]),
        "untrained_heat_hit": float(inside[noise.argmax()]),
        "heat_correlation": float(alike),
    }


def _cache_path(run: Run, items: Sequence[Item]) -> Path:
    code = [ast.dump(ast.parse(inspect.getsource(m))) for m in (localiser, fit_localiser)]
    settings = [run[key] for key in ("seed", "epochs", "width", "backbones")]
    key = hashlib.sha1(
        repr((code, settings, [(item.label, item.suspicion) for item in items])).encode()
    )
    for item in items:
        key.update(item.square.tobytes() + (b"" if item.mask is None else item.mask.tobytes()))
    return cache_folder() / "localisers" / f"{key.hexdigest()}.safetensors"

"""The steps that every shipped recipe takes for each fold."""

from collections.abc import Sequence

import cv2
import numpy as np

from breastcad.explainability.gradcam import grad_cam
from breastcad.explainability.regions import Region
from breastcad.imaging.scan import Pixels
from breastcad.models.heads import MARKS, Architecture, Heads
from breastcad.models.scoring import Located, locate
from breastcad.models.specs import BackboneSpec
from breastcad.training import augment
from breastcad.training.datasets.sample import Sample
from breastcad.training.features import ALTERED, LESION_FREE, MEASURED, PLAIN, Item, load_items
from breastcad.training.recipe import Run
from breastcad.training.shipped.publish import check_destination
from breastcad.training.splits import assign_folds, subsample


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


def items_of(run: Run, wanted: dict[Sample, list[str]]) -> list[Item]:
    return load_items(wanted, run["preprocessing"], run["jobs"])


def training_items(run: Run, samples: Sequence[Sample]) -> list[Item]:
    return items_of(run, {sample: _versions(run, sample) for sample in samples})


def _versions(run: Run, sample: Sample) -> list[str]:
    copies = run["copies"]
    if sample.kind.is_mammogram:
        return [PLAIN] + [ALTERED] * copies["altered"]
    if sample.label == "normal":
        return [PLAIN] + [ALTERED] * copies["altered_normal"]
    shares = copies["measured_share"], copies["lesion_free_share"]
    measured, beside = (augment.generator(sample.name).random(2) < shares).tolist()
    return [
        PLAIN,
        *[LESION_FREE] * beside,
        *[ALTERED] * (copies["altered"] * (sample.source not in copies["unaltered_sets"])),
        *[MEASURED] * (measured or sample.source in copies["measured_sets"]),
    ]


def is_hit(region: Region, item: Item, mask: Pixels) -> bool:
    """Whether the mark lies inside the radiologist's mask, in the original's pixels."""
    x, y = item.framing.point_to_original(*region.peak)
    return bool(mask[int(y), int(x)])


def heatmap_checks(heads: Heads, located: Located, item: Item) -> dict[str, float]:
    """Whether Grad-CAM peaks on the lesion, and whether it still does from an untrained head."""
    assert item.mask is not None
    untrained = [Heads(Architecture(MARKS, heads.architecture.whole_image_channels)).eval()]
    heat = grad_cam([heads], located)
    noise = grad_cam(untrained, locate(untrained, item.tokens, item.square))
    inside = cv2.resize(item.mask, heat.shape, interpolation=cv2.INTER_AREA).ravel() > 127
    alike = np.corrcoef(heat.ravel(), noise.ravel())[0, 1] if heat.any() and noise.any() else 0
    return {
        "heat_hit": float(inside[heat.argmax()]),
        "untrained_heat_hit": float(inside[noise.argmax()]),
        "heat_correlation": float(alike),
    }

"""Fit the judge of the CNN's close-up, which says only whether a lesion is malignant."""

from collections.abc import Sequence

import numpy as np
import torch
from tqdm import tqdm

from breastcad.models import scoring
from breastcad.models.close_up import Window
from breastcad.models.encoders.members import Member
from breastcad.models.heads import Heads
from breastcad.training import prompts
from breastcad.training.features import Cached
from breastcad.training.fitting.balance import fair_shares
from breastcad.training.fitting.fit_classifiers import (
    fit_ridge,
    fit_standardiser,
    rows_of,
    set_linear,
)
from breastcad.training.fitting.judge_examples import JudgeExample, overlay_pairs
from breastcad.training.fitting.steps import Training
from breastcad.training.schema import UltrasoundRecipe

_NEAR = 0.5  # the overlap of two windows, as a share of their union


def fit_cnn_judge(
    training: Training[UltrasoundRecipe],
    heads: Heads,
    cnn: Member,
    examples: Sequence[JudgeExample],
) -> None:
    recipe, judge = training.run.recipe, heads.cnn
    lesions = [example for example in examples if example.real]
    cached = Cached(cnn, training.run.environment.cache)
    progress = tqdm(lesions, f"{training.title}: CNN", mininterval=2)
    vectors = torch.stack([scoring.cnn_vector(x.place, cached, _window(x)) for x in progress])
    if not training.continues:
        fit_standardiser(judge, [heads.architecture.cnn_channels], vectors)
    standard = judge.standardise(vectors)
    overlaid, without = overlay_pairs(lesions)
    row = fit_ridge(
        standard,
        torch.tensor([lesion.item.suspicion for lesion in lesions]),
        recipe.ridge,
        rows_of(judge.linear)[0],
        torch.from_numpy(fair_shares([lesion.item.sample for lesion in lesions])),
        recipe.consistency_weight**0.5 * (standard[overlaid] - standard[without]),
    )
    set_linear(judge.linear, row[None])


def _window(lesion: JudgeExample) -> Window:
    """Round the radiologist's outline if that is near, so that every fold shares one close-up.

    The close-up is pooled by the model's own outline all the same. Test images are read through
    the model's own windows, as in the app.
    """
    mask = lesion.item.mask
    if mask is None or mask.max() <= 127:
        return lesion.window
    outlined = Window.around(prompts.main_lesion(mask).astype(np.float32))
    return outlined if _overlap(outlined, lesion.window) >= _NEAR else lesion.window


def _overlap(one: Window, other: Window) -> float:
    sizes = np.array([(one.width, one.height), (other.width, other.height)])
    apart = np.abs([one.x - other.x, one.y - other.y])
    shared = (sizes.mean(0) - apart).clip(0, sizes.min(0)).prod()
    return float(shared / (sizes.prod(1).sum() - shared))

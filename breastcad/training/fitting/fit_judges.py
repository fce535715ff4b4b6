"""Fit the heads that judge a finding or a breast, once the encoders are settled."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np
import torch
from sklearn.model_selection import GroupKFold
from tqdm import tqdm

from breastcad.explainability.regions import find_regions
from breastcad.imaging.scan import View
from breastcad.models import scoring
from breastcad.models.ensemble import Ensemble
from breastcad.models.heads import Architecture
from breastcad.models.scores import LIKENESS, SCORES, Score
from breastcad.training.datasets.cesm import Breast, breasts_of
from breastcad.training.features import ALTERED, PLAIN, Item, suspicion
from breastcad.training.fitting.balance import balanced_shares, fair_shares
from breastcad.training.fitting.fit_classifiers import (
    fit_descriptor,
    fit_fusion,
    fit_ridge,
    fit_standardiser,
    rows_of,
    set_linear,
)
from breastcad.training.fitting.fit_likeness import choose_landmarks, fit_likeness
from breastcad.training.fitting.judge_examples import TRUE_SHARE, JudgeExample, overlay_pairs
from breastcad.training.fitting.steps import Training
from breastcad.training.schema import CesmRecipe, UltrasoundRecipe

Row = TypeVar("Row")
_INNER_FOLDS = 4
_LINEAR_SHARE = 0.5  # of a breast's logit; at full strength, it leaves the fusion nothing to learn


def example_vectors(
    ensemble: Ensemble, examples: Sequence[JudgeExample], title: str
) -> torch.Tensor:
    vectors = []
    for batch in _in_batches(examples, 16, title):
        places = [example.place for example in batch]
        vectors += [each.vector for each in scoring.examine_lesions(places, ensemble.close_up)]
    return torch.stack(vectors)


def fit_finding_judge(
    training: Training[UltrasoundRecipe],
    ensemble: Ensemble,
    examples: Sequence[JudgeExample],
    vectors: torch.Tensor,
) -> None:
    heads, run = ensemble.heads, training.run
    real = torch.tensor([example.real for example in examples])
    if not training.continues:
        fit_standardiser(heads, heads.architecture.channels, vectors[real])
    standard = heads.standardise(vectors)
    samples = [example.item.sample for example in examples]
    overlaid, without = overlay_pairs(examples)
    pairs = standard[overlaid], standard[without]
    calipers = run.recipe.consistency_weight**0.5 * (pairs[0] - pairs[1])
    cancer = [example.real and example.item.label == "malignant" for example in examples]
    emphasis = np.where(cancer, run.recipe.localiser.cancer_emphasis, 1)
    suspicions = torch.tensor([example.item.suspicion for example in examples])
    # For each question: the rows that it is asked of, their answers, and what each counts for.
    truths = {
        "abnormal": (
            torch.ones_like(real),
            real.float(),
            balanced_shares(samples, real.numpy(), TRUE_SHARE, emphasis),
        ),
        "malignant": (real, suspicions, fair_shares(samples)),
    }
    rows = rows_of(heads.linear)
    for weights, output in zip(rows, heads.architecture.outputs, strict=True):
        known, truth, counts = truths[SCORES[output].question]
        shares = torch.from_numpy(counts)
        read = _columns(heads.architecture, SCORES[output], weights)
        if output == LIKENESS:
            if not training.continues:
                choose_landmarks(heads.likeness, standard[known], run.recipe.seed)
            lesions = standard[known], truth[known], shares[known]
            penalties = run.recipe.ridge, run.recipe.consistency_weight
            weights[:] = fit_likeness(heads.likeness, weights, *lesions, pairs, *penalties)
            continue
        weights[read] = fit_ridge(
            standard[known][:, read[:-1]],
            truth[known],
            run.recipe.ridge,
            weights[read],
            shares[known],
            calipers[:, read[:-1]],
        )
    set_linear(heads.linear, rows)

    row_of = {(x.item.sample, x.item.version): row for row, x in enumerate(examples) if x.real}
    for name, terms in heads.architecture.descriptors.items():
        described = {row: sample for (sample, _), row in row_of.items() if name in sample.facts}
        if described and not training.continues:
            given = [sample.facts[name] for sample in described.values()]
            layer, ridge = heads.descriptors[name], run.recipe.descriptor_ridge
            fit_descriptor(layer, standard[list(described)], given, terms, ridge)


def fit_breast_judge(
    training: Training[CesmRecipe], ensemble: Ensemble, items: Sequence[Item]
) -> None:
    heads, run = ensemble.heads, training.run
    breasts = breasts_of(list(dict.fromkeys(item.sample for item in items)))
    copies = [(breast, views) for breast in breasts for views in copies_of(breast, items)]
    pairs = torch.stack(
        [
            scoring.view_pair(views)
            for batch in _in_batches([views for _, views in copies], 8, training.title)
            for views in examine_breasts(ensemble, batch)
        ]
    )
    teaches = torch.tensor([breast.teaches_label for breast, _ in copies])
    if not training.continues:
        fit_standardiser(heads, heads.architecture.channels, pairs[teaches].mean(1))
        for name, terms in heads.architecture.descriptors.items():
            given = {n: term for n, (b, _) in enumerate(copies) if (term := b.fact(name))}
            means = heads.standardise(pairs[list(given)]).mean(1)
            ridge = run.recipe.descriptor_ridge
            fit_descriptor(heads.descriptors[name], means, list(given.values()), terms, ridge)
    pairs, copies = pairs[teaches], [copy for copy in copies if copy[0].teaches_label]
    truth = torch.tensor([[b.label != "normal", suspicion(b.label, b.category)] for b, _ in copies])
    torch.manual_seed(run.recipe.seed)
    if not training.continues:
        *_, last = heads.fusion.head.children()
        assert isinstance(last, torch.nn.Linear)
        set_linear(last, torch.zeros(2, 1 + heads.architecture.width // 4))
    pairs = heads.standardise(pairs)
    start = rows_of(heads.linear)

    def linear(rows: np.ndarray) -> torch.Tensor:
        means = pairs[rows].mean(1)
        fits = zip(truth[rows].T, start / _LINEAR_SHARE, strict=True)
        fitted = [fit_ridge(means, column, run.recipe.ridge, row) for column, row in fits]
        return _LINEAR_SHARE * torch.stack(fitted)

    unseen = torch.zeros(len(pairs), 2, 2)
    groups = [breast.group for breast, _ in copies]
    for rest, held in GroupKFold(min(_INNER_FOLDS, len(set(groups)))).split(groups, None, groups):
        rows = linear(rest)
        unseen[held] = pairs[held] @ rows[:, :-1].T + rows[:, -1]
    set_linear(heads.linear, linear(np.arange(len(pairs))))
    fit_fusion(heads, pairs, unseen, truth, run.recipe.fusion_epochs)


def copies_of(breast: Breast, items: Sequence[Item]) -> list[dict[View, Item]]:
    """The breast's views, once for each version of them."""
    whole = [item for item in items if item.version in (PLAIN, ALTERED)]
    own = [[item for item in whole if item.sample is sample] for sample in breast.views.values()]
    return [dict(zip(breast.views, copy, strict=True)) for copy in zip(*own, strict=False)]


def examine_breasts(
    ensemble: Ensemble, breasts: Sequence[Mapping[View, Item]]
) -> list[dict[View, scoring.Examined]]:
    located = [_locate(ensemble, item) for views in breasts for item in views.values()]
    strongest = [(each, find_regions(each.logits.numpy())[0]) for each in located]
    examined = iter(ensemble.examine_views(strongest))
    return [{view: next(examined) for view in views} for views in breasts]


def _in_batches(rows: Sequence[Row], size: int, title: str) -> Iterator[Sequence[Row]]:
    for first in tqdm(range(0, len(rows), size), f"{title}: features", mininterval=2):
        yield rows[first : first + size]


def _locate(ensemble: Ensemble, item: Item) -> scoring.Located:
    return scoring.locate(ensemble.heads, item.tokens, item.square)


def _columns(architecture: Architecture, score: Score, row: torch.Tensor) -> torch.Tensor:
    """Which of a linear head's weights an output uses. All use the shape and the bias."""
    used = torch.ones(len(row), dtype=torch.bool)
    ends = np.cumsum([0, *architecture.pooled])
    split = ends[len(architecture.whole_image_channels)]
    if score.reads == "whole image":
        used[split : ends[-1]] = False
    elif score.reads == "close-up":
        used[:split] = False
    if score.question == "abnormal":  # the pool of the whole image mostly tells the scanner
        used[ends[1] - architecture.channels[0] : ends[1]] = False
    return used

"""Train and evaluate the bundle for recombined CESM images."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

import pandas as pd
import torch
from tqdm import tqdm

from breastcad.imaging.kinds import Kind
from breastcad.models.heads import Architecture
from breastcad.models.neighbours import index_tensors
from breastcad.training.cards import decide, publish, start
from breastcad.training.cesm import low_energy, recombined_figures
from breastcad.training.cesm.rows import Row, breast_rows
from breastcad.training.datasets.cesm import breasts_of, load_cesm, require_labels, require_outlines
from breastcad.training.datasets.sample import LABELS
from breastcad.training.datasets.site import load_site
from breastcad.training.features import PLAIN, Item, encoded
from breastcad.training.fitting import folds
from breastcad.training.fitting.fit_judges import copies_of
from breastcad.training.fitting.fit_model import architecture_of, fit_ensemble, fit_tensors
from breastcad.training.fitting.steps import Training
from breastcad.training.jobs import side_by_side
from breastcad.training.recipe import Run
from breastcad.training.schema import CesmRecipe


def train(run: Run[CesmRecipe]) -> None:
    run = start.continuing(run)
    policy = start.policy_of(run)
    kind = Kind(run.recipe.kind)
    if policy.start:
        samples = load_site(run.data, kind, run.environment)
    elif kind is Kind.LOW_ENERGY:
        return low_energy.train(run)
    else:
        samples = load_cesm(run.data, kind)
        require_outlines(samples)
        require_labels(samples, LABELS)
    samples, fold_of = folds.choose(run, samples)
    items = folds.training_items(run, samples)
    architecture = architecture_of(run, items, {})
    work: list[Callable[[], Any]] = [
        partial(fit_tensors, Training(run, "All", items), architecture)
    ]
    work += [partial(_test, run, architecture, items, fold_of, k) for k in range(run.recipe.folds)]
    served, *results = side_by_side(work, run.recipe.jobs)
    rows, found, keys = zip(*(breast for fold in results for breast in fold), strict=True)

    table, candidates = pd.DataFrame(rows), pd.DataFrame([row for own in found for row in own])
    table, candidates = decide.apply(decide.cross_fit(table, candidates, policy), candidates)
    table, candidates = publish.as_stored(table), publish.as_stored(candidates)
    details = {
        "kind": kind.value,
        "architecture": asdict(architecture),
        "decisions": asdict(decide.fit_decisions(table, candidates, policy)),
        "prevalence": decide.prevalence(table, policy),
        "must_beat_chance": recombined_figures.HEADLINES,
        "metrics": recombined_figures.summarise(table, candidates),
    }
    tensors = served | index_tensors(torch.stack(keys))
    figure = recombined_figures.plot(table, candidates)
    return publish.write_model(run, samples, tensors, table, candidates, figure, details)


def _test(
    run: Run[CesmRecipe],
    architecture: Architecture,
    items: list[Item],
    fold_of: dict[str, int],
    fold: int,
) -> list[tuple[Row, list[Row], torch.Tensor]]:
    """One fold's breasts, as `breast_rows` gives them, from a model trained on the other folds."""
    title, rest = f"Fold {fold + 1}", [i for i in items if fold_of[i.sample.group] != fold]
    ensemble = fit_ensemble(Training(run, title, rest), architecture)
    held = [i for i in items if fold_of[i.sample.group] == fold and i.version == PLAIN]
    held, tested = encoded(held, ensemble.backbones, run.environment.cache, title), []
    for breast in tqdm(breasts_of([item.sample for item in held]), title, mininterval=2):
        row, found, key = breast_rows(ensemble, breast, copies_of(breast, held)[0])
        tested.append((row | {"fold": fold}, found, key))
    return tested

"""Train and evaluate the bundle for low-energy CESM and ordinary mammograms.

DMID has normal and abnormal breasts from one source. A partial copy of CDD-CESM has only cancers,
so its look would come to mean cancer. It teaches where a lesion lies, and is no part of the
calibration. It teaches presence only through mirrored halves: the part of a breast above or below
its lesion, and the rest, each set beside its own reflection.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import pandas as pd
import torch
from tqdm import tqdm

from breastcad.birads import DENSITIES
from breastcad.imaging.kinds import Kind
from breastcad.models.heads import Architecture
from breastcad.models.neighbours import index_tensors
from breastcad.notes import Why
from breastcad.training.cards import decide, publish, start
from breastcad.training.cesm import low_energy_figures
from breastcad.training.cesm.low_energy_figures import BREAST, IMAGE, UNSEEN
from breastcad.training.cesm.rows import Row, breast_rows
from breastcad.training.datasets.cesm import (
    CDD_CESM,
    breasts_of,
    has_cesm,
    load_cesm,
    require_labels,
    require_outlines,
)
from breastcad.training.datasets.dmid import load_dmid
from breastcad.training.datasets.sample import LABELS, DataError, Sample
from breastcad.training.features import PLAIN, Item, encoded
from breastcad.training.fitting import folds
from breastcad.training.fitting.fit_judges import copies_of
from breastcad.training.fitting.fit_model import architecture_of, fit_ensemble, fit_tensors
from breastcad.training.fitting.steps import Training
from breastcad.training.jobs import side_by_side
from breastcad.training.recipe import Run
from breastcad.training.schema import CesmRecipe

Tested = tuple[Row, list[Row], torch.Tensor]  # as `breast_rows` gives them
_UNMEASURED = (
    "It has seen no normal low-energy image, so how often it calls one tumorous is unmeasured, and "
    "may be high. Its normal breasts are all ordinary mammograms."
)


def train(run: Run[CesmRecipe]) -> None:
    samples, fold_of = folds.choose(run, _samples(run))
    items = folds.training_items(run, samples)
    policy = start.policy_of(run)
    dense = {"density": list(DENSITIES)} if any(s.facts.get("density") for s in samples) else {}
    architecture = architecture_of(run, items, dense)

    def trial(title: str, is_held: Callable[[Sample], bool], units: Sequence[str]) -> Any:
        rest = Training(run, title, [item for item in items if not is_held(item.sample)])
        held = [item for item in items if is_held(item.sample) and item.version == PLAIN]
        return partial(_test, rest, architecture, held, units, fold_of)

    work: list[Callable[[], Any]] = [
        partial(fit_tensors, Training(run, "All", items), architecture)
    ]
    for k in range(run.recipe.folds):
        work.append(trial(f"Fold {k + 1}", lambda s: fold_of[s.group] == k, (BREAST, IMAGE)))  # noqa: B023
    if len({sample.source for sample in samples}) > 1:
        work.append(trial(f"Without {CDD_CESM}", lambda s: s.source == CDD_CESM, (UNSEEN,)))
    served, *results = side_by_side(work, run.recipe.jobs)
    # The breasts come first, as the index of similar cases goes by their rows.
    tested = sorted((x for own in results for x in own), key=lambda x: x[0]["unit"] != BREAST)
    table = pd.DataFrame(row for row, _, _ in tested)
    candidates = pd.DataFrame(row for _, found, _ in tested for row in found)
    table, candidates = decide.apply(decide.cross_fit(table, candidates, policy), candidates)
    table, candidates = publish.as_stored(table), publish.as_stored(candidates)
    metrics = low_energy_figures.summarise(table, candidates)
    details: dict[str, Any] = {
        "kind": Kind.LOW_ENERGY.value,
        "architecture": asdict(architecture),
        "decisions": asdict(decide.fit_decisions(table, candidates, policy)),
        "descriptors_shown": low_energy_figures.descriptors_worth_showing(metrics),
        "prevalence": decide.prevalence(table, policy),
        "must_beat_chance": low_energy_figures.headlines(table),
        "metrics": metrics,
    }
    if not any(sample.source == CDD_CESM and sample.scored for sample in samples):
        details["warnings"] = [Why.FALSE_ALARMS_UNMEASURED.value]
        details["known_failures"] = [_UNMEASURED, *run.recipe.card.known_failures]
    keys = torch.stack([key for row, _, key in tested if row["unit"] == BREAST])
    figure = low_energy_figures.plot(table)
    tensors = served | index_tensors(keys)
    publish.write_model(run, samples, tensors, table, candidates, figure, details)


def _samples(run: Run[CesmRecipe]) -> list[Sample]:
    samples = load_dmid(run.data)
    if has_cesm(run.data):
        samples += load_cesm(run.data, Kind.LOW_ENERGY)
    if not samples:
        raise DataError(f"Found neither DMID nor CDD-CESM under {run.data}.")
    require_outlines(samples)
    require_labels(samples, LABELS, "Or add DMID.")
    normals = Counter(sample.source for sample in samples if sample.label == "normal")
    return [
        sample if normals[sample.source] else replace(sample, scored=False, teaches_label=False)
        for sample in samples
    ]


def _test(
    training: Training[CesmRecipe],
    architecture: Architecture,
    held: Sequence[Item],
    units: Sequence[str],
    fold_of: dict[str, int],
) -> list[Tested]:
    """Each held breast is read whole, or image by image, or both."""
    ensemble, tested = fit_ensemble(training, architecture), []
    held = encoded(held, ensemble.backbones, training.run.environment.cache, training.title)
    samples = [item.sample for item in held]
    cases = [(BREAST, breast) for breast in breasts_of(samples)] if BREAST in units else []
    cases += [(units[-1], breast) for sample in samples for breast in breasts_of([sample])]
    for unit, breast in tqdm(cases, training.title, mininterval=2):
        row, found, key = breast_rows(ensemble, breast, copies_of(breast, held)[0])
        name = row["name"] if unit == BREAST else f"{row['name']}, {unit}"
        labels = {sample.label == "normal" for sample in breast.views.values()}
        row |= {"name": name, "unit": unit, "fold": fold_of[breast.group]}
        row |= {"scored": row["scored"] and unit == BREAST, "classed": breast.classed}
        row["views_agree"] = len(labels) == 1
        tested.append((row, [each | {"name": name} for each in found], key))
    return tested

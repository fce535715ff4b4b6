"""Train and evaluate the ultrasound bundle."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

import pandas as pd
import torch
from tqdm import tqdm

from breastcad.imaging.kinds import Kind
from breastcad.models.heads import Architecture
from breastcad.models.neighbours import index_tensors
from breastcad.training import augment
from breastcad.training.cards import publish, start
from breastcad.training.cards.calls import PASSES
from breastcad.training.datasets.sample import LABELS, DataError, Sample
from breastcad.training.datasets.site import load_site
from breastcad.training.datasets.ultrasound import load_ultrasound
from breastcad.training.features import (
    CALIPERS,
    MIRRORED,
    MISSED_CALIPERS,
    PLAIN,
    TEST_DRAWN,
    Item,
    encoded,
)
from breastcad.training.fitting import folds
from breastcad.training.fitting.fit_model import Tensors, architecture_of, fit_ensemble, fit_tensors
from breastcad.training.fitting.steps import Training
from breastcad.training.jobs import side_by_side
from breastcad.training.recipe import Run
from breastcad.training.schema import UltrasoundRecipe
from breastcad.training.ultrasound import trials, ultrasound_figures
from breastcad.training.ultrasound.rows import candidate_rows, image_row, measured_row, pointed_row
from breastcad.training.ultrasound.trials import BOXED, UNSEEN
from breastcad.training.ultrasound.ultrasound_figures import AUC

Tested = tuple[pd.DataFrame, dict[str, torch.Tensor]]  # candidates, and each image's key
_MIRRORED_EVERY, _DRAWN_EVERY = 12, 4
_SPOT_CHECKS = 250  # of each set's lesions, or about as many, test pointing and the heatmaps


def train(run: Run[UltrasoundRecipe]) -> None:
    run = start.continuing(run)
    policy, earlier = start.policy_of(run), start.starting_card(run)
    if earlier:
        samples = load_site(run.data, Kind.ULTRASOUND, run.environment)
    else:
        samples = load_ultrasound(run.data)
        if missing := " or ".join(sorted(set(LABELS) - {sample.label for sample in samples})):
            raise DataError(
                f"The ultrasound model needs every class, and {run.data} has no {missing} images."
            )
    study = Study.of(run, samples)
    tested_folds = min(run.recipe.folds, run.recipe.tested_folds)
    sets = {sample.source for sample in study.samples}
    work: list[Callable[[], Any]] = [study.fit_served]
    work += [partial(study.test_fold, fold) for fold in range(tested_folds)]
    work += [partial(study.test_set, source) for source in run.recipe.leave_out if source in sets]
    served, *results = side_by_side(work, run.recipe.jobs)

    keys = {name: key for _, own in results for name, key in own.items()}
    plain = [item for item in study.items if item.version == PLAIN and item.sample.name in keys]
    table = pd.DataFrame(
        [image_row(i) | measured_row(i) | {"fold": study.fold_of[i.sample.group]} for i in plain]
    )
    found = pd.concat([rows for rows, _ in results], ignore_index=True)
    is_plain = found.trial == PLAIN
    own = found[is_plain].drop(columns="trial").dropna(axis=1, how="all")
    others = publish.as_stored(found[~is_plain].drop(columns=PASSES).dropna(axis=1, how="all"))
    table, candidates = map(publish.as_stored, trials.with_calls(table, own, others, policy))
    fitted = trials.fitted_details(table, candidates, policy)
    metrics = fitted["metrics"]
    details = {
        "kind": Kind.ULTRASOUND.value,
        "architecture": asdict(study.architecture),
        "tested_folds": tested_folds,
        "descriptors_shown": (earlier and earlier.descriptors_shown)
        or ultrasound_figures.descriptors_worth_showing(metrics),
        "must_beat_chance": [ultrasound_figures.HEADLINE],
        "headline": {
            f"AUC for benign against malignant, {name}": {"section": AUC, "measure": name}
            for name in metrics.get(AUC, {})
            if "," not in name and name != "All sets"
        },
        **fitted,
    }
    tensors = served | index_tensors(torch.stack([keys[name] for name in table.name]))
    figure = ultrasound_figures.plot(table)
    publish.write_table(run, trials.FILE, others)
    publish.write_model(run, study.served, tensors, table, candidates, figure, details)


@dataclass(frozen=True)
class Study:
    """The images of one run, and the models that are trained on parts of them."""

    run: Run[UltrasoundRecipe]
    samples: list[Sample]
    fold_of: dict[str, int]
    items: list[Item]
    redrawn: list[Item]
    architecture: Architecture

    @classmethod
    def of(cls, run: Run[UltrasoundRecipe], samples: list[Sample]) -> "Study":
        samples, fold_of = folds.deal(run, samples, folds.example_groups(run, samples))
        items = folds.training_items(run, samples)
        described = [sample for sample in samples if sample.label != "normal"]
        clean = [sample for sample in described if sample.source in run.recipe.caliper_free_sets]
        drawn = folds.items_of(run, {sample: [CALIPERS, MISSED_CALIPERS] for sample in clean[::2]})
        lesions = [s for s in samples if s.label != "normal" and s.scored and not s.region]
        drawn += folds.items_of(run, {sample: [MIRRORED] for sample in lesions[::_MIRRORED_EVERY]})
        scored = [sample for sample in samples if sample.scored]
        drawn += folds.items_of(run, {sample: [TEST_DRAWN] for sample in scored[::_DRAWN_EVERY]})
        terms = {
            name: given
            for name in run.recipe.descriptors
            if (given := sorted({s.facts[name] for s in described if name in s.facts}))
        }
        return cls(run, samples, fold_of, items, drawn, architecture_of(run, items, terms))

    @property
    def served(self) -> list[Sample]:
        """What the served model learns from: all but the app's examples and the tests' images."""
        apart = folds.example_groups(self.run, self.samples)
        apart |= folds.groups_of(self.samples, self.run.recipe.held_out)
        return [sample for sample in self.samples if sample.group not in apart]

    @cached_property
    def spot_checked(self) -> set[Sample]:
        lesions = [sample for sample in self.samples if sample.label != "normal" and sample.scored]
        sizes = Counter(sample.source for sample in lesions)
        chances = (augment.generator(sample.name, "checked").random() for sample in lesions)
        drawn = zip(lesions, chances, strict=True)
        return {each for each, chance in drawn if chance < _SPOT_CHECKS / sizes[each.source]}

    def fit_served(self) -> Tensors:
        return fit_tensors(self._training("All", set(self.served)), self.architecture)

    def test_fold(self, fold: int) -> Tested:
        held = {sample for sample in self.samples if self.fold_of[sample.group] == fold}
        return self._test(self._training(f"Fold {fold + 1}", set(self.samples) - held), held, PLAIN)

    def test_set(self, source: str) -> Tested:
        held = {sample for sample in self.samples if sample.source == source}
        training = self._training(f"Without {source}", set(self.samples) - held)
        return self._test(training, held, UNSEEN)

    def _training(self, title: str, samples: set[Sample]) -> Training[UltrasoundRecipe]:
        return Training(self.run, title, [item for item in self.items if item.sample in samples])

    def _test(self, training: Training[UltrasoundRecipe], held: set[Sample], trial: str) -> Tested:
        title = training.title
        tested = [i for i in self.items if i.sample in held and i.version == PLAIN]
        tested += [i for i in self.redrawn if i.sample in held and trial == PLAIN]
        ensemble, rows = fit_ensemble(training, self.architecture), []
        keys: dict[str, torch.Tensor] = {}
        tested = encoded(tested, ensemble.backbones, self.run.environment.cache, title)
        for item in tqdm(tested, title, mininterval=2):
            name = trial if item.version == PLAIN else item.version
            in_full = name == PLAIN and item.sample in self.spot_checked
            found, key = candidate_rows(ensemble, item, checked=name == PLAIN, heatmaps=in_full)
            facts = {"drawn_on": float(item.drawn_on)} if name == TEST_DRAWN else {}
            rows += [{"trial": name} | facts | row for row in found]
            if in_full and (pointed := pointed_row(ensemble, item)):
                rows.append({"trial": BOXED} | pointed)
            keys.setdefault(item.sample.name, key)
        return pd.DataFrame(rows), keys

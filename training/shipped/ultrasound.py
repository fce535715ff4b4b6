"""Train and evaluate the ultrasound bundle."""

from dataclasses import dataclass

import pandas as pd
import torch
from tqdm import tqdm

from breastcad.models.heads import Architecture
from training.datasets.sample import Sample
from training.datasets.ultrasound import BREAST
from training.features import CALIPERS, PLAIN, Item
from training.recipe import Run
from training.shipped import folds
from training.shipped.fit_model import architecture_of, fit_model
from training.shipped.steps import Training
from training.shipped.ultrasound_rows import candidate_rows

UNSEEN = "unseen"  # a trial, beside PLAIN and CALIPERS: by a model that saw none of the image's set


@dataclass(frozen=True)
class Study:
    """The images of one run, and the models that are trained on parts of them."""

    run: Run
    samples: list[Sample]
    fold_of: dict[str, int]
    items: list[Item]
    with_calipers: list[Item]
    architecture: Architecture

    @classmethod
    def of(cls, run: Run, samples: list[Sample]) -> "Study":
        samples, fold_of = folds.choose(run, samples)
        items = folds.training_items(run, samples)
        # BrEaST alone is free of calipers, so it shows what adding them does.
        clean = [s for s in samples if s.source == BREAST and s.label != "normal"]
        drawn = folds.items_of(run, {sample: [CALIPERS] for sample in clean})
        terms = {
            name: sorted({s.facts[name] for s in clean}) for name in run["descriptors"] if clean
        }
        return cls(run, samples, fold_of, items, drawn, architecture_of(run, items, terms))

    def test_fold(self, fold: int) -> tuple[pd.DataFrame, dict[str, torch.Tensor]]:
        held = {sample for sample in self.samples if self.fold_of[sample.group] == fold}
        return self._test(f"Fold {fold + 1}", held, PLAIN)

    def test_set(self, source: str) -> pd.DataFrame:
        held = {sample for sample in self.samples if sample.source == source}
        return self._test(f"Without {source}", held, UNSEEN)[0]

    def _test(
        self, title: str, held: set[Sample], trial: str
    ) -> tuple[pd.DataFrame, dict[str, torch.Tensor]]:
        """The held images' candidates, and their keys, from a model trained on the rest."""
        training = Training(self.run, title, [i for i in self.items if i.sample not in held])
        tested = [(trial, i) for i in self.items if i.sample in held and i.version == PLAIN]
        tested += [(CALIPERS, i) for i in self.with_calipers if i.sample in held and trial == PLAIN]
        ensemble, rows, keys = fit_model(training, self.architecture).ensemble, [], {}
        for name, item in tqdm(tested, f"{title}: test", mininterval=2):
            found, key = candidate_rows(ensemble, item, checked=name == PLAIN)
            rows += [{"trial": name} | row for row in found]
            keys.setdefault(item.sample.name, key)
        return pd.DataFrame(rows), keys

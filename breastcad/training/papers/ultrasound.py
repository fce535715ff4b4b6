"""The ultrasound paper's experiments: each model of the recipe on each task and split."""

import functools
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.model_selection import StratifiedGroupKFold

from breastcad.evaluation.card import metrics_markdown
from breastcad.preprocessing.framing import resize
from breastcad.training import loop
from breastcad.training.datasets import ultrasound as sets
from breastcad.training.datasets.own import load_own
from breastcad.training.datasets.sample import DataError, Sample
from breastcad.training.papers import classify, inputs, ultrasound_report
from breastcad.training.papers.assembly import ModelBuilder
from breastcad.training.papers.heads import Dense
from breastcad.training.papers.inputs import Cases
from breastcad.training.papers.ultrasound_report import Outcome
from breastcad.training.recipe import Run
from breastcad.training.splits import Split, hold_out, subsample

_LOADERS: dict[str, Callable[[Path], list[Sample]]] = {
    sets.BUSI: functools.partial(sets.load_busi, as_published=True),
    sets.BUS_BRA: sets.load_bus_bra,
    sets.BREAST: sets.load_breast,
}


def train(run: Run) -> None:
    builder, leader = ModelBuilder(run), loop.accelerator().is_main_process
    outcomes, recorded = [], {}
    for title in run["run"]:
        experiment = run["experiments"][title]
        samples, labels = _labelled(run, experiment["set"], experiment["target"])
        if not samples:
            print(f"Skipping '{title}': {experiment['set']} is not under {run.data}.")
            continue
        if len(set(labels)) < 2:
            raise DataError(f"'{title}' needs two classes or more, and has only {labels[0]}.")
        leaky = experiment.get("leaky", False)
        title += " (image-level split: leaky)" * leaky
        splits = make_splits(samples, labels, leaky, run["seed"])[: experiment["folds"]]
        recorded[title] = [split.named([sample.name for sample in samples]) for split in splits]
        if leader:
            run.record(recorded)
        for name, line in builder.lines.items():
            used = " + ".join(builder.networks[role] for role in line["backbones"])
            job = _Job(run, builder, f"{title}: {name} as {used}", line, sorted(set(labels)))
            outcomes += job.outcomes(experiment, samples, labels, splits)
    if not outcomes:
        raise DataError(f"None of the recipe's data sets is under {run.data}.")
    if leader:
        metrics = ultrasound_report.summarise(outcomes, run["paired"])
        run.write_json("metrics.json", metrics)
        table = pd.concat(outcome.table.assign(experiment=outcome.title) for outcome in outcomes)
        table.to_csv(run.out / "predictions.csv", index=False, float_format="%.5g")
        print(metrics_markdown(metrics))


def make_splits(
    samples: Sequence[Sample], labels: Sequence[str], leaky: bool, seed: int
) -> list[Split]:
    """Five stratified folds, of which the first alone is an 80/20 split.

    `leaky` is the paper's protocol: it splits images, so that a patient or a duplicate can fall on
    both sides. Early stopping uses 15% of the training part either way.
    """
    groups = np.array([str(s.path) if leaky else s.group for s in samples])
    codes = np.unique(labels, return_inverse=True)[1]
    folds = min(5, int(np.bincount(codes).max()), len(set(groups)))
    splits = []
    for rest, test in StratifiedGroupKFold(folds, shuffle=True, random_state=seed).split(
        codes, codes, groups
    ):
        held = hold_out(groups[rest], codes[rest], 0.15, seed)
        splits.append(Split(rest[~held], rest[held], test))
    return splits


class _Job:
    """One model on one experiment."""

    def __init__(
        self, run: Run, builder: ModelBuilder, title: str, line: dict[str, Any], classes: list[str]
    ) -> None:
        self.run, self.builder, self.title, self.line, self.classes = (
            run,
            builder,
            title,
            line,
            classes,
        )

    def outcomes(
        self,
        experiment: dict[str, Any],
        samples: list[Sample],
        labels: list[str],
        splits: list[Split],
    ) -> list[Outcome]:
        images = self._images(samples, labels)
        cases = self.builder.inputs(self.line, images)
        leader, tables, others = loop.accelerator().is_main_process, [], []
        for fold, split in enumerate(splits):
            parts = self.builder.build(
                self.line, functools.partial(Dense, classes=len(self.classes))
            )
            training = cases.subset(
                split.training, inputs.ultrasound_augmentation(self.line["size"])
            )
            job = f"{self.title}, fold {fold + 1}"
            history = classify.fit(
                self.run, job, parts.model, training, cases.subset(split.validation)
            )
            if not leader:
                continue
            seen = {samples[index].group for index in (*split.training, *split.validation)}
            table = self._table(
                parts.model, cases.subset(split.test), [samples[i] for i in split.test]
            )
            tables.append(table.assign(fold=fold, twin_in_training=table.group.isin(seen)))
            if fold == 0:
                first = Outcome(self.title, self.classes, tables[0])
                extras = ultrasound_report.analyse(
                    self.run.out, first, parts, images, cases, split, history
                )
                others = [
                    self._elsewhere(parts.model, name, experiment["target"])
                    for name in experiment.get("also_test", ())
                ]
        if not leader:
            return []
        return [Outcome(self.title, self.classes, pd.concat(tables), extras), *filter(None, others)]

    def _elsewhere(self, model: torch.nn.Module, name: str, target: str) -> Outcome | None:
        samples, labels = _labelled(self.run, name, target)
        if not samples:
            return None
        cases = self.builder.inputs(self.line, self._images(samples, labels))
        title = f"{self.title}, tested on all of {name}"
        return Outcome(title, self.classes, self._table(model, cases, samples))

    def _images(self, samples: Sequence[Sample], labels: Sequence[str]) -> Cases:
        squares = np.stack([resize(sample.pixels(), self.line["size"]) for sample in samples])
        codes = torch.tensor([self.classes.index(label) for label in labels])
        return Cases(torch.from_numpy(squares)[:, None], torch.ones(len(samples), 1), codes)

    def _table(
        self, model: torch.nn.Module, cases: Cases, samples: Sequence[Sample]
    ) -> pd.DataFrame:
        chances = classify.logits_of(model, cases).softmax(1).numpy()
        known = {
            "name": [s.name for s in samples],
            "group": [s.group for s in samples],
            "truth": cases.labels.numpy(),
        }
        return pd.DataFrame(known | {f"p {c}": chances[:, i] for i, c in enumerate(self.classes)})


def _labelled(run: Run, name: str, target: str) -> tuple[list[Sample], list[str]]:
    """A set that has no loader is a path under --data: class folders, or a manifest."""
    samples = _LOADERS[name](run.data) if name in _LOADERS else load_own(run.data / name)
    if target in ("benign or malignant", "birads"):
        samples = [sample for sample in samples if sample.label != "normal"]
    if name in run["shares"]:
        groups, codes = (
            np.array([s.group for s in samples]),
            np.array([s.label == "malignant" for s in samples]),
        )
        picked = hold_out(groups, codes, run["shares"][name], run["seed"])
        samples = list(itertools.compress(samples, picked))
    if run["groups_each"]:
        samples = subsample(samples, run["groups_each"], run["seed"])
    return samples, [s.facts["birads"] if target == "birads" else s.label for s in samples]

"""Folds that never part a patient's images, nor a group of duplicates."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from breastcad.training.datasets.sample import LABELS, Sample

VALIDATION_SHARE = 0.15  # of a paper's training cases, which decide when it stops


@dataclass(frozen=True)
class Split:
    training: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    def named(self, names: Sequence[str]) -> dict[str, list[str]]:
        return {part: [names[row] for row in rows] for part, rows in vars(self).items()}


def assign_folds(samples: Sequence[Sample], folds: int, seed: int) -> dict[str, int]:
    """A fold for each group: the publisher's if it has one, else dealt out by set and label."""
    members = defaultdict(list)
    for sample in samples:
        members[sample.group].append(sample)
    assigned, strata = {}, defaultdict(list)
    # Sets are dealt in the order given, so that a new one at the end moves no other's folds.
    sets = list(dict.fromkeys(sample.source for sample in samples))
    for group, images in sorted(members.items()):
        if images[0].fold is not None:
            assigned[group] = images[0].fold % folds
        else:
            worst = max(LABELS.index(image.label) for image in images)
            scored = any(image.scored for image in images)
            strata[sets.index(images[0].source), worst, scored].append(group)
    rng = np.random.default_rng(seed)
    dealt = [str(group) for key in sorted(strata) for group in rng.permutation(strata[key])]
    return assigned | {group: turn % folds for turn, group in enumerate(dealt)}


def hold_out(groups: np.ndarray, labels: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Pick about that share of the groups, alike in their labels; True for the rows picked."""
    worst: dict[str, int] = {}
    for group, label in zip(groups, labels, strict=True):
        worst[group] = max(worst.get(group, label), label)
    rng = np.random.default_rng(seed)
    picked: list[str] = []
    for label in sorted(set(worst.values())):
        alike = sorted(group for group in worst if worst[group] == label)
        picked += rng.permutation(alike)[: max(round(share * len(alike)), len(alike) > 1)].tolist()
    return np.isin(groups, picked)


def served_split(groups: Sequence[str], labels: np.ndarray, seed: int) -> Split:
    """For the model that is served, which has no test cases."""
    held = hold_out(np.array(groups), labels, VALIDATION_SHARE, seed)
    return Split(np.flatnonzero(~held), np.flatnonzero(held), np.arange(0))


def subsample(samples: Sequence[Sample], groups_each: int, seed: int) -> list[Sample]:
    """A few whole groups of each set and label, for a quick run."""
    strata = defaultdict(set)
    for sample in samples:
        strata[sample.source, sample.kind, sample.label].add(sample.group)
    rng = np.random.default_rng(seed)
    kept = {g for key in sorted(strata) for g in rng.permutation(sorted(strata[key]))[:groups_each]}
    return [sample for sample in samples if sample.group in kept]

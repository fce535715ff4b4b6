"""Every picture that fits or measures the guard, with its embedding and its fold."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import torch
import torch.nn.functional as F
from tqdm import tqdm

from breastcad.imaging.appearance import is_blank
from breastcad.imaging.kinds import Kind, Modality
from breastcad.imaging.load import load_scan
from breastcad.imaging.scan import Pixels, Side
from breastcad.models.guard import guard_square
from breastcad.models.members import load_member
from breastcad.notes import Why
from breastcad.preprocessing import field
from breastcad.preprocessing.prepare import prepare
from breastcad.reading import identify
from breastcad.training.augment import generator
from breastcad.training.datasets.cesm import load_cesm
from breastcad.training.datasets.other_organs import NOT_A_BREAST, load_other_organs
from breastcad.training.datasets.sample import DataError, Sample
from breastcad.training.datasets.ultrasound import load_bus_uclm, load_ultrasound
from breastcad.training.features import ALTERED, PLAIN, cached_tokens
from breastcad.training.recipe import Run
from breastcad.training.shipped import folds
from breastcad.training.shipped.guard_versions import altered, photographed
from breastcad.training.shipped.wrong_inputs import wrong_inputs

OTHER_ORGAN, WRONG = "other organ", "wrong"  # in the `kind` column, beside the three kinds
PHOTOGRAPHED = "photographed"  # in the `version` column


@dataclass(frozen=True, eq=False)
class Pictures:
    samples: list[Sample]
    table: pd.DataFrame
    points: torch.Tensor  # a unit vector for each row
    pixels: list[Callable[[], Pixels]]  # made again when needed: together they are gigabytes


def gather(run: Run) -> Pictures:
    samples, fold_of = _choose(run)
    member = load_member(folds.backbones(run)[0], {}, run.environment)
    rows, points, makers = [], [], []
    for row, make in tqdm(list(_versions(run, samples, fold_of)), "Features", mininterval=2):
        sample = row.pop("sample", None)
        square, looks = _as_it_is(sample) if sample else (guard_square(make()), {})
        rows.append(row | looks | {"blank": is_blank(square)})
        points.append(cached_tokens(square, member, run.environment.cache).flatten().float())
        makers.append(make)
    return Pictures(samples, pd.DataFrame(rows), F.normalize(torch.stack(points)), makers)


def _choose(run: Run) -> tuple[list[Sample], dict[str, int]]:
    """An ultrasound set is a fold of its own, so it is measured as a new hospital would be."""
    cesm = [s for kind in (Kind.RECOMBINED, Kind.LOW_ENERGY) for s in load_cesm(run.data, kind)]
    scans = [*load_ultrasound(run.data), *load_bus_uclm(run.data, flagged=True)]
    others = load_other_organs(run.data)
    breasts, fold_of = folds.choose(run, [*scans, *cesm])
    sets = sorted({sample.source for sample in breasts if sample.kind is Kind.ULTRASOUND})
    if len(sets) != run["folds"]:
        raise DataError(f"The guard needs {run['folds']} ultrasound sets, and found {len(sets)}.")
    fold_of |= {s.group: sets.index(s.source) for s in breasts if s.source in sets}
    if run.quick:
        breasts = _first_few(breasts, lambda s: (s.group, s.kind, s.facts.get("view")), 1)
        others = _first_few(others, lambda sample: sample.group, 1)
        others = _first_few(others, lambda sample: sample.source, run["folds"])
    for turn, group in enumerate(dict.fromkeys(sample.group for sample in others)):
        fold_of[group] = turn % run["folds"]
    return [*breasts, *others], fold_of


def _first_few(samples: list[Sample], key: Callable[[Sample], object], most: int) -> list[Sample]:
    seen: Counter[object] = Counter()
    kept = []
    for sample in samples:
        seen[key(sample)] += 1
        if seen[key(sample)] <= most:
            kept.append(sample)
    return kept


def _versions(
    run: Run, samples: Sequence[Sample], fold_of: dict[str, int]
) -> Iterator[tuple[dict[str, Any], Callable[[], Pixels]]]:
    for sample in samples:
        other = sample.label == NOT_A_BREAST
        row = {"source": sample.source, "name": sample.name, "group": sample.group}
        row |= {"kind": OTHER_ORGAN if other else sample.kind.value}
        placed: dict[str, Any] = row | {"fold": fold_of[sample.group]}
        yield placed | {"version": PLAIN, "sample": sample}, sample.pixels
        if other:
            for copy in range(run["other_organ_copies"]):
                yield placed | {"version": ALTERED}, functools.partial(_copy, sample, ALTERED, copy)
            continue
        for version in (ALTERED, PHOTOGRAPHED):
            if generator(sample.name, version).random() < run[f"{version}_share"]:
                yield placed | {"version": version}, functools.partial(_copy, sample, version)
    for number, (mistake, name, pixels) in enumerate(wrong_inputs(run.data, run["versions_each"])):
        row = {"source": mistake, "name": name, "group": name, "kind": WRONG, "version": PLAIN}
        yield {**row, "fold": number % run["folds"]}, pixels.copy


def _copy(sample: Sample, version: str, *number: int) -> Pixels:
    rng = generator(sample.name, version, *number)
    if not number:
        rng.random()  # the draw that picked this sample
    if version == PHOTOGRAPHED:
        return photographed(sample.pixels(), rng)
    return altered(sample.pixels(), rng, sample.kind is Kind.ULTRASOUND)


def _as_it_is(sample: Sample) -> tuple[Pixels, dict[str, Any]]:
    """The guard's square, and what the checks that need no model make of the image."""
    scan = load_scan(sample.path)
    prepared = prepare(scan.pixels, Modality.ULTRASOUND)
    if sample.label == NOT_A_BREAST:
        return prepared.square, {}
    if sample.kind is Kind.ULTRASOUND:
        modes = [note.why for note in identify.ultrasound_modes(scan, prepared)]
        flags = ("doppler", "split screen", "calipers")
        return prepared.square, {
            "judged_doppler": float(Why.COLOUR_OVERLAY in modes),
            "judged_split": float(Why.SPLIT_SCREEN in modes),
            "judged_sector": float(Why.FAN_SHAPED in modes),
            **{flag: float(sample.facts[flag]) for flag in flags if flag in sample.facts},
        }
    side = Side.RIGHT if field.chest_wall_is_right(field.breast(scan.pixels)[1]) else Side.LEFT
    facts = {"view": sample.facts["view"], "side": sample.facts["side"], "judged_side": side}
    return prepared.square, facts

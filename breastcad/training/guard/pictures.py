"""Every picture that fits or measures the guard, with its embedding and its fold."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from tqdm import tqdm

from breastcad.imaging.appearance import is_blank
from breastcad.imaging.formats.raster import split_colour
from breastcad.imaging.kinds import Kind, Modality
from breastcad.imaging.load import load_scan
from breastcad.imaging.restore import GREY_AIR, restored
from breastcad.imaging.scan import Pixels, Scan, Side, View
from breastcad.models.defects import DEFECTS, plain_signs
from breastcad.models.encoders.members import load_member
from breastcad.models.guard import GuardFeatures
from breastcad.notes import Why
from breastcad.preprocessing import field
from breastcad.preprocessing.prepare import Prepared, prepare
from breastcad.reading.inference import identify
from breastcad.training.augment import generator
from breastcad.training.datasets.cesm import load_cesm
from breastcad.training.datasets.dmid import dmid_images
from breastcad.training.datasets.other_organs import NOT_A_BREAST, load_other_organs
from breastcad.training.datasets.sample import DataError, Sample
from breastcad.training.datasets.ultrasound import load_bus_uclm, load_ultrasound
from breastcad.training.features import ALTERED, PLAIN, cached_tokens
from breastcad.training.fitting import folds
from breastcad.training.guard.defects import TINTED, spoilt
from breastcad.training.guard.versions import altered, photographed
from breastcad.training.guard.wrong_inputs import wrong_inputs
from breastcad.training.recipe import Run
from breastcad.training.schema import GuardRecipe

# In the `kind` column, beside the three kinds. The heads for kind and defects learn the last.
OTHER_ORGAN, WRONG, ORDINARY = "other organ", "wrong", "ordinary mammogram"
PHOTOGRAPHED = "photographed"  # in the `version` column, as are the defects


@dataclass(frozen=True, eq=False)
class Pictures:
    samples: list[Sample]
    table: pd.DataFrame
    features: GuardFeatures  # of every row
    pixels: list[Callable[[], Pixels]]  # made again when needed: together they are gigabytes


def gather(run: Run[GuardRecipe]) -> Pictures:
    samples, fold_of = _choose(run)
    member = load_member(folds.backbones(run)[0], {}, run.environment)
    rows, features, makers = [], [], []
    for row, make in tqdm(list(_versions(run, samples, fold_of)), "Features", mininterval=2):
        sample = row.pop("sample", None)
        scan = load_scan(sample.path) if sample else _as_a_scan(make())
        if sample and sample.ordinary_mammogram:  # some have grey air, which the app makes black
            scan = restored(scan, GREY_AIR)
        prepared = prepare(scan.pixels, Modality.ULTRASOUND)
        square, crop = prepared.square, prepared.framing.box.slices
        looks = _looks(sample, scan, prepared) if sample else {}
        rows.append(
            row | looks | {"blank": is_blank(square), "small": identify.is_too_small(prepared)}
        )
        signs = plain_signs(square, None if scan.colour is None else scan.colour[crop])
        tokens = cached_tokens(square, member, run.environment.cache)
        features.append(GuardFeatures.of(tokens, member.spec, signs))
        makers.append(make)
    stacked = map(torch.stack, zip(*(vars(each).values() for each in features), strict=True))
    return Pictures(samples, pd.DataFrame(rows), GuardFeatures(*stacked), makers)


def _as_a_scan(pixels: Pixels) -> Scan:
    return Scan(Path(), "", *split_colour(pixels))


def _choose(run: Run[GuardRecipe]) -> tuple[list[Sample], dict[str, int]]:
    """An ultrasound set is a fold of its own, so it is measured as a new hospital would be."""
    cesm = [s for kind in (Kind.RECOMBINED, Kind.LOW_ENERGY) for s in load_cesm(run.data, kind)]
    scans = [*load_ultrasound(run.data), *load_bus_uclm(run.data, flagged=True)]
    others = load_other_organs(run.data)
    breasts, fold_of = folds.choose(run, [*scans, *cesm])
    sets = sorted({sample.source for sample in breasts if sample.kind is Kind.ULTRASOUND})
    if len(sets) != run.recipe.folds:
        raise DataError(
            f"The guard needs {run.recipe.folds} ultrasound sets, and found {len(sets)}."
        )
    fold_of |= {s.group: sets.index(s.source) for s in breasts if s.source in sets}
    if run.quick:
        breasts = _first_few(breasts, lambda s: (s.group, s.kind, s.facts.get("view")), 1)
        others = _first_few(others, lambda sample: sample.group, 1)
        others = _first_few(others, lambda sample: sample.source, run.recipe.folds)
    for turn, group in enumerate(dict.fromkeys(sample.group for sample in others)):
        fold_of[group] = turn % run.recipe.folds
    # CDD-CESM is one hospital's, so ordinary mammograms stand for another's, in one fold.
    ordinary = [] if run.quick else dmid_images(run.data)
    fold_of |= {sample.group: run.recipe.folds - 1 for sample in ordinary}
    return [*breasts, *others, *ordinary], fold_of


def _first_few(samples: list[Sample], key: Callable[[Sample], object], most: int) -> list[Sample]:
    seen: Counter[object] = Counter()
    kept = []
    for sample in samples:
        seen[key(sample)] += 1
        if seen[key(sample)] <= most:
            kept.append(sample)
    return kept


def _versions(
    run: Run[GuardRecipe], samples: Sequence[Sample], fold_of: dict[str, int]
) -> Iterator[tuple[dict[str, Any], Callable[[], Pixels]]]:
    alike = defaultdict(list)
    for sample in samples:
        alike[sample.source, sample.kind, fold_of[sample.group]].append(sample)
    sizes = Counter((sample.source, sample.kind) for sample in samples)
    for sample in samples:
        other = sample.label == NOT_A_BREAST
        row = {"source": sample.source, "name": sample.name, "group": sample.group}
        row["kind"] = _kind_of(sample)
        placed: dict[str, Any] = row | {"fold": fold_of[sample.group]}
        yield placed | {"version": PLAIN, "sample": sample}, sample.pixels
        if other:
            for copy in range(run.recipe.other_organ_copies):
                yield placed | {"version": ALTERED}, functools.partial(_copy, sample, ALTERED, copy)
            continue
        for version in _defects_of(sample):
            if (
                generator(sample.name, version).random() * sizes[sample.source, sample.kind]
                < run.recipe.defects_each
            ):
                peers = alike[sample.source, sample.kind, fold_of[sample.group]]
                yield (
                    placed | {"version": version},
                    functools.partial(_spoilt, sample, version, peers),
                )
        shares = {ALTERED: run.recipe.altered_share, PHOTOGRAPHED: run.recipe.photographed_share}
        for version, share in shares.items():
            if not sample.ordinary_mammogram and generator(sample.name, version).random() < share:
                yield placed | {"version": version}, functools.partial(_copy, sample, version)
    for number, (mistake, name, pixels) in enumerate(
        wrong_inputs(run.data, run.recipe.versions_each)
    ):
        row = {"source": mistake, "name": name, "group": name, "kind": WRONG, "version": PLAIN}
        yield {**row, "fold": number % run.recipe.folds}, pixels.copy


def _kind_of(sample: Sample) -> str:
    if sample.label == NOT_A_BREAST:
        return OTHER_ORGAN
    return ORDINARY if sample.ordinary_mammogram else sample.kind.value


def _defects_of(sample: Sample) -> list[str]:
    """A CC view that is upside down is as good as any other."""
    has_a_top = sample.kind is Kind.ULTRASOUND or sample.facts.get("view") == View.MLO
    versions = [each.value for each in DEFECTS if has_a_top or each is not Why.UPSIDE_DOWN]
    return [*versions, TINTED] if sample.kind is Kind.ULTRASOUND else versions


def _spoilt(sample: Sample, version: str, peers: Sequence[Sample]) -> Pixels:
    rng = generator(sample.name, version, "spoilt")
    others = rng.integers(len(peers), size=3 if version == Why.SEVERAL_PICTURES else 0)
    return spoilt(sample.pixels(), [peers[other].pixels() for other in others], version, rng)


def _copy(sample: Sample, version: str, *number: int) -> Pixels:
    rng = generator(sample.name, version, *number)
    if not number:
        rng.random()  # the draw that picked this sample
    if version == PHOTOGRAPHED:
        return photographed(sample.pixels(), rng)
    return altered(sample.pixels(), rng, sample.kind is Kind.ULTRASOUND)


def _looks(sample: Sample, scan: Scan, prepared: Prepared) -> dict[str, Any]:
    """What the checks that need no model make of a real image."""
    if sample.label == NOT_A_BREAST or sample.ordinary_mammogram:
        return {}
    if sample.kind is Kind.ULTRASOUND:
        modes = [note.why for note in identify.ultrasound_modes(scan, prepared)]
        flags = ("doppler", "split screen", "calipers")
        return {
            "judged_doppler": float(Why.COLOUR_OVERLAY in modes),
            "judged_split": float(Why.SPLIT_SCREEN in modes),
            "judged_sector": float(Why.FAN_SHAPED in modes),
            **{flag: float(sample.facts[flag]) for flag in flags if flag in sample.facts},
        }
    side = Side.RIGHT if field.chest_wall_is_right(field.breast(scan.pixels)[1]) else Side.LEFT
    return {"view": sample.facts["view"], "side": sample.facts["side"], "judged_side": side}

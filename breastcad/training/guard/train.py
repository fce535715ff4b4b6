"""Fit and measure the guard. Each round leaves out an ultrasound set and a share of the rest."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

from breastcad.errors import RefusedError
from breastcad.imaging.formats.raster import split_colour
from breastcad.imaging.kinds import MAMMOGRAMS, Kind, Modality
from breastcad.imaging.scan import Labels, Pixels, Scan, View
from breastcad.models import defects
from breastcad.models.guard import KINDS, OTHER_ORGAN_HEAD, PHOTOGRAPHED_HEAD, Guard, distances
from breastcad.models.verdict import GuardVerdict
from breastcad.notes import Why
from breastcad.preprocessing.field import is_breast_shaped
from breastcad.reading.sorting.kind import decide_kind
from breastcad.training.cards import publish
from breastcad.training.datasets.other_organs import CAROTID
from breastcad.training.features import PLAIN
from breastcad.training.guard.defects import TINTED, fit_head
from breastcad.training.guard.guard_figures import (
    BY_BLOCKS,
    CAUGHT,
    CAUTIONED,
    NOT_BREAST_IMAGES,
    READ,
    REFUSED,
    is_ordinary,
    is_split,
    plot,
    summarise,
)
from breastcad.training.guard.pictures import (
    ORDINARY,
    OTHER_ORGAN,
    PHOTOGRAPHED,
    WRONG,
    Pictures,
    gather,
)
from breastcad.training.recipe import Run
from breastcad.training.schema import GuardRecipe

_UNTAGGED = Scan(Path("image"), "image", np.zeros((1, 1), np.uint8))


def train(run: Run[GuardRecipe]) -> None:
    pictures = gather(run)
    table, points = pictures.table, pictures.features.point
    fitting = table[table.kind != WRONG]
    results: dict[int, dict[str, Any]] = {}
    for fold, held in table.groupby("fold"):
        rows = fitting[fitting.fold != fold]
        guard = _fit(run, rows, pictures)
        results |= {index: _measure(guard, pictures, index) for index in held.index}
        # We have no thyroid scans. Necks that the guard never learnt are the nearest stand-in.
        unaware = _with_organ_head(
            run, guard, _without_defects(rows[rows.source != CAROTID]), points
        )
        for index in held.index[held.source == CAROTID]:
            results[index]["if never learnt"] = _measure(unaware, pictures, index)["in ultrasound"]
    for index, kind in _ordinary_by_blocks(run, guard, fitting, pictures).items():
        results[index][BY_BLOCKS] = kind
    table = publish.as_stored(table.join(pd.DataFrame.from_dict(results, orient="index")))
    guard = _fit(run, fitting, pictures)
    details = {
        "preprocessing": Kind.ULTRASOUND.traits.preprocessings[0],
        "labels": KINDS,
        "decisions": {name: limit for name, limit in vars(guard).items() if name != "tensors"},
        "must_beat_chance": [{"section": CAUGHT, "measure": NOT_BREAST_IMAGES, "chance": 0.5}],
        "metrics": summarise(table),
    }
    publish.write_bundle(run, pictures.samples, guard.tensors, table, plot(table), details)


def _ordinary_by_blocks(
    run: Run[GuardRecipe], guard: Guard, fitting: pd.DataFrame, pictures: Pictures
) -> dict[int, str | None]:
    """Each ordinary mammogram's kind, by a head that learnt others from its hospital."""
    ordinary = fitting[(fitting.kind == ORDINARY) & (fitting.version == PLAIN)]
    kinds: dict[int, str | None] = {}
    for _, held in ordinary.groupby(pd.factorize(ordinary.group)[0] % run.recipe.folds):
        head = _fit_kind(run, fitting.drop(held.index), pictures.features.point)
        aware = replace(guard, tensors=guard.tensors | {"kind": head})
        kinds |= {index: _measure(aware, pictures, index)["read as"] for index in held.index}
    return kinds


def _measure(guard: Guard, pictures: Pictures, index: int) -> dict[str, Any]:
    """The guard's verdict, and what the app does with it in each tab, with no tags and no name."""
    shaped = functools.partial(_is_breast_shaped, pictures.pixels[index])
    verdict = guard.judge(pictures.features[index], shaped)
    blank, small = pictures.table.blank[index], pictures.table.small[index]
    return {
        "judged": verdict.kind.value,
        "read as": _kind_read(verdict),
        "distance": round(verdict.distance, 4),
        "mlo": round(verdict.mlo, 4),
        "judged_photograph": float(verdict.photographed),
        "defect": verdict.defect or (Why.LITTLE_DETAIL if small else None),
        **{f"in {tab}": REFUSED if blank else _outcome(verdict, tab, small) for tab in Modality},
    }


def _is_breast_shaped(pixels: Callable[[], Pixels]) -> bool:
    return is_breast_shaped(split_colour(pixels())[0])


def _kind_read(verdict: GuardVerdict) -> str | None:
    try:
        return decide_kind(_UNTAGGED, Labels(), verdict)[0].value
    except RefusedError:
        return None


def _outcome(verdict: GuardVerdict, tab: Modality, small: bool) -> str:
    try:
        _, cautions = decide_kind(_UNTAGGED, Labels(tab), verdict)
    except RefusedError:
        return REFUSED
    return CAUTIONED if cautions or small else READ


def _fit(run: Run[GuardRecipe], every: pd.DataFrame, pictures: Pictures) -> Guard:
    rows, points = _without_defects(every), pictures.features.point
    breasts = rows[_is_real_breast(rows)]
    mammograms = breasts[breasts.kind.isin(MAMMOGRAMS)]
    tensors = {
        "kind": _fit_kind(run, every, points),
        "view": _fit_head(points, mammograms.view == View.MLO, run.recipe.ridge),
        PHOTOGRAPHED_HEAD: _fit_rare(run, points, rows.version == PHOTOGRAPHED),
    }
    apart, cesm_apart = [], []
    for kind, alike in breasts.groupby("kind"):
        tensors[f"prototypes.{kind}"] = _prototypes(run, points[alike.index])
        for fold, held in alike.groupby("fold"):
            others = _prototypes(run, points[alike.index[alike.fold != fold]])
            apart.append(distances(points[held.index], others))
            if kind in MAMMOGRAMS:
                cesm_apart.append(apart[-1])
    # The limit for refusing any kind is set by how far one hospital's ultrasound lies from
    # another's, which leaves room for CESM from hospitals that we have no images of.
    unusual = float(torch.cat(apart).quantile(run.recipe.usual_share))
    cesm = torch.cat(cesm_apart).quantile(
        torch.tensor([run.recipe.usual_share, run.recipe.shapeless_share])
    )
    limits = (unusual, unusual * run.recipe.foreign_factor, *cesm.tolist())
    guard = Guard(tensors, *(round(limit, 4) for limit in limits))
    guard = _with_organ_head(run, replace(guard, photographed_from=0.0), rows, points)
    return _with_defect_head(run, guard, every, pictures)


def _fit_kind(run: Run[GuardRecipe], rows: pd.DataFrame, points: torch.Tensor) -> torch.Tensor:
    """An ordinary mammogram is read as a low-energy one, so it is learnt as one."""
    kinds = rows.kind[rows.version == PLAIN].replace(ORDINARY, Kind.LOW_ENERGY.value)
    return _fit_head(points, kinds[kinds.isin(KINDS)].map(KINDS.index), run.recipe.ridge)


def _without_defects(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[~rows.version.isin([*defects.DEFECTS, TINTED]) & (rows.kind != ORDINARY)]


def _with_defect_head(
    run: Run[GuardRecipe], guard: Guard, rows: pd.DataFrame, pictures: Pictures
) -> Guard:
    """Its limits too are set by the ordinary images of hospitals that a head was not fitted on."""
    version = rows.version.mask(is_split(rows), Why.SEVERAL_PICTURES)
    classes = version.map({name: n for n, name in enumerate(defects.DEFECTS, 1)}).fillna(0)
    shares = rows.groupby(["source", "kind", "version"]).name.transform("size") ** -0.5

    def fitted(own: pd.Index) -> dict[str, torch.Tensor]:
        truth, weights = torch.tensor(classes[own].to_numpy()), torch.tensor(shares[own].to_numpy())
        steps, seed = run.recipe.defect_steps, run.recipe.seed
        return fit_head(pictures.features[own], truth.long(), weights.float(), steps, seed)

    logits = []
    for fold, held in rows[is_ordinary(rows)].groupby("fold"):
        head, own = fitted(rows.index[rows.fold != fold]), pictures.features[held.index]
        logits.append(defects.logits(head, own.features, own.tokens))
    wanted = torch.tensor([run.recipe.clear_of_defect_share, run.recipe.not_defective_share])
    maybe, surely = defects.suspicion(torch.cat(logits)).quantile(wanted).tolist()
    tensors = guard.tensors | fitted(rows.index)
    return replace(
        guard, tensors=tensors, maybe_defect_from=round(maybe, 4), defect_from=round(surely, 4)
    )


def _with_organ_head(
    run: Run[GuardRecipe], guard: Guard, rows: pd.DataFrame, points: torch.Tensor
) -> Guard:
    """Its limits are set by the breast images of hospitals that a head was not fitted on."""
    rows = rows[rows.version != PHOTOGRAPHED]
    other, logits = rows.kind == OTHER_ORGAN, []
    for fold, held in rows[_is_real_breast(rows)].groupby("fold"):
        head = _fit_rare(run, points, other[rows.fold != fold])[0]
        logits.append(points[held.index] @ head[:-1] + head[-1])
    shares = torch.tensor([run.recipe.clear_of_other_organ_share, run.recipe.not_other_organ_share])
    maybe, surely = torch.cat(logits).quantile(shares).tolist()
    return replace(
        guard,
        tensors=guard.tensors | {OTHER_ORGAN_HEAD: _fit_rare(run, points, other)},
        maybe_other_organ_from=round(maybe, 4),
        other_organ_from=round(surely, 4),
    )


def _is_real_breast(rows: pd.DataFrame) -> pd.Series:
    return rows.kind.isin(KINDS) & (rows.version == PLAIN)


def _fit_rare(run: Run[GuardRecipe], points: torch.Tensor, truth: pd.Series) -> torch.Tensor:
    return _fit_head(points, truth, run.recipe.rare_ridge, class_weight="balanced")


def _fit_head(
    points: torch.Tensor, truth: pd.Series, ridge: float, class_weight: str | None = None
) -> torch.Tensor:
    """Rows of weights with the bias last: one row for two classes, else one for each class."""
    # Unit vectors give small gradients, so a looser tolerance stops far short of the optimum.
    model = LogisticRegression(C=1 / ridge, class_weight=class_weight, max_iter=500, tol=1e-5)
    model.fit(points[truth.index].numpy(), truth)
    return torch.from_numpy(np.column_stack([model.coef_, model.intercept_])).float()


def _prototypes(run: Run[GuardRecipe], points: torch.Tensor) -> torch.Tensor:
    count = max(1, min(run.recipe.prototypes, len(points) // 3))
    clusters = KMeans(count, n_init=1, random_state=run.recipe.seed).fit(points.numpy())
    return F.normalize(torch.from_numpy(np.asarray(clusters.cluster_centers_)).float())

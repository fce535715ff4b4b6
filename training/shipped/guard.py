"""Fit and measure the guard. Each round leaves out an ultrasound set and some CESM patients."""

import functools
from typing import Any

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from matplotlib.figure import Figure
from sklearn.cluster import KMeans
from tqdm import tqdm

from breastcad.evaluation import plots
from breastcad.evaluation.metrics import Metrics, defined
from breastcad.imaging.appearance import is_blank, is_sector, is_split_screen
from breastcad.imaging.scan import Kind, Modality, Pixels, Side, View
from breastcad.models.guard import KINDS, Guard, distances, guard_square
from breastcad.preprocessing import field
from breastcad.preprocessing.prepare import PREPROCESSING
from training.datasets.cesm import load_cesm
from training.datasets.sample import DataError, Sample
from training.datasets.ultrasound import load_ultrasound
from training.features import cached_tokens
from training.recipe import Run
from training.shipped import folds, publish
from training.shipped.figures import share
from training.shipped.fit_classifiers import fit_logistic
from training.shipped.wrong_inputs import wrong_inputs

CAUGHT = "Wrong inputs refused, with their tags stripped"


def train(run: Run) -> None:
    cesm = [s for kind in (Kind.RECOMBINED, Kind.LOW_ENERGY) for s in load_cesm(run.data, kind)]
    samples, fold_of = folds.choose(run, [*load_ultrasound(run.data), *cesm])
    sets = sorted({sample.source for sample in samples if sample.kind is Kind.ULTRASOUND})
    if len(sets) != run["folds"]:
        raise DataError(f"The guard needs {run['folds']} ultrasound sets, and found {len(sets)}.")
    rows, embeddings = [], []
    for sample in tqdm(samples, "Features", mininterval=2):
        pixels = sample.pixels()
        fold = sets.index(sample.source) if sample.source in sets else fold_of[sample.group]
        embedding, looks = _embed(run, pixels)
        rows.append(_facts(sample, pixels) | looks | {"fold": fold})
        embeddings.append(embedding)
    real = len(rows)
    for number, (mistake, name, pixels) in enumerate(wrong_inputs(run.data, run["versions_each"])):
        embedding, looks = _embed(run, pixels)
        row = {"source": mistake, "name": name, "group": name, "kind": "wrong"} | looks
        rows.append(row | {"fold": number % len(sets)})
        embeddings.append(embedding)

    table, points = pd.DataFrame(rows), torch.stack(embeddings)
    for fold, held in table.groupby("fold"):
        guard = _fit(run, table[:real][table.fold[:real] != fold], points)
        for index in held.index:
            verdict = guard.judge(
                points[index], functools.partial(bool, table.breast_shaped[index])
            )
            table.loc[index, ["judged", "distance", "unusual", "foreign", "mlo"]] = [
                verdict.kind.value,
                verdict.distance,
                float(verdict.unusual),
                float(verdict.foreign),
                verdict.mlo,
            ]
    table = publish.as_stored(table)
    guard = _fit(run, table[:real], points)
    details = {
        "preprocessing": PREPROCESSING[Modality.ULTRASOUND],
        "labels": KINDS,
        "decisions": {name: limit for name, limit in vars(guard).items() if name != "tensors"},
        "must_beat_chance": [
            {"section": CAUGHT, "measure": "All but the other tab's", "chance": 0.5}
        ],
        "metrics": summarise(table),
    }
    publish.write_bundle(run, samples, guard.tensors, table, plot(table), details)


def summarise(table: pd.DataFrame) -> Metrics:
    real, wrong = table[table.kind != "wrong"], table[table.kind == "wrong"]
    mammograms, scans = real[real.kind != Kind.ULTRASOUND], real[real.kind == Kind.ULTRASOUND]
    unfit = (table.foreign > 0) | table.blank
    crossed = (table.judged == Kind.ULTRASOUND) != (table.kind == Kind.ULTRASOUND)
    sets = {f"{source}, {kind}": rows for (source, kind), rows in real.groupby(["source", "kind"])}
    return defined(
        {
            "Real images refused": {
                name: share(rows, unfit | crossed) for name, rows in sets.items()
            },
            "Real images flagged as unusual": {n: share(r, table.unusual) for n, r in sets.items()},
            CAUGHT: {str(name): share(rows, unfit) for name, rows in wrong.groupby("source")}
            | {
                "All but the other tab's": share(wrong, unfit),
                "ultrasound in the CESM tab": share(scans, unfit | ~crossed),
                "CESM in the ultrasound tab": share(mammograms, unfit | ~crossed),
            },
            "Sorting from pixels alone": {
                "CESM kind right": share(mammograms, table.judged == table.kind),
                "View right": share(mammograms, (table.mlo > 0.5) == (table.view == View.MLO)),
                "Side right": share(mammograms, table.side == table.judged_side),
                "Ultrasound images taken for a split screen": share(scans, table.split),
                "Ultrasound images taken for a fan-shaped scan": share(scans, table.sector),
            },
        }
    )


def plot(table: pd.DataFrame) -> Figure:
    figure, (axes,) = plots.panels(1)
    for kind, rows in table.groupby("kind"):
        axes.hist(rows.distance, 40, range=(0, 1), density=True, histtype="step", label=str(kind))
    plots.finish(axes, "Images that it was not fitted on", "Distance from training data", "Density")
    return figure


def _facts(sample: Sample, pixels: Pixels) -> dict[str, Any]:
    row = {"source": sample.source, "name": sample.name, "group": sample.group, "kind": sample.kind}
    if sample.kind is Kind.ULTRASOUND:
        crop = pixels[field.ultrasound_field(pixels).slices]
        return row | {
            "split": float(is_split_screen(crop)),
            "sector": float(is_sector(guard_square(pixels))),
        }
    side = Side.RIGHT if field.chest_wall_is_right(field.breast(pixels)[1]) else Side.LEFT
    return row | {"view": sample.facts["view"], "side": sample.facts["side"], "judged_side": side}


def _embed(run: Run, pixels: Pixels) -> tuple[torch.Tensor, dict[str, bool]]:
    square = guard_square(pixels)
    embedding = cached_tokens(square, folds.backbones(run)[0]).flatten().float()
    looks = {"blank": is_blank(square), "breast_shaped": field.is_breast_shaped(pixels)}
    return F.normalize(embedding, dim=0), looks


def _fit(run: Run, rows: pd.DataFrame, points: torch.Tensor) -> Guard:
    mammograms = rows[rows.kind != Kind.ULTRASOUND]
    tensors = {
        "kind": fit_logistic(points[rows.index], rows.kind.map(KINDS.index), run["ridge"]),
        "view": fit_logistic(points[mammograms.index], mammograms.view == View.MLO, run["ridge"]),
    }
    apart, cesm_apart = [], []
    for kind, alike in rows.groupby("kind"):
        tensors[f"prototypes.{kind}"] = _prototypes(run, points[alike.index])
        for fold, held in alike.groupby("fold"):
            others = _prototypes(run, points[alike.index[alike.fold != fold]])
            apart.append(distances(points[held.index], others))
            cesm_apart += apart[-1:] * (kind != Kind.ULTRASOUND)
    # The limit for refusing any kind is set by how far one hospital's ultrasound lies from
    # another's, which leaves room for CESM from hospitals that we have no images of.
    unusual = float(torch.cat(apart).quantile(run["usual_share"]))
    cesm = torch.cat(cesm_apart).quantile(
        torch.tensor([run["usual_share"], run["shapeless_share"]])
    )
    limits = (unusual, unusual * run["foreign_factor"], *cesm.tolist())
    return Guard(tensors, *(round(limit, 4) for limit in limits))


def _prototypes(run: Run, points: torch.Tensor) -> torch.Tensor:
    count = max(1, min(run["prototypes"], len(points) // 3))
    clusters = KMeans(count, n_init=1, random_state=run["seed"]).fit(points.numpy())
    return F.normalize(torch.from_numpy(np.asarray(clusters.cluster_centers_)).float())

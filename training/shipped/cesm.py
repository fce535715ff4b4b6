"""Train and evaluate a CESM bundle: a dual-view classifier, or a localiser alone."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import torch

from breastcad.explainability.regions import find_regions
from breastcad.imaging.scan import Kind, Modality, View
from breastcad.models import scoring
from breastcad.models.heads import BREAST, MARKS, Architecture, Heads
from breastcad.models.neighbours import index_tensors, lesion_key
from breastcad.preprocessing.prepare import PREPROCESSING
from training.datasets.cesm import Breast, breasts_of, load_cesm, require_labels
from training.datasets.sample import LABELS, DataError, Sample
from training.features import PLAIN, Item, suspicion
from training.recipe import Run
from training.shipped import cesm_figures, decide, fit_classifiers, folds, publish


def train(run: Run) -> None:
    samples = load_cesm(run.data, Kind(run["kind"]))
    if not any(sample.masks or sample.shapes for sample in samples):
        raise DataError(
            "The localiser needs outlines: put Radiology_hand_drawn_segmentations_v2.csv beside "
            "the full-size images."
        )
    if run["judges"] == MARKS:
        samples = [s for s in samples if s.label == "malignant" and (s.masks or s.shapes)]
    else:
        require_labels(samples, LABELS)
    samples, fold_of = folds.choose(run, samples)
    items = folds.training_items(run, samples)
    versions: dict[str, dict[Sample, Item]] = defaultdict(dict)
    for item in items:
        versions[item.version][item.sample] = item
    breasts = breasts_of(samples)
    architecture = Architecture(run["judges"], [t.shape[-1] for t in items[0].tokens], run["width"])

    members, rows, keys = [], [], []
    for fold in range(run["folds"]):
        training = [item for item in items if fold_of[item.sample.group] != fold]
        members.append(
            heads := folds.heads_with_localiser(run, architecture, training, f"Fold {fold + 1}")
        )
        if architecture.judges == BREAST:
            _fit_judges(run, heads, [b for b in breasts if fold_of[b.group] != fold], versions)
        for breast in (b for b in breasts if fold_of[b.group] == fold):
            row, key = _evaluate(heads, breast, versions[PLAIN])
            rows.append(row | {"fold": fold})
            keys.append(key)

    table = pd.DataFrame(rows)
    table = publish.as_stored(decide.cross_fit(table, "cesm") if run["judges"] == BREAST else table)
    details: dict[str, Any] = {
        "preprocessing": PREPROCESSING[Modality.CESM],
        "architecture": asdict(architecture),
        "folds": len(members),
        "must_beat_chance": cesm_figures.headlines(table),
        "metrics": cesm_figures.summarise(table),
    }
    if architecture.judges == BREAST:
        details["labels"] = LABELS
        details["decisions"] = asdict(decide.fit_decisions(table, "cesm"))
        details["prevalence"] = {
            "abnormal": round((table.label != "normal").mean(), 3),
            "malignant": round((table.label == "malignant").mean(), 3),
        }
    tensors = torch.nn.ModuleList(members).state_dict() | index_tensors(torch.stack(keys))
    publish.write_bundle(run, samples, tensors, table, cesm_figures.plot(table), details)


def _fit_judges(
    run: Run, heads: Heads, breasts: Sequence[Breast], versions: dict[str, dict[Sample, Item]]
) -> None:
    pairs, labels = [], []
    for items in versions.values():
        for breast in breasts:
            views = _locate(heads, breast, items)
            pairs.append(scoring.view_pair({v: scoring.view_vector(x) for v, x in views.items()}))
            labels.append(
                [float(breast.label != "normal"), suspicion(breast.label, breast.category)]
            )
    stacked, truth = torch.stack(pairs), torch.tensor(labels)
    standard = fit_classifiers.fit_standardiser(heads, stacked.mean(1))
    fit_classifiers.set_linear(
        heads.linear, fit_classifiers.fit_ridge(standard, truth, run["ridge"])
    )
    fit_classifiers.fit_fusion(heads, heads.standardise(stacked), truth, run["fusion_epochs"])


def _locate(heads: Heads, breast: Breast, items: dict[Sample, Item]) -> dict[View, scoring.Located]:
    return {
        view: scoring.locate([heads], items[sample].tokens, items[sample].square)
        for view, sample in breast.views.items()
    }


def _evaluate(
    heads: Heads, breast: Breast, items: dict[Sample, Item]
) -> tuple[dict[str, Any], torch.Tensor]:
    views, first = _locate(heads, breast, items), next(iter(breast.views.values()))
    row: dict[str, Any] = {"source": first.source, "name": first.name, "group": breast.group}
    row |= {"label": breast.label, "scored": True, "views": len(views)}
    row |= {"scanner": first.facts["scanner"], "type": first.facts["type"]}
    row["birads"] = breast.category
    for view in View:
        row |= dict.fromkeys((f"top_{view}", f"hit_{view}"), np.nan)
    if heads.architecture.judges == BREAST:
        scores, _ = scoring.score_breast([heads], views)
        row |= {name: float(passes.mean()) for name, passes in scores.items()}
    marks, true_marks, shares = [], [], []
    for view, located in views.items():
        item, regions = items[breast.views[view]], find_regions(located.logits.numpy())
        marks += [region.score for region in regions]
        row[f"top_{view}"] = regions[0].score
        mask = item.sample.mask(item.sample.pixels().shape)
        if item.label == "malignant" and mask is not None and item.mask is not None:
            hits = [folds.is_hit(region, item, mask) for region in regions]
            true_marks += [region.score * hit for region, hit in zip(regions, hits, strict=True)]
            shares.append((item.mask > 127).sum() / (item.square > 0).sum())
            checks = {"hit": float(hits[0])} | folds.heatmap_checks(heads, located, item)
            row |= {f"{name}_{view}": value for name, value in checks.items()}
    row["marks"] = " ".join(f"{score:.5f}" for score in sorted(marks, reverse=True))
    row["best_true_mark"] = round(max(true_marks), 5) if true_marks else np.nan
    row["lesion_share"] = np.mean(shares) if shares else np.nan
    vector = torch.stack([scoring.view_vector(located) for located in views.values()]).mean(0)
    return row, lesion_key(vector, heads.architecture)

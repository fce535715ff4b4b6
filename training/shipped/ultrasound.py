"""Train and evaluate the ultrasound bundle."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import cv2
import numpy as np
import pandas as pd
import torch
from tqdm import tqdm

from breastcad.explainability.outline import diameters, orientation, outline_of
from breastcad.explainability.regions import Region, find_regions
from breastcad.imaging.scan import Modality, Pixels
from breastcad.models import scoring
from breastcad.models.heads import LESION, Architecture, Heads
from breastcad.models.neighbours import index_tensors, lesion_key
from breastcad.preprocessing.prepare import PREPROCESSING
from training.datasets.sample import LABELS, DataError
from training.datasets.ultrasound import BREAST, load_ultrasound
from training.features import CALIPERS, PLAIN, Item, load_items
from training.recipe import Run
from training.shipped import decide, fit_classifiers, folds, publish, ultrasound_figures


def train(run: Run) -> None:
    samples = load_ultrasound(run.data)
    for label in set(LABELS) - {sample.label for sample in samples}:
        raise DataError(f"The ultrasound model needs {label} images, and {run.data} has none.")
    samples, fold_of = folds.choose(run, samples)
    items = folds.training_items(run, samples)
    plain = [item for item in items if item.version == PLAIN]
    # BrEaST alone is free of calipers, so it shows what adding them does.
    clean = [s for s in samples if s.source == BREAST and s.label != "normal"]
    drawn = {item.sample: item for item in load_items(clean, folds.backbones(run), CALIPERS)}
    terms = {
        name: sorted({sample.facts[name] for sample in clean})
        for name in run["descriptors"]
        if clean
    }
    architecture = Architecture(LESION, [t.shape[-1] for t in items[0].tokens], run["width"], terms)

    members, rows, keys = [], [], []
    for fold in range(run["folds"]):
        training = [item for item in items if fold_of[item.sample.group] != fold]
        members.append(heads := fit(run, architecture, training, f"Fold {fold + 1}"))
        for item in tqdm(
            [i for i in plain if fold_of[i.sample.group] == fold], "Test", mininterval=2
        ):
            row, key = _evaluate(heads, item)
            if item.sample in drawn:
                row |= {
                    f"calipers_{k}": v
                    for k, v in _scores(heads, *_read(heads, drawn[item.sample])).items()
                }
            rows.append(row | {"fold": fold})
            keys.append(key)
    table = decide.cross_fit(pd.DataFrame(rows), "ultrasound")
    _add_caliper_probabilities(table)
    for source in set(run["leave_out"]) & set(table.source):
        _add_unseen(run, architecture, items, table, source)

    table = publish.as_stored(table)
    metrics = ultrasound_figures.summarise(table)
    scored = table[table.scored]
    details = {
        "preprocessing": PREPROCESSING[Modality.ULTRASOUND],
        "labels": LABELS,
        "architecture": asdict(architecture),
        "folds": len(members),
        "decisions": asdict(decide.fit_decisions(table, "ultrasound")),
        "descriptors_shown": ultrasound_figures.descriptors_worth_showing(metrics),
        "prevalence": {
            "abnormal": round((scored.label != "normal").mean(), 3),
            "malignant": round((scored.label == "malignant").mean(), 3),
        },
        "must_beat_chance": [ultrasound_figures.HEADLINE],
        "metrics": metrics,
    }
    tensors = torch.nn.ModuleList(members).state_dict() | index_tensors(torch.stack(keys))
    publish.write_bundle(run, samples, tensors, table, ultrasound_figures.plot(table), details)


def fit(run: Run, architecture: Architecture, items: Sequence[Item], title: str) -> Heads:
    heads = folds.heads_with_localiser(run, architecture, items, title)
    lesions = [item for item in items if item.label != "normal"]
    vectors = torch.stack([_read(heads, item)[2] for item in tqdm(lesions, "Pool", mininterval=2)])
    standard = fit_classifiers.fit_standardiser(heads, vectors)
    targets = torch.tensor([[item.suspicion] for item in lesions])
    fit_classifiers.set_linear(
        heads.linear, fit_classifiers.fit_ridge(standard, targets, run["ridge"])
    )
    for name, terms in architecture.descriptors.items():
        if known := [row for row, item in enumerate(lesions) if name in item.sample.facts]:
            truth = [lesions[row].sample.facts[name] for row in known]
            layer = heads.descriptors[name]
            fit_classifiers.fit_descriptor(
                layer, standard[known], truth, terms, run["descriptor_ridge"]
            )
    return heads


def _read(heads: Heads, item: Item) -> tuple[scoring.Located, Region, torch.Tensor]:
    located = scoring.locate([heads], item.tokens, item.square)
    region, box = find_regions(located.logits.numpy())[0], item.framing.box
    return located, region, scoring.lesion_vector(located, region.area, box.width / box.height)


def _scores(
    heads: Heads, located: scoring.Located, region: Region, vector: torch.Tensor
) -> dict[str, float]:
    scores = scoring.score_lesion([heads], located, region.area, vector)
    return {name: float(passes.mean()) for name, passes in scores.items()}


def _evaluate(heads: Heads, item: Item) -> tuple[dict[str, Any], torch.Tensor]:
    sample = item.sample
    located, region, vector = _read(heads, item)
    row: dict[str, Any] = {
        key: getattr(sample, key) for key in ("source", "name", "group", "label")
    }
    row |= {"scored": sample.scored} | {
        k: sample.facts.get(k) for k in ("birads", "scanner", "type")
    }
    row |= _scores(heads, located, region, vector)
    mask = sample.mask(sample.pixels().shape)
    if mask is not None and mask.any():
        row |= {"hit": float(folds.is_hit(region, item, mask))} | _outline_checks(
            item, region, mask
        )
        row |= folds.heatmap_checks(heads, located, item)
        for name, term in scoring.describe([heads], vector).items():
            if name in sample.facts:
                row |= {f"given {name}": sample.facts[name], f"suggested {name}": term}
    return row, lesion_key(vector, heads.architecture)


def _outline_checks(item: Item, region: Region, mask: Pixels) -> dict[str, Any]:
    """Compare the outline that the app draws, for its top mark alone, with the radiologist's."""
    outline = outline_of(region, item.framing)
    drawn = cv2.fillPoly(np.zeros_like(mask), [outline.astype(np.int32)], (1,)) > 0
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    given = cv2.convexHull(max(contours, key=cv2.contourArea))[:, 0].astype(float)
    checks = {
        "dice": 2 * (drawn & (mask > 0)).sum() / (drawn.sum() + (mask > 0).sum()),
        "lesion_share": (mask > 0).mean(),
        "given orientation": orientation(given),
        "suggested orientation": orientation(outline),
    }
    if spacing := item.sample.facts.get("spacing"):
        checks["given_mm"] = diameters(given, (spacing, spacing))[0]
        checks["measured_mm"] = diameters(outline, (spacing, spacing))[0]
    return checks


def _add_caliper_probabilities(table: pd.DataFrame) -> None:
    columns = [name for name in table.columns if name.startswith("calipers_")]
    for fold, rows in table.groupby("fold") if columns else ():
        scores = {name.removeprefix("calipers_"): rows[name] for name in columns}
        decisions = decide.fit_decisions(table[table.fold != fold], "ultrasound")
        table.loc[rows.index, "with_calipers"] = decisions.probabilities(scores)["malignant"]
    table.drop(columns=columns, inplace=True)


def _add_unseen(
    run: Run, architecture: Architecture, items: Sequence[Item], table: pd.DataFrame, source: str
) -> None:
    """Score a whole set with heads that saw none of it."""
    others = [item for item in items if item.sample.source != source]
    heads = fit(run, architecture, others, f"Without {source}")
    own = {i.sample.name: i for i in items if i.sample.source == source and i.version == PLAIN}
    rows = table[table.source == source]
    scores = pd.DataFrame(
        [_scores(heads, *_read(heads, own[name])) for name in rows.name], rows.index
    )
    # Without BUSI there are too few normals to calibrate presence, and lesions need none.
    lesions = table[(table.source != source) & table.scored & (table.label != "normal")]
    judgement = decide.fit_judgement(lesions, "ultrasound")
    table.loc[rows.index, "unseen"] = judgement(dict(scores))

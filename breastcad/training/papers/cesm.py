"""The CESM paper's protocol: patient-grouped folds, each with an inner validation split."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedGroupKFold

from breastcad.calibration.dropout import sampling
from breastcad.calibration.logistic import Logistic, Numbers, logit
from breastcad.evaluation.card import metrics_markdown
from breastcad.evaluation.metrics import threshold_for_specificity
from breastcad.imaging.kinds import Kind
from breastcad.imaging.scan import View
from breastcad.models.bundles.card import Metrics
from breastcad.models.papers.classifier import calibrated, mc_passes
from breastcad.models.papers.heads import head_named
from breastcad.preprocessing.papers import paper_square
from breastcad.training import bundles, loop
from breastcad.training.datasets.cesm import Breast, breasts_of, load_cesm, require_labels
from breastcad.training.datasets.dmid import DMID, load_dmid
from breastcad.training.datasets.sample import DataError, Sample
from breastcad.training.papers import cesm_report, classify, inputs
from breastcad.training.papers.assembly import ModelBuilder, Parts, milliseconds
from breastcad.training.papers.inputs import Cases
from breastcad.training.papers.publish import write_classifier
from breastcad.training.recipe import Run
from breastcad.training.schema import CesmPaperRecipe, PaperModel
from breastcad.training.splits import VALIDATION_SHARE, Split, hold_out, served_split, subsample

CLASSES = ["normal", "tumorous"]


def train(run: Run[CesmPaperRecipe]) -> None:
    bundles.check_destination(run)
    breasts = breasts_of(_samples(run))
    builder = ModelBuilder(run)
    splits = patient_splits(breasts, run.recipe.folds, run.recipe.seed)[: run.recipe.folds_to_run]
    leads = loop.accelerator().is_main_process  # the other processes only help to train
    if leads:
        run.record([split.named([breast.name for breast in breasts]) for split in splits])
    at_size = {size: _cases(breasts, size) for size in {x.size for x in builder.lines.values()}}

    tables, latency = [], {}
    for readings in _by_network(builder):
        first, line = next(iter(readings.items()))
        images = at_size[line.size]
        cases = builder.inputs(line, images)
        for fold, split in enumerate(splits):
            parts = _fitted(builder, f"{first}, fold {fold + 1}", line, cases, split)
            if not leads:
                continue
            tested = [breasts[index] for index in split.test]
            identity = {"name": [b.name for b in tested], "group": [b.group for b in tested]}
            for name, way in readings.items():
                rows = _test(parts, way, cases, split)
                tables.append(pd.DataFrame({"model": name, "fold": fold, **identity, **rows}))
                if fold == 0:
                    latency[name] = _latency(parts, images, way.passes or 1)
                if fold == 0 and name == builder.main:
                    cesm_report.explain(parts, images.subset(split.test), tables[-1], run.out)

    line = builder.lines[builder.main]
    cases = builder.inputs(line, at_size[line.size])
    groups = [breast.group for breast in breasts]
    split = served_split(groups, cases.labels.numpy(), run.recipe.seed)
    parts = _fitted(builder, f"{builder.main}, all", line, cases, split)
    if leads:
        bundles.withdraw(run)
        metrics = _report(run, pd.concat(tables, ignore_index=True), builder.main, latency)
        _publish(builder, parts, cases, split, breasts, metrics)


def _by_network(builder: ModelBuilder[CesmPaperRecipe]) -> list[dict[str, PaperModel]]:
    """Models C, D and E are one network that is read in three ways, so it is trained once."""
    networks: dict[str, dict[str, PaperModel]] = {}
    for name, line in builder.lines.items():
        key = repr((line.head, line.backbones, line.size, line.tune))
        networks.setdefault(key, {})[name] = line
    return list(networks.values())


def _report(
    run: Run[CesmPaperRecipe], table: pd.DataFrame, main: str, latency: dict[str, dict[str, float]]
) -> Metrics:
    table.to_csv(run.out / "predictions.csv", index=False, float_format="%.5g")
    metrics = cesm_report.summarise(table, main, latency) | cesm_report.fold_sections(table, main)
    run.write_json("metrics.json", metrics)
    cesm_report.plot(table, main).savefig(run.out / "plots.png", dpi=90)
    print(metrics_markdown(metrics))
    return metrics


def _samples(run: Run[CesmPaperRecipe]) -> list[Sample]:
    if run.recipe.set != DMID:
        samples = load_cesm(run.data, Kind(run.recipe.kind))
    elif not (samples := load_dmid(run.data)):
        raise DataError(f"Found no DMID images (named like IMG001) under {run.data}.")
    require_labels(samples, ("normal",), "Or use ordinary mammograms: --set set=DMID.")
    if run.recipe.groups_each:
        return subsample(samples, run.recipe.groups_each, run.recipe.seed)
    return samples


def _fitted(
    builder: ModelBuilder[CesmPaperRecipe], title: str, line: PaperModel, cases: Cases, split: Split
) -> Parts:
    run = builder.run
    parts = builder.build(line, functools.partial(head_named, line.head, width=run.recipe.width))
    training = cases.subset(split.training, inputs.cesm_augmentation())
    classify.fit(run, title, parts.model, training, cases.subset(split.validation))
    return parts


def _publish(
    builder: ModelBuilder[CesmPaperRecipe],
    parts: Parts,
    cases: Cases,
    split: Split,
    breasts: Sequence[Breast],
    metrics: Metrics,
) -> None:
    line, section = builder.lines[builder.main], f"Model {builder.main}, per breast"
    calibration, threshold, _ = _decisions(parts, line, cases.subset(split.validation))
    description: dict[str, Any] = {
        "head": line.head,
        "width": builder.run.recipe.width,
        "classes": CLASSES,
        "passes": line.passes,
        "calibration": calibration and vars(calibration),
        "threshold": threshold,
    }
    words = {
        "AUC for normal against tumorous": "ROC-AUC",
        "sensitivity": "sensitivity",
        "specificity": "specificity",
    }
    details = {
        "must_beat_chance": [{"section": section, "measure": "ROC-AUC", "chance": 0.5}],
        "headline": {k: {"section": section, "measure": name} for k, name in words.items()},
        "metrics": {section: metrics[builder.main]},
    }
    samples = [sample for breast in breasts for sample in breast.views.values()]
    write_classifier(builder.run, line, parts, cases, samples, description, details)


def patient_splits(breasts: Sequence[Breast], folds: int, seed: int) -> list[Split]:
    groups = np.array([breast.group for breast in breasts])
    labels = np.array([breast.label != "normal" for breast in breasts], int)
    splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
    splits = []
    for rest, test in splitter.split(labels, labels, groups):
        held = hold_out(groups[rest], labels[rest], VALIDATION_SHARE, seed)
        splits.append(Split(rest[~held], rest[held], test))
    return splits


def _cases(breasts: Sequence[Breast], size: int) -> Cases:
    """A missing view is a black image."""
    images = np.zeros((len(breasts), 2, size, size), np.uint8)
    for row, breast in enumerate(breasts):
        for view, sample in breast.views.items():
            square, _ = paper_square(sample.pixels(), sample.kind, size)
            images[row, list(View).index(view)] = square
    present = torch.tensor([[view in breast.views for view in View] for breast in breasts])
    labels = torch.tensor([breast.label != "normal" for breast in breasts]).long()
    return Cases(torch.from_numpy(images), present.float(), labels)


def _test(parts: Parts, way: PaperModel, cases: Cases, split: Split) -> dict[str, Any]:
    """Calibration and every threshold come from the validation cases."""
    calibration, threshold, normal = _decisions(parts, way, cases.subset(split.validation))
    passes = _passes(parts, way, cases.subset(split.test))
    tested, spread = calibrated(passes.mean(0), calibration)[:, 1], passes[..., 1].std(0)
    rows: dict[str, Any] = {"truth": cases.labels[split.test].numpy(), "probability": tested}
    rows |= {"uncertainty": spread, "threshold": threshold, "called": tested >= threshold}
    for specificity in cesm_report.SPECIFICITIES:
        cut = threshold_for_specificity(normal, specificity) if len(normal) else 1
        rows[f"called at {specificity}"] = tested >= cut
    return rows


def _decisions(
    parts: Parts, way: PaperModel, validation: Cases
) -> tuple[Logistic | None, float, Numbers]:
    """The calibration, the threshold with the best F1, and the normal breasts' probabilities."""
    known = _passes(parts, way, validation).mean(0)
    truth = validation.labels.numpy()
    line = None
    if way.calibrate and len(set(truth)) == 2:
        line = Logistic.fit({"logit": logit(known[:, 1])}, truth, ridge=0.01)
    known = calibrated(known, line)[:, 1]
    cuts = np.arange(5, 100, 5) / 100
    best = max(cuts, key=lambda cut: f1_score(truth, known >= cut, zero_division=0))
    return line, float(best), known[truth == 0]


def _passes(parts: Parts, way: PaperModel, cases: Cases) -> Numbers:
    embeddings = classify.embeddings_of(parts.model, cases)
    present = cases.present.to(embeddings.device)
    return mc_passes(parts.model.head, embeddings, present, way.passes)


def _latency(parts: Parts, images: Cases, passes: int) -> dict[str, float]:
    batch, present = next(classify.batches(images.subset(np.arange(1)), parts.whole.eval()))
    with torch.no_grad():
        embeddings = parts.encoders(batch)
    backbones = milliseconds(lambda: parts.encoders(batch))
    with sampling():
        head = milliseconds(lambda: [parts.whole.head(embeddings, present) for _ in range(passes)])
    return {"ms per breast": backbones + head, "of which the head's passes": head}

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
from breastcad.calibration.logistic import Logistic, logit
from breastcad.evaluation.card import metrics_markdown
from breastcad.evaluation.metrics import threshold_for_specificity
from breastcad.imaging.kinds import Kind
from breastcad.imaging.scan import View
from breastcad.training import loop
from breastcad.training.datasets.cesm import Breast, breasts_of, load_cesm, require_labels
from breastcad.training.papers import cesm_report, classify, inputs
from breastcad.training.papers.assembly import ModelBuilder, Parts, milliseconds
from breastcad.training.papers.heads import cesm_head
from breastcad.training.papers.inputs import Cases
from breastcad.training.recipe import Run
from breastcad.training.splits import Split, hold_out, subsample


def train(run: Run) -> None:
    samples = load_cesm(run.data, Kind(run["kind"]))
    require_labels(samples, ("normal",), "Or use the recombined images: --set kind=recombined.")
    if run["groups_each"]:
        samples = subsample(samples, run["groups_each"], run["seed"])
    breasts, builder = breasts_of(samples), ModelBuilder(run)
    splits = patient_splits(breasts, run["folds"], run["seed"])[: run["folds_to_run"]]
    leader = loop.accelerator().is_main_process
    if leader:
        run.record([split.named([breast.name for breast in breasts]) for split in splits])

    # Models C, D and E are one network, read in three ways; it is trained once.
    networks: dict[str, dict[str, dict[str, Any]]] = {}
    for name, line in builder.lines.items():
        key = repr([line[part] for part in ("head", "backbones", "size", "tune")])
        networks.setdefault(key, {})[name] = line
    tables, latency = [], {}
    at_size = {size: _cases(breasts, size) for size in {x["size"] for x in builder.lines.values()}}
    for readings in networks.values():
        first, line = next(iter(readings.items()))
        images = at_size[line["size"]]
        cases = builder.inputs(line, images)
        for fold, split in enumerate(splits):
            parts = builder.build(
                line, functools.partial(cesm_head, line["head"], width=run["width"])
            )
            training = cases.subset(split.training, inputs.cesm_augmentation())
            classify.fit(
                run,
                f"{first}, fold {fold + 1}",
                parts.model,
                training,
                cases.subset(split.validation),
            )
            for name, way in readings.items() if leader else ():
                rows = _test(parts, way, cases, split)
                tested = [breasts[index] for index in split.test]
                identity = {"name": [b.name for b in tested], "group": [b.group for b in tested]}
                tables.append(pd.DataFrame({"model": name, "fold": fold, **identity, **rows}))
                if fold == 0:
                    latency[name] = _latency(parts, images, way.get("passes", 1))
                    if name == run["main"]:
                        cesm_report.explain(parts, images.subset(split.test), tables[-1], run.out)
    if leader:
        table = pd.concat(tables, ignore_index=True)
        table.to_csv(run.out / "predictions.csv", index=False, float_format="%.5g")
        metrics = cesm_report.summarise(table, run["main"], latency)
        run.write_json("metrics.json", metrics)
        cesm_report.plot(table, run["main"]).savefig(run.out / "plots.png", dpi=90)
        print(metrics_markdown(metrics))


def patient_splits(breasts: Sequence[Breast], folds: int, seed: int) -> list[Split]:
    groups = np.array([breast.group for breast in breasts])
    labels = np.array([breast.label != "normal" for breast in breasts], int)
    splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
    splits = []
    for rest, test in splitter.split(labels, labels, groups):
        held = hold_out(groups[rest], labels[rest], 0.15, seed)
        splits.append(Split(rest[~held], rest[held], test))
    return splits


def _cases(breasts: Sequence[Breast], size: int) -> Cases:
    """A missing view is a black image."""
    images = np.zeros((len(breasts), 2, size, size), np.uint8)
    for row, breast in enumerate(breasts):
        for view, sample in breast.views.items():
            images[row, list(View).index(view)] = inputs.enhance_mammogram(sample.pixels(), size)
    present = torch.tensor([[view in breast.views for view in View] for breast in breasts])
    labels = torch.tensor([breast.label != "normal" for breast in breasts]).long()
    return Cases(torch.from_numpy(images), present.float(), labels)


def _test(parts: Parts, way: dict[str, Any], cases: Cases, split: Split) -> dict[str, Any]:
    """Calibration and every threshold come from the validation cases."""
    known, _ = _probabilities(parts, cases.subset(split.validation), way.get("passes"))
    tested, spread = _probabilities(parts, cases.subset(split.test), way.get("passes"))
    truth = cases.labels[split.validation].numpy()
    if way.get("calibrate") and len(set(truth)) == 2:
        line = Logistic.fit({"logit": logit(known)}, truth, ridge=0.01)
        known, tested = line({"logit": logit(known)}), line({"logit": logit(tested)})
    best = max(
        np.arange(0.05, 1, 0.05), key=lambda cut: f1_score(truth, known >= cut, zero_division=0)
    )
    rows = {"truth": cases.labels[split.test].numpy(), "probability": tested, "uncertainty": spread}
    rows["called"] = tested >= best
    for specificity in cesm_report.SPECIFICITIES:
        normal = known[truth == 0]
        cut = threshold_for_specificity(normal, specificity) if len(normal) else 1
        rows[f"called at {specificity}"] = tested >= cut
    return rows


@torch.no_grad()
def _probabilities(parts: Parts, cases: Cases, passes: int | None) -> tuple[np.ndarray, np.ndarray]:
    if not passes:
        return classify.logits_of(parts.model, cases).softmax(1)[:, 1].double().numpy(), np.zeros(
            len(cases)
        )
    draws = []
    with sampling():
        for batch, present in classify.batches(cases, parts.model):
            embeddings = parts.model.encoders(batch)  # the backbones hold no dropout, so run once
            repeated = [parts.model.head(embeddings, present) for _ in range(passes)]
            draws.append(torch.stack(repeated).softmax(2)[..., 1].cpu())
    joined = torch.cat(draws, 1).double()
    return joined.mean(0).numpy(), joined.std(0).numpy()


def _latency(parts: Parts, images: Cases, passes: int) -> dict[str, float]:
    batch, present = next(classify.batches(images.subset(np.arange(1)), parts.whole.eval()))
    with torch.no_grad():
        embeddings = parts.encoders(batch)
    backbones = milliseconds(lambda: parts.encoders(batch))
    with sampling():
        head = milliseconds(lambda: [parts.whole.head(embeddings, present) for _ in range(passes)])
    return {"ms per breast": backbones + head, "of which the head's passes": head}

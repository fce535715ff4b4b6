"""Write a trained model as a bundle, and the bundles' cards as one page."""

import io
import os
import shutil
from collections.abc import Sequence
from typing import Any

import pandas as pd
import torch
from matplotlib.figure import Figure

from breastcad.evaluation.card import metrics_markdown
from breastcad.models.bundles import bundle
from breastcad.models.encoders import adapters
from breastcad.training import bundles
from breastcad.training.cards.start import starting_card
from breastcad.training.datasets.sample import Sample
from breastcad.training.recipe import CHECKPOINTS, Run
from breastcad.training.schema import BundleRecipe, ModelRecipe, Recipe

_TEXT_COLUMNS = dict.fromkeys(("name", "group", "birads", "category"), str)


def read_predictions(source: Any) -> pd.DataFrame:
    return pd.read_csv(source, dtype=_TEXT_COLUMNS)


def as_stored(table: pd.DataFrame) -> pd.DataFrame:
    """The table as it reads back from its file, so that the card can be recomputed exactly."""
    return read_predictions(io.StringIO(_csv(table)))


def write_table(run: Run[Recipe], name: str, table: pd.DataFrame) -> None:
    (run.out / name).write_text(_csv(table), encoding="utf-8")


def write_model(
    run: Run[ModelRecipe],
    samples: Sequence[Sample],
    tensors: dict[str, torch.Tensor],
    table: pd.DataFrame,
    candidates: pd.DataFrame,
    figure: Figure,
    details: dict[str, Any],
) -> None:
    """Write a bundle that finds lesions, and drop the checkpoints that led to it."""
    if int(os.environ.get("RANK", "0")):
        return  # every process has the same model
    card: dict[str, Any] = {
        "recipe": run.name,
        "preprocessing": run.recipe.preprocessing,
        "folds": run.recipe.folds,
    }
    if run.recipe.close_up:
        tuned = bool(adapters.among(tensors, adapters.CLOSE_UP))
        card["close_up"] = run.recipe.close_up.spec.to_dict() | {"tuned": tuned}
    if run.recipe.cnn:
        card["cnn"] = run.recipe.cnn.spec.to_dict()
    if adapters.among(tensors, adapters.WHOLE_IMAGE):
        first, *rest = (entry.spec.to_dict() for entry in run.recipe.backbones)
        card["backbones"] = [first | {"tuned": True}, *rest]
    if earlier := starting_card(run):
        card["continued_from"] = f"{earlier.name} {earlier.version}"
        used = bundles.data_used(samples)
        card |= earlier.model_dump(include={"examples"})
        card["data"] = used + [each.model_dump() for each in earlier.data]
    write_table(run, bundle.CANDIDATES, candidates)
    write_bundle(run, samples, tensors, table, figure, card | details)
    shutil.rmtree(run.out / CHECKPOINTS, ignore_errors=True)


def write_bundle(
    run: Run[BundleRecipe],
    samples: Sequence[Sample],
    tensors: dict[str, torch.Tensor],
    table: pd.DataFrame,
    figure: Figure,
    details: dict[str, Any],
) -> None:
    bundles.withdraw(run)
    write_table(run, bundle.PREDICTIONS, table)
    figure.savefig(run.out / bundle.FIGURES, dpi=90)
    run.write_json("metrics.json", details["metrics"])
    print(metrics_markdown(details["metrics"]))
    own = {
        "backbones": [entry.spec.to_dict() for entry in run.recipe.backbones],
        "examples": [each.model_dump(exclude_unset=True) for each in run.recipe.examples],
    }
    halved = {name: value.half() for name, value in tensors.items()}
    bundles.write_card(run, samples, halved, own | details)


def _csv(table: pd.DataFrame) -> str:
    return table.to_csv(index=False, float_format="%.6g", lineterminator="\n")

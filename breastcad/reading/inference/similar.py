"""Labelled training cases that look like this one, from the user's own copy of the data."""

import csv
import functools
from dataclasses import dataclass
from pathlib import Path

import torch

from breastcad.explainability.regions import find_regions
from breastcad.imaging.gather.data_folder import images_under
from breastcad.models.bundles import bundle
from breastcad.models.lock import MODELS
from breastcad.models.neighbours import lesion_key, nearest_rows
from breastcad.models.pooling import pool_tokens
from breastcad.reading.result.reading import Reading


@dataclass(frozen=True)
class SimilarCase:
    path: Path
    source: str
    label: str


@MODELS.held()
def similar_cases(reading: Reading, data: Path | None, count: int = 4) -> list[SimilarCase]:
    """The nearest by the tokens inside the lesion, one for each patient."""
    images = images_under(data)
    marked = {mark.file for mark in reading.marks}
    read = [(p.kind, p.located) for p in reading.pictures if p.located and p.scan.name in marked]
    if not images or not read or reading.rules is None:
        return []
    model, vectors = reading.pictures[0].model, []
    assert model is not None
    for kind, located in read:
        area = None if kind.is_mammogram else find_regions(located.logits.numpy())[0].area
        vectors.append(pool_tokens(located.tokens[0], located.weights(area)))
    key = lesion_key(torch.stack(vectors).mean(0), model.ensemble.architecture)
    rows = _rows(model.bundle.folder / bundle.PREDICTIONS)
    own = {Path(picture.scan.name).stem for picture in reading.pictures}
    patients = {row["group"] for row in rows if row["name"] in own}
    found: list[SimilarCase] = []
    for row in (rows[index] for index in nearest_rows(model.index, key)):
        if len(found) < count and row["name"] in images and row["group"] not in patients:
            patients.add(row["group"])
            found.append(SimilarCase(images[row["name"]], row["source"], row["label"]))
    return found


@functools.cache
def _rows(table: Path) -> list[dict[str, str]]:
    with table.open(encoding="utf-8") as file:
        keys = ("source", "name", "group", "label")
        return [{key: row[key] for key in keys} for row in csv.DictReader(file)]

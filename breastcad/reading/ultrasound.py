"""Read one lesion from one or more ultrasound images."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from breastcad.explainability.outline import orientation
from breastcad.explainability.regions import Region, find_regions
from breastcad.models import bundle, scoring
from breastcad.reading import assemble
from breastcad.reading.identify import Identified
from breastcad.reading.loaded import Model, load_model
from breastcad.reading.result import Picture, Reading

FEW_NORMALS = (
    "Nothing is clear enough to mark. Few of the calibration images were normal, so the "
    "probability of normal runs low; click a spot to have it read."
)
_FURTHER_MARK = 0.8  # the score that a second lesion needs to be marked


def read_lesion(case: str, images: Sequence[Identified], heatmaps: bool = True) -> Reading:
    model = load_model(bundle.ULTRASOUND)
    reading = assemble.begin(case, images, model)
    found = []
    for picture, image in zip(reading.pictures, images, strict=True):
        located = model.locate(image.prepared.square)
        first, *rest = find_regions(located.logits.numpy())
        regions = [first, *(region for region in rest if region.score >= _FURTHER_MARK)]
        found.append((replace(picture, located=located), regions))
    reading = judge_lesion(reading, model, found, heatmaps)
    if not reading.marks:
        return replace(reading, warnings=(*reading.warnings, FEW_NORMALS))
    if any(len(picture.marks) > 1 for picture in reading.pictures):
        note = "There is more than one mark; the probability is for the strongest in each image."
        reading = replace(reading, warnings=(*reading.warnings, note))
    return reading


def judge_lesion(
    reading: Reading,
    model: Model,
    found: Sequence[tuple[Picture, Sequence[Region]]],
    heatmaps: bool,
    always_mark: bool = False,
) -> Reading:
    """Score the first region of each picture, and average the pictures' logits."""
    vectors, scores = [], []
    for picture, regions in found:
        assert picture.located is not None
        box, area = picture.framing.box, regions[0].area
        vectors.append(scoring.lesion_vector(picture.located, area, box.width / box.height))
        scores.append(scoring.score_lesion(model.folds, picture.located, area, vectors[-1]))
    averaged = {name: np.mean([one[name] for one in scores], 0) for name in scores[0]}
    reading = assemble.with_scores(reading, model, averaged)
    present = bool(reading.finding or reading.suspicious)
    pictures = [
        assemble.marked(
            picture, model, regions if present or always_mark else (), heatmaps, regions[0].area
        )
        for picture, regions in found
    ]
    reading = assemble.with_pictures(reading, pictures)
    if present:
        return replace(reading, descriptors=_describe(reading, model, vectors))
    return reading


def _describe(reading: Reading, model: Model, vectors: list[torch.Tensor]) -> dict[str, str]:
    """Only the terms that the card shows to beat always giving the commonest one."""
    terms = scoring.describe(model.folds, torch.stack(vectors).mean(0))
    terms["orientation"] = orientation(np.array(reading.marks[0].outline))
    if model.decisions and model.decisions.category_cuts:
        terms["category"] = str(model.decisions.suggested_category(reading.model_malignant or 0))
    return {name: terms[name] for name in model.bundle.card["descriptors_shown"] if name in terms}

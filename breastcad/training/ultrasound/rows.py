"""Read test images as the app does, into a row for each image and one for each candidate."""

from dataclasses import astuple
from typing import Any

import cv2
import numpy as np
import torch

from breastcad.explainability.evidence import deletion_check
from breastcad.explainability.outline import diameters, outline_of
from breastcad.explainability.regions import Region
from breastcad.imaging.scan import Pixels
from breastcad.models import scoring
from breastcad.models.ensemble import Ensemble
from breastcad.models.neighbours import lesion_key
from breastcad.preprocessing.calipers import measured_boxes
from breastcad.training import augment, prompts
from breastcad.training.cards.calls import PASSES
from breastcad.training.features import Item
from breastcad.training.fitting import folds
from breastcad.training.fitting.judge_examples import is_real

Row = dict[str, Any]


def image_row(item: Item) -> Row:
    sample = item.sample
    row = {key: getattr(sample, key) for key in ("source", "name", "group", "label", "scored")}
    row |= {key: sample.facts.get(key) for key in ("birads", "scanner", "type")}
    row["said_drawn_on"] = item.drawn_on
    return row | {"lesion_share": np.nan if item.mask is None else (item.mask > 127).mean() or None}


def candidate_rows(
    ensemble: Ensemble, item: Item, checked: bool, heatmaps: bool
) -> tuple[list[Row], torch.Tensor]:
    """The rows, and the key for finding similar cases. Unless `checked`, they hold only scores."""
    located = scoring.locate(ensemble.heads, item.tokens, item.square)
    regions = located.candidates
    places = ensemble.examine_lesions(located, regions, item.framing)
    mask = item.sample.mask(item.shape) if checked else None
    rows = []
    for region, examined in zip(regions, places, strict=True):
        real = is_real(region, item)
        if real is None:  # where nobody outlined the lesion, it is taken to be the strongest mark
            real = True if region is regions[0] else None
        row: Row = {"name": item.sample.name, "real": np.nan if real is None else float(real)}
        scores = scoring.score_lesion(ensemble.heads, examined)
        row |= scoring.means(scores) | {PASSES: scores}
        if mask is not None and mask.any():
            row |= {"hit": float(folds.is_hit(region, item, mask))} | _outline(item, region, mask)
            if ensemble.architecture.redraws_its_own:
                (drawn,) = ensemble.as_drawn(located, [region], []).values()
                row["redrawn_dice"] = _outline(item, drawn, mask)["dice"]
            if heatmaps and region is regions[0]:
                row |= folds.heatmap_checks(ensemble.heads, located, item)
                row |= deletion_check(ensemble.heads, examined) if real else {}
        for name, term in scoring.describe(ensemble.heads, examined.vector).items():
            row[f"likeliest {name}"] = term
            row |= {f"given {name}": item.sample.facts.get(name)} if checked else {}
        rows.append(row)
    return rows, lesion_key(places[0].vector, ensemble.architecture)


def pointed_row(ensemble: Ensemble, item: Item) -> Row | None:
    """The scores from a loose box round the largest lesion, and its Dice from that and a click."""
    if item.mask is None or item.mask.max() <= 127:
        return None
    located = scoring.locate(ensemble.heads, item.tokens, item.square)
    lesion = prompts.main_lesion(item.mask)
    rng = augment.generator(item.sample.name, "pointed")
    boxed, clicked = (
        ensemble.region_at(located, astuple(draw(lesion, rng)))
        for draw in (prompts.loose_box, prompts.click)
    )
    (examined,) = ensemble.examine_lesions(located, [boxed], item.framing)
    truth = item.sample.mask(item.shape)
    assert truth is not None
    truth = prompts.main_lesion(truth)
    return {
        "name": item.sample.name,
        **scoring.means(scoring.score_lesion(ensemble.heads, examined)),
        "box_dice": _outline(item, boxed, truth)["dice"],
        "click_dice": _outline(item, clicked, truth)["dice"],
    }


def measured_row(item: Item) -> Row:
    """Whether the app finds the sonographer's calipers, and whether they are round a lesion."""
    pixels, crop = item.sample.pixels(), item.framing.box
    boxes = [box.moved_into(crop) for box in measured_boxes(pixels[crop.slices])]
    mask = item.sample.mask(pixels.shape) if boxes else None
    hits = [] if mask is None else [mask[(b.y0 + b.y1) // 2, (b.x0 + b.x1) // 2] > 0 for b in boxes]
    return {"measured": len(boxes), "measured_hit": float(any(hits)) if hits else np.nan}


def _outline(item: Item, region: Region, mask: Pixels) -> Row:
    """Compare the outline that the app draws for this candidate with the radiologist's."""
    outline = outline_of(region, item.framing)
    drawn = cv2.fillPoly(np.zeros_like(mask), [outline.astype(np.int32)], (1,)) > 0
    checks = {"dice": 2 * (drawn & (mask > 0)).sum() / (drawn.sum() + (mask > 0).sum())}
    if spacing := item.sample.facts.get("spacing"):
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        given = cv2.convexHull(max(contours, key=cv2.contourArea))[:, 0].astype(float)
        checks["given_mm"] = diameters(given, (spacing, spacing))[0]
        checks["measured_mm"] = diameters(outline, (spacing, spacing))[0]
    return checks

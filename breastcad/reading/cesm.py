"""Read one breast from its CC and MLO views."""

from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np

from breastcad.errors import ModelError
from breastcad.explainability.regions import Region, find_regions
from breastcad.imaging.scan import Kind, View
from breastcad.models import bundle, scoring
from breastcad.reading import assemble
from breastcad.reading.identify import Identified
from breastcad.reading.loaded import Model, load_model
from breastcad.reading.result import Picture, Reading

NOT_EXCLUDED = "A low score does not exclude non-enhancing cancer, such as calcified DCIS."
NO_PROBABILITY = (
    "There is no probability for low-energy images alone, as we had no normal ones to train on; "
    "train that model from the public CDD-CESM download with "
    f"`{bundle.training_command(bundle.LOW_ENERGY)}`."
)


def read_breast(case: str, images: Sequence[Identified], heatmaps: bool = True) -> Reading:
    images = sorted(images, key=lambda i: (i.kind is not Kind.RECOMBINED, i.view is not View.CC))
    kind = images[0].kind
    model, notes = _choose_model(kind)
    used = [image for image in images if image.kind is kind]
    if len(used) == 1 and model.decisions:
        notes.append(f"Only the {used[0].view} view was read; two views are more reliable.")
    if len(used) < len(images):
        notes.append("The reading is from the recombined images; the low-energy ones are shown.")
    reading = assemble.begin(case, images, model)
    pictures = [
        replace(picture, located=model.locate(image.prepared.square)) if image in used else picture
        for picture, image in zip(reading.pictures, images, strict=True)
    ]
    reading = replace(reading, pictures=tuple(pictures), warnings=(*reading.warnings, *notes))
    return judge_breast(reading, model, heatmaps)


def judge_breast(
    reading: Reading, model: Model, heatmaps: bool, pointed: tuple[Picture, Region] | None = None
) -> Reading:
    """Score the whole breast, or the one region of one view that the reader pointed at."""
    read = [pointed[0]] if pointed else [p for p in reading.pictures if p.located]
    area = pointed[1].area if pointed else None
    views = {p.view: p.located for p in read if p.view and p.located}
    found = {view: find_regions(located.logits.numpy()) for view, located in views.items()}
    shown = {view: regions[:1] for view, regions in found.items()}
    if model.decisions:
        scores, attention = scoring.score_breast(model.folds, views, area)
        reading = replace(assemble.with_scores(reading, model, scores), attention=attention)
        if not reading.suspicious and read[0].kind is Kind.RECOMBINED:
            reading = replace(reading, warnings=(*reading.warnings, NOT_EXCLUDED))
        # A breast that is called abnormal always shows where, however faint the mark.
        best = max(regions[0].score for regions in found.values())
        least = model.decisions.mark_threshold
        least = min(least, best) if reading.finding or reading.suspicious else least
        shown = {view: [r for r in regions if r.score >= least] for view, regions in found.items()}
    done: dict[View | None, Picture] = {
        p.view: assemble.marked(
            p, model, [pointed[1]] if pointed else shown[p.view], heatmaps, area
        )
        for p in read
        if p.view
    }
    return assemble.with_pictures(reading, [_drawn(p, done.get(p.view)) for p in reading.pictures])


def _drawn(picture: Picture, read: Picture | None) -> Picture:
    """The picture with its own marks, its twin's if the two are aligned, or none."""
    if read and read.scan is picture.scan:
        return read
    if read and _aligned(picture, read):
        return replace(picture, framing=read.framing, marks=read.marks, heat=read.heat)
    return replace(picture, marks=(), heat=None)


def _aligned(one: Picture, other: Picture) -> bool:
    shape = one.scan.pixels.shape
    apart = np.abs(np.subtract(astuple(one.framing.box), astuple(other.framing.box))).max()
    return shape == other.scan.pixels.shape and bool(apart < 0.06 * max(shape))


def _choose_model(kind: Kind) -> tuple[Model, list[str]]:
    if kind is Kind.RECOMBINED:
        return load_model(bundle.RECOMBINED), []
    if bundle.find_bundle(bundle.LOW_ENERGY) is None:
        return load_model(bundle.LOW_ENERGY_MARKS), [NO_PROBABILITY]
    try:
        return load_model(bundle.LOW_ENERGY), []
    except ModelError as error:
        return load_model(bundle.LOW_ENERGY_MARKS), [f"There is no probability. {error}"]

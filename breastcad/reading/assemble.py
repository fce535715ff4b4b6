"""The parts of a Reading that ultrasound and CESM build in the same way."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from breastcad.calibration.site import active_site_calibration
from breastcad.explainability.outline import diameters, outline_of
from breastcad.explainability.regions import Region
from breastcad.imaging.scan import Floats
from breastcad.models.scoring import Scores
from breastcad.reading.identify import Identified
from breastcad.reading.loaded import Model
from breastcad.reading.result import SYNTHETIC, Mark, Picture, Reading

UNTRAINED = "The model wasn't trained on such images."
TOO_CLOSE = "The score is too close to the threshold to call; the model is often wrong there."


def begin(case: str, images: Sequence[Identified], model: Model) -> Reading:
    """A Reading that has the images' warnings, and nothing from the model yet."""
    cautions = [
        f"{image.scan.name} {caution}. {UNTRAINED}"
        for image in images
        for caution in image.cautions
    ]
    warnings = [SYNTHETIC] * any(image.scan.synthetic for image in images)
    warnings += [*cautions, *(note for image in images for note in image.scan.notes)]
    if len({image.scan.tags.study for image in images} - {None}) > 1:
        warnings.append("These images come from different studies of one patient.")
    return Reading(
        case,
        images[0].kind.modality,
        model.bundle.title,
        next((image.side for image in images if image.side), None),
        defer=bool(cautions),
        warnings=tuple(warnings),
        pictures=tuple(Picture(i.scan, i.kind, i.view, i.prepared.framing) for i in images),
    )


def with_scores(reading: Reading, model: Model, scores: Scores) -> Reading:
    """Probabilities come from the mean of the MC-dropout passes, uncertainty from their spread."""
    decisions = model.decisions
    assert decisions is not None
    own = decisions.probabilities({name: passes.mean() for name, passes in scores.items()})
    shown, spread = dict(own), decisions.probabilities(scores)
    thresholds = decisions.operating_points
    warnings = list(reading.warnings)

    site = active_site_calibration()
    for name, line in site.get(model.bundle.title, {}).items():
        shown[name], spread[name] = line(own[name]), line(spread[name])
        if name == "malignant":  # the thresholds move with the scale, so no call changes
            thresholds = {point: float(line(value)) for point, value in thresholds.items()}
    if model.bundle.title in site:
        warnings.append("The probabilities use this site's calibration.")
    elif any(title.split()[0] == model.bundle.card["name"] for title in site):
        warnings.append(
            "The site calibration was made for another version of this model, and was not "
            "applied. Run `breastcad calibrate` again."
        )
    shown["abnormal"] = np.maximum(shown["abnormal"], shown["malignant"])
    if too_close := bool(decisions.defers(own["malignant"])):
        warnings.append(TOO_CLOSE)
    return replace(
        reading,
        probabilities={name: round(float(value), 4) for name, value in shown.items()},
        uncertainty={name: round(float(passes.std()), 4) for name, passes in spread.items()},
        defer=reading.defer or too_close,
        finding=bool(own["abnormal"] >= decisions.abnormal_threshold),
        thresholds={point: round(value, 4) for point, value in thresholds.items()},
        warnings=tuple(warnings),
        model_malignant=float(own["malignant"]),
    )


def with_pictures(reading: Reading, pictures: Sequence[Picture]) -> Reading:
    """Marks that a picture only borrows from its twin are listed once."""
    marks = [mark for p in pictures for mark in p.marks if mark.file == p.scan.name]
    marks.sort(key=lambda mark: -mark.score)
    return replace(reading, pictures=tuple(pictures), marks=tuple(marks))


def marked(
    picture: Picture, model: Model, regions: Sequence[Region], heatmap: bool, area: Floats | None
) -> Picture:
    heat = None
    if heatmap and picture.located:
        from breastcad.explainability.gradcam import grad_cam  # slow to import; batches skip it

        # Grad-CAM always peaks at 1; fade it where the evidence is faint, as on a normal image.
        strength = float((picture.located.focused(area).max() / 2).sigmoid())
        heat = grad_cam(model.folds, picture.located, area) * strength
    return replace(picture, marks=tuple(_mark(region, picture) for region in regions), heat=heat)


def _mark(region: Region, picture: Picture) -> Mark:
    outline = outline_of(region, picture.framing)
    x, y = (int(value) for value in picture.framing.point_to_original(*region.peak))
    x0, y0 = np.minimum(outline.min(0), (x, y)).astype(int).tolist()
    x1, y1 = np.maximum(np.ceil(outline.max(0)), (x + 1, y + 1)).astype(int).tolist()
    size = None
    if spacing := picture.scan.spacing:
        length, width = diameters(outline, spacing)
        size = round(length, 1), round(width, 1)
    points = tuple((px, py) for px, py in outline.round(1).tolist())
    return Mark(picture.scan.name, x, y, (x0, y0, x1, y1), round(region.score, 4), points, size)

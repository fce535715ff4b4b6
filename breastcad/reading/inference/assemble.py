"""The parts of a Reading that ultrasound and CESM build in the same way."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from breastcad.calibration.site import read_site_calibration
from breastcad.explainability.gradcam import grad_cam
from breastcad.explainability.outline import outline_of
from breastcad.explainability.regions import Region
from breastcad.imaging.kinds import Kind
from breastcad.imaging.scan import Floats
from breastcad.models.bundles.bundle import Bundle
from breastcad.models.scoring import Scores, means
from breastcad.notes import Note, Why
from breastcad.reading.inference.loaded import Model
from breastcad.reading.inference.pairing import from_nipple
from breastcad.reading.result.marks import measured_mark
from breastcad.reading.result.reading import Picture, Reading
from breastcad.reading.result.record import ImageFacts, Mark, Probabilities
from breastcad.reading.sorting.identified import Identified
from breastcad.settings import Settings

_ORDINARY_MAMMOGRAMS = "DMID"  # the data set from which a model knows them


def begin(case: str, images: Sequence[Identified], model: Model, settings: Settings) -> Reading:
    """A Reading that has the images and their warnings, and no finding yet."""
    reading = unscored(case, images, model.bundle, settings)
    pictures = tuple(replace(picture, model=model) for picture in reading.pictures)
    rules = model.decisions.rules if model.decisions else None
    return replace(reading, rules=rules, pictures=pictures)


def unscored(case: str, images: Sequence[Identified], by: Bundle, settings: Settings) -> Reading:
    notes = [Note(Why.SYNTHETIC)] if any(image.scan.synthetic for image in images) else []
    notes += [note.about(i.scan.name) for i in images for note in (*i.cautions, *i.scan.notes)]
    if len({header.study for i in images if (header := i.scan.tags.identity)} - {""}) > 1:
        notes.append(Note(Why.DIFFERENT_STUDIES))
    notes += plain_mammograms(images, by)
    notes += warnings_of(by)
    site = read_site_calibration(settings.calibration)
    if by.title not in site and any(title.split()[0] == by.name for title in site):
        notes.append(Note(Why.SITE_CALIBRATION_OUTDATED))
    return Reading(
        case,
        images[0].kind.modality,
        side=next((image.side for image in images if image.side), None),
        model_name=by.name,
        model_version=by.card.version,
        images=tuple(map(_facts_of, images)),
        notes=tuple(notes),
        site=site.get(by.title, {}),
        pictures=tuple(Picture(i.scan, i.kind, i.view, i.prepared.framing) for i in images),
    )


def _facts_of(image: Identified) -> ImageFacts:
    scan = image.scan
    worst = max(scan.samples, key=lambda sample: sample.malignant, default=None)
    return ImageFacts(
        scan.name,
        image.kind,
        image.view,
        scan.frame,
        restored=scan.restored,
        stretch=scan.stretch,
        worst_frame=(worst.frame, round(worst.malignant, 4)) if worst else None,
        lettering=scan.lettering or None,
        side_is_lettered=image.side_is_lettered,
        oriented=scan.oriented,
    )


def plain_mammograms(images: Sequence[Identified], by: Bundle) -> list[Note]:
    """For the ordinary mammograms that the model reads, unless it has learnt from such."""
    if by.kind is not Kind.LOW_ENERGY or any(x.name == _ORDINARY_MAMMOGRAMS for x in by.card.data):
        return []
    plain = (i for i in images if i.scan.plain_mammogram and i.kind is Kind.LOW_ENERGY)
    return [Note(Why.PLAIN_MAMMOGRAM, files=(image.scan.name,)) for image in plain]


def warnings_of(by: Bundle) -> list[Note]:
    return [Note(Why(kind)) for kind in by.card.warnings]


def located_pictures(
    reading: Reading, images: Sequence[Identified], model: Model
) -> tuple[tuple[Picture, ...], list[Note]]:
    """The reading's first pictures, which are those images, with their lesion maps.

    The model reads them without what was drawn on them, and the notes say so.
    """
    copies = [image.undrawn for image in images]
    every = model.locate([model.square(copy.pixels, copy.prepared) for copy in copies])
    pictures, notes = [], []
    for picture, copy, located in zip(reading.pictures, copies, every, strict=False):
        pictures.append(replace(picture, located=located, framing=copy.prepared.framing))
        if copy.drawings:
            why = Why.DRAWN_OVER if copy.hides_tissue else Why.DRAWN_ON
            notes.append(Note(why, (" and ".join(copy.drawings),), (picture.scan.name,)))
    return tuple(pictures), notes


def weigh(model: Model, scores: Scores) -> tuple[Probabilities, float]:
    """From the mean of the MC-dropout passes; and the importance that those probabilities give."""
    assert model.decisions is not None
    own, passes = (model.decisions.probabilities(each) for each in (means(scores), scores))
    model.require_finite(list(passes.values()))
    abnormal, malignant = float(own["abnormal"]), float(own["malignant"])
    spread = (
        tuple(float(f"{each:.6g}") for each in passes[name]) for name in ("abnormal", "malignant")
    )
    importance = model.decisions.importance(abnormal, malignant)
    return Probabilities(abnormal, malignant, *spread), importance


def mark_of(region: Region, picture: Picture, score: float) -> Mark:
    x, y = picture.framing.point_to_original(*region.peak)
    mark = measured_mark(picture.scan, outline_of(region, picture.framing), (int(x), int(y)))
    prompted = region.weights is not None
    mark = replace(mark, score=round(score, 4), found_at=(x, y, x, y), prompted=prompted)
    if not (picture.view and picture.located):
        return mark
    behind, above = from_nipple(region, picture.located.square, picture.framing)
    return replace(mark, from_nipple=(round(behind, 3), round(above, 3)))


def with_heat(
    model: Model, picture: Picture, places: Sequence[tuple[Floats | None, float]]
) -> Picture:
    """`places` are areas, or None for the whole image, each with its P(lesion).

    Grad-CAM always peaks at 1. Scaled to peak at that probability, every case has the same scale.
    """
    assert picture.located is not None
    heads, located = model.ensemble.heads, picture.located
    maps = [grad_cam(heads, located, area) * np.float32(lesion) for area, lesion in places]
    return replace(picture, heat=np.max(maps, 0))

"""Read one breast from its CC and MLO views."""

from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np

from breastcad.errors import ModelError
from breastcad.explainability.regions import Region, candidates
from breastcad.imaging.kinds import Kind
from breastcad.imaging.scan import View
from breastcad.models import bundle, scoring
from breastcad.models.lock import MODELS
from breastcad.notes import Note, Why
from breastcad.reading import assemble
from breastcad.reading.identify import Identified
from breastcad.reading.loaded import Model, load_model
from breastcad.reading.pairing import pair_up, place
from breastcad.reading.record import Finding
from breastcad.reading.result import Picture, Reading
from breastcad.settings import Settings


@MODELS.held()
def read_breast(
    case: str, images: Sequence[Identified], settings: Settings, heatmaps: bool = True
) -> Reading:
    images = sorted(images, key=lambda i: (i.kind is not Kind.RECOMBINED, i.view is not View.CC))
    model, notes = _choose_model(images[0].kind, settings)
    used = [image for image in images if image.kind is images[0].kind]
    if len(used) == 1 and model.decisions:
        notes.append(Note(Why.ONE_VIEW, facts=(str(used[0].view),)))
    if len(used) < len(images):
        notes.append(Note(Why.LOW_ENERGY_NOT_READ))
    reading = assemble.begin(case, images, model, settings)
    read = {p.view: p for p in assemble.located_pictures(reading, used, model) if p.view}
    reading = _judged(replace(reading, notes=(*reading.notes, *notes)), model, read)
    if heatmaps:
        read = {view: assemble.with_heat(reading, model, p, None) for view, p in read.items()}
    return _with_pictures(reading, read)


def mark_importance(breast: float, score: float, strongest: float) -> float:
    """A breast is judged as a whole. Its strongest mark has its importance, and the rest less."""
    return breast * (score / strongest) ** 2 if strongest else breast


def judge_region(model: Model, picture: Picture, region: Region) -> Finding:
    """A region that the reader points at, judged as if it were all that enhanced."""
    assert picture.located is not None and picture.view is not None
    examined = model.ensemble.examine_mark(picture.located, region)
    scores, _ = scoring.score_breast(model.ensemble.heads, {picture.view: examined})
    importance = mark_importance(assemble.weigh(model, scores)[1], min(region.score, 0.5), 0.5)
    return Finding((assemble.mark_of(region, picture, region.score),), importance)


def _judged(reading: Reading, model: Model, read: dict[View, Picture]) -> Reading:
    located = {view: picture.located for view, picture in read.items() if picture.located}
    found = {view: candidates(each.logits.numpy()) for view, each in located.items()}
    ranked = sorted(((v, r) for v in found for r in found[v]), key=lambda pair: -pair[1].score)
    if model.decisions is None:
        marks = [assemble.mark_of(r, read[v], r.score) for v, r in ranked if r is found[v][0]]
        return replace(reading, candidates=tuple(Finding((mark,), mark.score) for mark in marks))

    examined = model.ensemble.examine_views([(located[view], found[view][0]) for view in located])
    views = dict(zip(located, examined, strict=True))
    scores, attention = scoring.score_breast(model.ensemble.heads, views)
    chances, breast = assemble.weigh(model, scores)
    importances = [mark_importance(breast, r.score, ranked[0][1].score) for _, r in ranked]
    shown = ranked[: sum(map(model.decisions.rules.shows, importances))]
    marks = [assemble.mark_of(region, read[view], region.score) for view, region in shown]
    groups = pair_up([place(v, region, located[v].square, read[v].framing) for v, region in shown])
    findings = [Finding(tuple(marks[i] for i in group), importances[group[0]]) for group in groups]
    weights = tuple(tuple(row) for row in attention.astype(float).round(5).tolist())
    return replace(reading, candidates=tuple(findings), breast=chances, attention=weights)


def _with_pictures(reading: Reading, read: dict[View, Picture]) -> Reading:
    """An image that is only shown borrows its twin's marks and heatmap, if they are aligned."""
    pictures, images = [], []
    for picture, image in zip(reading.pictures, reading.images, strict=True):
        twin = read.get(picture.view) if picture.view else None
        if twin and twin.scan is picture.scan:
            picture = twin
        elif twin and _aligned(picture, twin):
            picture = replace(picture, framing=twin.framing, heat=twin.heat)
            image = replace(image, marks_of=twin.scan.name)
        pictures.append(picture)
        images.append(image)
    return replace(reading, pictures=tuple(pictures), images=tuple(images))


def _aligned(one: Picture, other: Picture) -> bool:
    shape = one.scan.pixels.shape
    apart = np.abs(np.subtract(astuple(one.framing.box), astuple(other.framing.box))).max()
    return shape == other.scan.pixels.shape and bool(apart < 0.06 * max(shape))


def _choose_model(kind: Kind, settings: Settings) -> tuple[Model, list[Note]]:
    if kind is Kind.RECOMBINED:
        return load_model(bundle.RECOMBINED, settings), []
    note = Note(Why.NO_LOW_ENERGY_MODEL)
    if bundle.find_bundle(bundle.LOW_ENERGY, settings.weights):
        try:
            return load_model(bundle.LOW_ENERGY, settings), []
        except ModelError as error:
            note = Note(Why.LOW_ENERGY_MODEL_UNFIT, facts=(error.cause,))
    return load_model(bundle.LOW_ENERGY_MARKS, settings), [note]

"""Read one or more ultrasound images of a lesion. Every candidate in them is judged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from breastcad.explainability.regions import Region, candidates
from breastcad.imaging.scan import Pixels
from breastcad.models import bundle, scoring
from breastcad.models.heads import FINDINGS
from breastcad.models.lock import MODELS
from breastcad.notes import Note, Why
from breastcad.preprocessing.framing import Framing
from breastcad.reading import assemble
from breastcad.reading.identify import Identified
from breastcad.reading.lexicon import lexicon_word
from breastcad.reading.loaded import Model, load_model
from breastcad.reading.record import Finding
from breastcad.reading.result import Picture, Reading
from breastcad.settings import Settings

_WIDELY = 0.4  # two images of one lesion disagree if a probability differs by this much
_UNJUDGED_MARK = 0.8  # the score that a further region needs where a bundle can't judge it


@dataclass(frozen=True, eq=False)
class Judged:
    picture: Picture
    region: Region
    vector: torch.Tensor
    scores: scoring.Scores
    finding: Finding


@MODELS.held()
def read_lesion(
    case: str, images: Sequence[Identified], settings: Settings, heatmaps: bool = True
) -> Reading:
    model = load_model(bundle.ULTRASOUND, settings)
    reading = assemble.begin(case, images, model, settings)
    pictures = assemble.located_pictures(reading, images, model)
    found = [_candidates(model, picture) for picture in pictures]
    # Each image's most important candidate is taken to be the lesion that they all show.
    main = [judged[0] for judged in found]
    findings = [_joined(model, main), *(each.finding for _, *rest in found for each in rest)]
    if model.ensemble.architecture.judges != FINDINGS:
        findings += _unjudged(pictures, findings[0].importance)
    findings.sort(key=lambda finding: -finding.importance)
    notes = (*reading.notes, *_disagreement(main))
    reading = replace(reading, candidates=tuple(findings), notes=notes, pictures=pictures)
    if not heatmaps:
        return reading
    heated = []
    for first, *rest in found:
        shown = [each for each in rest if _shows(model, each.finding)]
        area = np.max([each.region.area for each in (first, *shown)], 0)
        heated.append(assemble.with_heat(reading, model, first.picture, area))
    return replace(reading, pictures=tuple(heated))


@MODELS.held()
def lesion_evidence(model: Model, frames: Sequence[tuple[Pixels, Framing]]) -> list[float]:
    """For each square, the probability that its most conspicuous region is a lesion."""
    evidence = []
    every = model.locate([square for square, _ in frames])
    for located, (_, framing) in zip(every, frames, strict=True):
        strongest = candidates(located.logits.numpy())[:1]
        (examined,) = model.ensemble.examine_lesions(located, strongest, framing)
        chances, _ = assemble.weigh(model, scoring.score_lesion(model.ensemble.heads, examined))
        evidence.append(chances.abnormal)
    return evidence


def judge_regions(model: Model, picture: Picture, regions: Sequence[Region]) -> list[Judged]:
    assert picture.located is not None
    places, judged = model.ensemble.examine_lesions(picture.located, regions, picture.framing), []
    for region, examined in zip(regions, places, strict=True):
        scores = scoring.score_lesion(model.ensemble.heads, examined)
        chances, importance = assemble.weigh(model, scores)
        mark, terms = assemble.mark_of(region, picture, importance), _terms(model, examined.vector)
        finding = Finding((mark,), importance, chances, terms)
        judged.append(Judged(picture, region, examined.vector, scores, finding))
    return judged


def _candidates(model: Model, picture: Picture) -> list[Judged]:
    """Most important first."""
    assert picture.located is not None
    regions = candidates(picture.located.logits.numpy())
    # A format-1 judge never saw a false mark, and would give one even odds of being a cancer.
    regions = regions if model.ensemble.architecture.judges == FINDINGS else regions[:1]
    return sorted(judge_regions(model, picture, regions), key=lambda x: -x.finding.importance)


def _unjudged(pictures: Sequence[Picture], importance: float) -> list[Finding]:
    """Further strong regions, which are shown with the judged one but have no probability."""
    return [
        Finding((assemble.mark_of(region, picture, importance * region.score),), importance)
        for picture in pictures
        if picture.located
        for region in candidates(picture.located.logits.numpy())[1:]
        if region.score >= _UNJUDGED_MARK
    ]


def _joined(model: Model, views: Sequence[Judged]) -> Finding:
    """One finding from the images' mean logits. An image in which it can't be seen has no mark."""
    if len(views) == 1:
        return views[0].finding
    scores = {name: np.mean([view.scores[name] for view in views], 0) for name in views[0].scores}
    chances, importance = assemble.weigh(model, scores)
    clearest = max(views, key=lambda view: view.finding.importance)
    marks = [v.finding.marks[0] for v in views if v is clearest or _shows(model, v.finding)]
    terms = _terms(model, torch.stack([view.vector for view in views]).mean(0))
    # A lesion that one image shows clearly stays marked, however little the others show.
    return Finding(tuple(marks), max(importance, clearest.finding.importance), chances, terms)


def _disagreement(views: Sequence[Judged]) -> list[Note]:
    for name in ("malignant", "abnormal"):
        given = {view.picture.scan.name: getattr(view.finding.chances, name) for view in views}
        if max(given.values()) - min(given.values()) >= _WIDELY:
            ranked = sorted(given, key=given.__getitem__)
            return [Note(Why.IMAGES_DISAGREE, files=(ranked[-1], ranked[0]))]
    return []


def _shows(model: Model, finding: Finding) -> bool:
    return model.decisions is not None and model.decisions.rules.shows(finding.importance)


def _terms(model: Model, vector: torch.Tensor) -> dict[str, str]:
    """Only the terms that the card shows to beat always giving the commonest one."""
    terms = scoring.describe(model.ensemble.heads, vector)
    shown = model.bundle.card["descriptors_shown"]
    return {name: lexicon_word(term) for name, term in terms.items() if name in shown}

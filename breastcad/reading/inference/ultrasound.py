"""Read one ultrasound image. Every candidate in it is judged."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass, replace

import torch

from breastcad.birads import lexicon_word
from breastcad.explainability.regions import Region
from breastcad.imaging.scan import Corners, Pixels
from breastcad.models import scoring
from breastcad.models.lock import MODELS
from breastcad.preprocessing.calipers import measured_boxes
from breastcad.preprocessing.framing import Framing
from breastcad.reading.inference import assemble
from breastcad.reading.inference.loaded import Model
from breastcad.reading.inference.places import fills, region_in
from breastcad.reading.result.deciding import is_seen
from breastcad.reading.result.marks import same_place
from breastcad.reading.result.reading import Picture, Reading
from breastcad.reading.result.record import Finding, Probabilities
from breastcad.reading.sorting.identified import Identified
from breastcad.settings import Settings


@dataclass(frozen=True, eq=False)
class Judged:
    picture: Picture
    region: Region
    finding: Finding


@MODELS.held()
def read_image(
    case: str, image: Identified, model: Model, settings: Settings, heatmaps: bool
) -> Reading:
    reading = assemble.begin(case, [image], model, settings)
    with ThreadPoolExecutor(1) as beside:  # painting out the overlays leaves a core idle
        measured = beside.submit(_measured_places, reading.pictures[0])
        (picture,), drawings = assemble.located_pictures(reading, [image], model)
    first, *rest = _with_measured(model, _candidates(model, picture), measured.result())
    findings = [each.finding for each in (first, *rest)]
    taken = [finding.marks[0] for finding in findings]
    for other in _unjudged(model, picture, first.finding.importance):
        if not any(same_place(other.marks[0], mark) for mark in taken):
            findings.append(other)
    findings.sort(key=_precedence)
    reading = replace(reading, candidates=tuple(findings), notes=(*reading.notes, *drawings))
    if heatmaps:
        shown = [each for each in rest if each.finding.is_given or is_seen(each.finding, reading)]
        areas = [(each.region.area, _own_belief(each)) for each in (first, *shown)]
        picture = assemble.with_heat(model, picture, areas)
    return replace(reading, pictures=(picture,))


@MODELS.held()
def judge_frames(model: Model, frames: Sequence[tuple[Pixels, Framing]]) -> list[Probabilities]:
    """Of each square's most conspicuous region."""
    evidence = []
    every = model.locate([square for square, _ in frames])
    for located, (_, framing) in zip(every, frames, strict=True):
        (examined,) = model.ensemble.examine_lesions(located, located.candidates[:1], framing)
        scores = scoring.score_lesion(model.ensemble.heads, examined)
        evidence.append(assemble.weigh(model, scores)[0])
    return evidence


def judge_regions(model: Model, picture: Picture, regions: Sequence[Region]) -> list[Judged]:
    assert picture.located is not None
    places, judged = model.ensemble.examine_lesions(picture.located, regions, picture.framing), []
    for region, examined in zip(regions, places, strict=True):
        scores = scoring.score_lesion(model.ensemble.heads, examined)
        probabilities, importance = assemble.weigh(model, scores)
        mark = assemble.mark_of(region, picture, importance)
        terms = _terms(model, examined.vector, probabilities)
        finding = Finding((mark,), importance, probabilities, terms)
        judged.append(Judged(picture, region, finding))
    return judged


def _candidates(model: Model, picture: Picture) -> list[Judged]:
    """Most important first."""
    assert picture.located is not None
    regions, _ = model.ensemble.heads.to_judge(picture.located.candidates)
    judged = sorted(judge_regions(model, picture, regions), key=lambda x: -x.finding.importance)
    weighed = [(p.abnormal, p.malignant) for x in judged if (p := x.finding.probabilities)]
    drawn = model.ensemble.as_drawn(picture.located, [x.region for x in judged], weighed)
    return [_drawn_as(judged[place], outline) for place, outline in drawn.items()]


def _drawn_as(judged: Judged, outline: Region) -> Judged:
    """Its mark still leads back to the region that was judged."""
    if outline is judged.region:
        return judged
    (own,) = judged.finding.marks
    mark = assemble.mark_of(outline, judged.picture, own.score)
    mark = replace(mark, found_at=own.found_at, prompted=own.prompted)
    return replace(judged, finding=replace(judged.finding, marks=(mark,)))


def _own_belief(judged: Judged) -> float:
    """The model's P(lesion), which a person's word leaves as it is."""
    assert judged.finding.probabilities is not None
    return judged.finding.probabilities.abnormal


def _measured_places(picture: Picture) -> list[Corners]:
    crop = picture.framing.box
    return [astuple(x.moved_into(crop)) for x in measured_boxes(picture.scan.pixels[crop.slices])]


def _with_measured(model: Model, judged: list[Judged], measured: Sequence[Corners]) -> list[Judged]:
    """A place that the sonographer measured replaces any candidate that outlines the same thing."""
    picture = judged[0].picture
    for corners in measured:
        # Where the model sees the lesion by itself, calipers change neither outline nor judgement.
        own = (x for x in judged if _is_plain(x.finding) and fills(x.finding.marks[0], corners))
        found = next(own, None) or judge_regions(model, picture, [region_in(picture, corners)])[0]
        judged = [x for x in judged if not same_place(x.finding.marks[0], found.finding.marks[0])]
        judged.append(replace(found, finding=replace(found.finding, measured=True)))
    return sorted(judged, key=lambda each: _precedence(each.finding))


def _precedence(finding: Finding) -> tuple[bool, float]:
    """The sonographer's places come before the model's."""
    return not finding.measured, -finding.importance


def _is_plain(finding: Finding) -> bool:
    return finding.probabilities is not None and finding.probabilities.abnormal >= 0.5


def _unjudged(model: Model, picture: Picture, importance: float) -> list[Finding]:
    """Any that the model marks but can't judge. They are shown whenever its first finding is."""
    assert picture.located is not None
    _, regions = model.ensemble.heads.to_judge(picture.located.candidates)
    marks = (assemble.mark_of(region, picture, importance * region.score) for region in regions)
    return [Finding((mark,), importance) for mark in marks]


def _terms(model: Model, vector: torch.Tensor, own: Probabilities) -> dict[str, str]:
    """Only sure terms, of the kinds that the card shows to beat always giving the commonest."""
    assert model.decisions is not None
    terms = scoring.describe(model.ensemble.heads, vector)
    shown = model.bundle.card.descriptors_shown or ()
    words = {name: lexicon_word(term) for name, term in terms.items() if name in shown}
    risk, rules = own.if_a_lesion.malignant, model.decisions.rules
    return {name: word for name, word in words.items() if rules.suggests(name, word, risk)}

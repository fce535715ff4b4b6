"""How an ensemble came to its score: what each member and each view says by itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import torch

from breastcad.calibration.logistic import sigmoid
from breastcad.imaging.scan import View
from breastcad.models import scoring
from breastcad.models.lock import MODELS
from breastcad.models.scores import CNN
from breastcad.reading.inference import assemble
from breastcad.reading.inference.loaded import Model
from breastcad.reading.inference.places import region_of
from breastcad.reading.result.call import ShownFinding
from breastcad.reading.result.reading import Picture, Reading
from breastcad.reading.result.record import Classification, Probabilities

if TYPE_CHECKING:
    from breastcad.models.papers.classifier import Embedded


@dataclass(frozen=True)
class Breakdown:
    question: str  # what every probability here is of, such as "malignant"
    fused: float
    passes: Sequence[float]  # of MC-dropout
    members: dict[str, float]  # with the other members' features at their training average
    views: dict[str, float]  # each read alone, where there are several
    tokens: Sequence[str] = ()  # the names of the rows and columns of the fusion's attention
    attention: Sequence[Sequence[float]] = field(default=(), repr=False)


@MODELS.held()
def breakdown_of(reading: Reading, listed: ShownFinding | None) -> Breakdown | None:
    """Of the case, or in ultrasound of that finding. None without the model's own features."""
    if reading.classification:
        read = [picture for picture in reading.pictures if picture.classified]
        return _of_classes(reading.classification, read) if read else None
    read = [picture for picture in reading.pictures if picture.located]
    if not read or (model := read[0].model) is None or not model.ensemble.architecture.close_up:
        return None
    if reading.breast:
        return _of_breast(reading, reading.breast, model, read)
    if listed and listed.finding.probabilities:
        return _of_finding(listed, listed.finding.probabilities.if_a_lesion, model, read)
    return None


def _of_finding(
    listed: ShownFinding, own: Probabilities, model: Model, read: Sequence[Picture]
) -> Breakdown:
    heads, pictures = model.ensemble.heads, {p.scan.name: p for p in read}
    vectors, views, cnn_logits = [], {}, []
    for mark in listed.finding.marks:
        picture = pictures[mark.file]
        assert picture.located is not None
        regions = [region_of(picture, mark)]
        (examined,) = model.ensemble.examine_lesions(picture.located, regions, picture.framing)
        scores = scoring.score_lesion(heads, examined)
        probabilities, _ = assemble.weigh(model, scores)
        cnn_logits += list(scores.get(CNN, ()))
        views[mark.file] = probabilities.if_a_lesion.malignant
        vectors.append(heads.standardise(examined.vector))
    with torch.no_grad():
        logits = {
            name: heads.judge(torch.stack(vectors) * kept)[:, heads.architecture.main_judge].mean()
            for name, kept in _members(model, len(vectors[0])).items()
        }
    members = {name: float(logit.sigmoid()) for name, logit in logits.items()}
    if cnn_logits:
        members["second close-up"] = float(sigmoid(np.mean(cnn_logits)))
    question = "malignant, if it is a lesion"
    return Breakdown(question, own.malignant, own.malignant_passes, members, _if_several(views))


def _of_breast(
    reading: Reading, own: Probabilities, model: Model, read: Sequence[Picture]
) -> Breakdown:
    ensemble, heads = model.ensemble, model.ensemble.heads
    name = "abnormal" if reading.classes else "malignant"
    located = {p.view: p.located for p in read if p.view and p.located}
    strongest = [(each, each.candidates[0]) for each in located.values()]
    examined = dict(zip(located, ensemble.examine_views(strongest), strict=True))
    views = {}
    for view, each in examined.items():
        alone, _ = assemble.weigh(model, scoring.score_breast(heads, {view: each})[0])
        views[f"{view} view"] = getattr(alone, name)
    members, pair = {}, heads.standardise(scoring.view_pair(examined))
    for member, kept in _members(model, pair.shape[1]).items():
        with torch.no_grad():
            fused = heads.fusion((pair * kept)[None].split(heads.architecture.pooled, -1))
            logits = heads.judge((pair * kept).mean(0, keepdim=True)) + fused
        members[member] = float(sigmoid(logits[0, int(name == "malignant")].item()))
    return Breakdown(
        "tumorous" if reading.classes else name,
        getattr(own, name),
        getattr(own, f"{name}_passes"),
        members,
        _if_several(views),
        _tokens(members),
        reading.attention,
    )


def _of_classes(given: Classification, read: Sequence[Picture]) -> Breakdown:
    name = next((x for x in ("malignant", "tumorous") if x in given.probabilities), given.predicted)
    assert read[0].classified is not None
    model, first = read[0].classified
    cases = list(dict.fromkeys(p.classified[1] for p in read if p.classified))

    def score(*own: "Embedded") -> float:
        column = model.card.classes.index(name)
        return float(np.mean([model.probabilities(case)[0][column] for case in own]))

    members = {
        member.network: score(*(model.with_one_member(case, n) for case in cases))
        for n, member in enumerate(model.card.members)
    }
    views = {p.scan.name: score(p.classified[1]) for p in read if p.classified and not p.view}
    if first.present.sum() > 1:
        for view, alone in zip(View, torch.eye(2), strict=True):
            views[f"{view} view"] = score(model.embed(first.views * alone[:, None, None], alone))
    whole = Breakdown(
        name, given.probabilities[name], given.passes[name], members, _if_several(views)
    )
    if (attention := model.attention(first)) is None:
        return whole
    return replace(whole, tokens=_tokens(members), attention=attention.tolist())


def _members(model: Model, features: int) -> dict[str, torch.Tensor]:
    """Which features each member keeps. An outline's shape comes from the whole image."""
    pooled = model.ensemble.architecture.pooled
    owner = torch.repeat_interleave(torch.arange(len(pooled)), torch.tensor(pooled))
    owner = torch.nn.functional.pad(owner, (0, features - len(owner)))
    backbones = [member.spec.name for member in model.ensemble.backbones]
    names = ["whole image"] if len(backbones) == 1 else [f"whole image, {b}" for b in backbones]
    return {name: owner == number for number, name in enumerate([*names, "close-up"])}


def _tokens(members: Mapping[str, float]) -> list[str]:
    return ["summary", *(f"{member}, {view}" for member in members for view in View)]


def _if_several(views: dict[str, float]) -> dict[str, float]:
    return views if len(views) > 1 else {}

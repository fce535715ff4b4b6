"""Run a list of folds' heads on an image's tokens. Evaluation passes one fold, the app all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch

from breastcad.calibration.dropout import PASSES, sampling
from breastcad.calibration.logistic import Numbers
from breastcad.imaging.scan import Floats, Pixels, View
from breastcad.models.heads import Heads
from breastcad.models.localiser import UPSCALE, lesion_weights
from breastcad.models.pooling import pool_tokens, shape_features
from breastcad.preprocessing.framing import resize

Scores = dict[str, Numbers]  # each named logit, once for every MC-dropout pass of every fold


@dataclass(frozen=True, eq=False)
class Located:
    """All that the backbones and localisers make of an image; enough to read any lesion in it."""

    tokens: list[torch.Tensor]
    picture: torch.Tensor
    features: list[torch.Tensor]  # one map for each fold
    logits: torch.Tensor

    def focused(self, area: Floats | None) -> torch.Tensor:
        """The lesion logits, ruled out wherever `area` is 0."""
        return self.logits if area is None else self.logits - 30 * (1 - torch.from_numpy(area))


def map_picture(square: Pixels, tokens: Sequence[torch.Tensor]) -> torch.Tensor:
    return torch.from_numpy(resize(square, UPSCALE * len(tokens[0]))).float() / 255


@torch.no_grad()
def locate(folds: Sequence[Heads], tokens: Sequence[torch.Tensor], square: Pixels) -> Located:
    grids, picture = [grid.float() for grid in tokens], map_picture(square, tokens)
    features = [fold.localiser.encode([grid[None] for grid in grids]) for fold in folds]
    logits = [f.localiser.decode(x, picture[None]) for f, x in zip(folds, features, strict=True)]
    return Located(grids, picture, features, torch.cat(logits).mean(0))


def lesion_vector(located: Located, area: Floats | None, aspect: float) -> torch.Tensor:
    """Both backbones' pooled tokens and the outline's shape, concatenated."""
    weights = lesion_weights(located.focused(area))
    shape = shape_features(weights.numpy(), located.picture.numpy(), aspect)
    return torch.cat([*pool_tokens(located.tokens, weights), shape])


def view_vector(located: Located, area: Floats | None = None) -> torch.Tensor:
    return torch.cat(pool_tokens(located.tokens, lesion_weights(located.focused(area))))


def view_pair(vectors: Mapping[View, torch.Tensor]) -> torch.Tensor:
    """CC then MLO. A lone view stands in for the missing one, in training as in reading."""
    present = next(iter(vectors.values()))
    return torch.stack([vectors.get(view, present) for view in View])


@torch.no_grad()
def score_lesion(
    folds: Sequence[Heads], located: Located, area: Floats | None, vector: torch.Tensor
) -> Scores:
    with sampling():
        opinion = _opinion(folds, located, area)
        linear = torch.cat([_linear(fold, fold.standardise(vector)) for fold in folds])
    return _named(torch.cat([opinion, linear], 1), "presence", "vote", "linear_malignant")


@torch.no_grad()
def score_breast(
    folds: Sequence[Heads], views: Mapping[View, Located], area: Floats | None = None
) -> tuple[Scores, Floats]:
    """The scores, and the fusion's attention among its tokens."""
    pair = view_pair({view: view_vector(located, area) for view, located in views.items()})
    logits, attentions = [], []
    with sampling():
        opinion = _mean([_opinion(folds, views[view], area) for view in View if view in views])
        for fold in folds:
            standard = fold.standardise(pair)
            tokens = fold.fusion.tokens(standard[None].split(fold.architecture.pooled, -1))
            fused, attention = fold.fusion.attend(tokens.expand(PASSES, -1, -1))
            logits.append(torch.cat([_linear(fold, standard.mean(0)), fused], 1))
            attentions.append(attention.mean(0))
    names = ("linear_abnormal", "linear_malignant", "fusion_abnormal", "fusion_malignant")
    scores = _named(torch.cat([opinion, torch.cat(logits)], 1), "presence", "vote", *names)
    return scores, _mean(attentions).numpy()


@torch.no_grad()
def describe(folds: Sequence[Heads], vector: torch.Tensor) -> dict[str, str]:
    """The likeliest term for each BI-RADS descriptor that the heads were trained on."""
    return {
        name: terms[
            int(_mean([f.descriptors[name](f.standardise(vector)) for f in folds]).argmax())
        ]
        for name, terms in folds[0].architecture.descriptors.items()
    }


def _opinion(folds: Sequence[Heads], located: Located, area: Floats | None) -> torch.Tensor:
    logits = located.focused(area)[None]
    weights = lesion_weights(logits)
    pairs = zip(folds, located.features, strict=True)
    return torch.cat([fold.localiser.opinion(x, logits, weights, PASSES) for fold, x in pairs])


def _linear(fold: Heads, standard: torch.Tensor) -> torch.Tensor:
    return fold.linear(fold.dropout(standard.expand(PASSES, -1)))


def _mean(tensors: list[torch.Tensor]) -> torch.Tensor:
    return torch.stack(tensors).mean(0)


def _named(columns: torch.Tensor, *names: str) -> Scores:
    return dict(zip(names, columns.double().numpy().T, strict=True))

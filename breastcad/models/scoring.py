"""From an image's tokens to named scores: locate, examine a place, then judge it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch

from breastcad.calibration.dropout import sampling
from breastcad.calibration.logistic import Numbers
from breastcad.explainability.regions import Region, candidates
from breastcad.imaging.scan import Floats, Pixels, View
from breastcad.models.close_up import Window
from breastcad.models.encoders.members import Member
from breastcad.models.heads import Heads
from breastcad.models.localiser import UPSCALE, lesion_weights
from breastcad.models.pooling import pool_tokens, shape_features
from breastcad.models.scores import CNN
from breastcad.preprocessing.framing import resize

Scores = dict[str, Numbers]  # each named logit, once for every MC-dropout pass


@dataclass(frozen=True, eq=False)
class Located:
    """All that the backbones and localisers make of an image; enough to read any lesion in it."""

    square: Pixels
    tokens: list[torch.Tensor]
    picture: torch.Tensor
    features: torch.Tensor
    logits: torch.Tensor

    @cached_property
    def candidates(self) -> list[Region]:
        return candidates(self.logits.numpy())

    def focused(self, area: Floats | None) -> torch.Tensor:
        """The lesion logits, ruled out wherever `area` is 0."""
        return self.logits if area is None else self.logits - 30 * (1 - torch.from_numpy(area))

    def weights(self, area: Floats | None) -> torch.Tensor:
        return lesion_weights(self.focused(area))


@dataclass(frozen=True, eq=False)
class Place:
    """A part of an image that may hold a lesion."""

    located: Located
    region: Region
    aspect: float = 1.0  # the crop's width over its height

    @cached_property
    def weights(self) -> torch.Tensor:
        given = self.region.weights
        return self.located.weights(self.region.area) if given is None else torch.from_numpy(given)

    @cached_property
    def window(self) -> Window:
        return Window.around(self.weights.numpy())

    @cached_property
    def shape(self) -> torch.Tensor:
        return shape_features(self.weights.numpy(), self.located.picture.numpy(), self.aspect)


@dataclass(frozen=True, eq=False)
class MemberTokens:
    """What one member of the ensemble sees of a place: its tokens, and the lesion among them."""

    tokens: torch.Tensor
    weights: torch.Tensor
    window: Window | None = None  # None where it sees the whole square

    @property
    def pooled(self) -> torch.Tensor:
        return pool_tokens(self.tokens, self.weights)


@dataclass(frozen=True, eq=False)
class Examined:
    """One place in an image, ready to be judged."""

    located: Located
    area: Floats | None
    members: list[MemberTokens]
    shape: torch.Tensor  # empty for a mammogram, whose pixels may not be square
    cnn_vector: torch.Tensor | None = None  # what the CNN's own judge reads

    @cached_property
    def vector(self) -> torch.Tensor:
        """The transformers' pooled tokens and the outline's shape, concatenated."""
        return torch.cat([*(seen.pooled for seen in self.members), self.shape])


def map_picture(square: Pixels, tokens: Sequence[torch.Tensor]) -> torch.Tensor:
    return torch.from_numpy(resize(square, UPSCALE * len(tokens[0]))).float() / 255


@torch.no_grad()
def locate(heads: Heads, tokens: Sequence[torch.Tensor], square: Pixels) -> Located:
    grids = [grid.float() for grid in tokens]
    picture = map_picture(square, tokens)
    return Located(square, grids, picture, *heads.locate(grids, picture))


def examine_lesions(
    places: Sequence[Place], close_up: Member | None, cnn: Member | None = None
) -> list[Examined]:
    """Places in ultrasound images. Their close-ups are read as one batch."""
    examined = []
    for place, near in zip(places, _close_ups(places, close_up), strict=True):
        whole = [MemberTokens(grid, place.weights) for grid in place.located.tokens]
        vector = cnn_vector(place, cnn, place.window) if cnn else None
        examined.append(
            Examined(place.located, place.region.area, [*whole, *near], place.shape, vector)
        )
    return examined


def cnn_vector(place: Place, cnn: Member, window: Window) -> torch.Tensor:
    """The CNN sees the finding in its true proportions, where a transformer's is stretched."""
    window = window.squared(place.aspect)
    (grid,) = cnn.batch([window.cut(place.located.square, cnn.spec.size)])
    return torch.cat([_seen_through(window, place, grid).pooled, place.shape])


def examine_views(
    strongest: Sequence[Place], close_up: Member | None, alone: bool = False
) -> list[Examined]:
    """All that enhances in each mammogram, with a close-up of its place; or, `alone`, just that."""
    views = []
    for place, near in zip(strongest, _close_ups(strongest, close_up), strict=True):
        located, area = place.located, place.region.area if alone else None
        weights = place.weights if alone else located.weights(None)
        whole = [MemberTokens(grid, weights) for grid in located.tokens]
        views.append(Examined(located, area, [*whole, *near], torch.zeros(0)))
    return views


def view_pair(views: Mapping[View, Examined]) -> torch.Tensor:
    """CC then MLO. A lone view stands in for the missing one, in training as in reading."""
    present = next(iter(views.values()))
    return torch.stack([views.get(view, present).vector for view in View])


@torch.no_grad()
def score_lesion(heads: Heads, examined: Examined) -> Scores:
    names = heads.architecture.outputs
    with sampling():
        columns = [_opinions(heads, examined), heads.judge_lesion(examined.vector)]
        if examined.cnn_vector is not None:
            columns.append(heads.cnn(examined.cnn_vector))
            names = (*names, CNN)
    return _named(torch.cat(columns, 1), *names)


@torch.no_grad()
def score_breast(heads: Heads, views: Mapping[View, Examined]) -> tuple[Scores, Floats]:
    """The scores, and the fusion's attention among its tokens."""
    with sampling():
        opinions = torch.stack([_opinions(heads, views[view]) for view in View if view in views])
        judged, attention = heads.judge_breast(view_pair(views))
    names = (*heads.architecture.outputs, "fusion_abnormal", "fusion_malignant")
    return _named(torch.cat([opinions.mean(0), judged], 1), *names), attention.numpy()


@torch.no_grad()
def describe(heads: Heads, vector: torch.Tensor) -> dict[str, str]:
    """The likeliest term for each BI-RADS descriptor that the heads were trained on."""
    return {
        name: terms[int(heads.describe(name, vector).argmax())]
        for name, terms in heads.architecture.descriptors.items()
    }


def means(scores: Scores) -> dict[str, float]:
    return {name: float(passes.mean()) for name, passes in scores.items()}


def _close_ups(places: Sequence[Place], encoder: Member | None) -> list[list[MemberTokens]]:
    """For each place, its close-up; or nothing, for a bundle that has no such member."""
    if encoder is None:
        return [[] for _ in places]
    grids = encoder.batch([x.window.cut(x.located.square, encoder.spec.size) for x in places])
    return [[_seen_through(x.window, x, grid)] for x, grid in zip(places, grids, strict=True)]


def _seen_through(window: Window, place: Place, grid: torch.Tensor) -> MemberTokens:
    weights = window.cut(place.weights.numpy(), UPSCALE * len(grid))
    return MemberTokens(grid, torch.from_numpy(weights), window)


def _opinions(heads: Heads, examined: Examined) -> torch.Tensor:
    located = examined.located
    return heads.opinions(
        located.features, located.focused(examined.area), examined.members[0].weights
    )


def _named(columns: torch.Tensor, *judged: str) -> Scores:
    """The localiser's two columns come first."""
    return dict(zip(("presence", "vote", *judged), columns.double().numpy().T, strict=True))

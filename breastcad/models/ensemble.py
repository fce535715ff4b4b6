"""A model's networks: the members that read the image, and the heads that read their tokens."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch

from breastcad.explainability.regions import Region
from breastcad.imaging.scan import Pixels
from breastcad.models import adapters, scoring
from breastcad.models.backbones import Backbone, BackboneSpec, load_member
from breastcad.models.heads import Architecture, Heads
from breastcad.preprocessing.framing import Framing


@dataclass(frozen=True, eq=False)
class Ensemble:
    heads: list[Heads]
    backbones: list[Backbone]  # the members that read the whole image
    close_up: Backbone | None = None

    @property
    def architecture(self) -> Architecture:
        return self.heads[0].architecture

    def locate(self, square: Pixels) -> scoring.Located:
        return scoring.locate(self.heads, [backbone(square) for backbone in self.backbones], square)

    def examine_lesions(
        self, located: scoring.Located, regions: Sequence[Region], framing: Framing
    ) -> list[scoring.Examined]:
        places = [scoring.Place(located, region.area, framing.aspect) for region in regions]
        return scoring.examine_lesions(places, self.close_up)

    def examine_views(
        self, strongest: Sequence[tuple[scoring.Located, Region]], alone: bool = False
    ) -> list[scoring.Examined]:
        """Whole views, each with its strongest region; or, `alone`, only those regions."""
        places = [scoring.Place(located, region.area) for located, region in strongest]
        return scoring.examine_views(places, self.close_up, alone)

    def examine_mark(self, located: scoring.Located, region: Region) -> scoring.Examined:
        return self.examine_views([(located, region)], alone=True)[0]


def whole_image_members(
    specs: Sequence[BackboneSpec], tensors: Mapping[str, torch.Tensor]
) -> list[Backbone]:
    """Only the first can be tuned. `tensors` are a bundle's."""
    tuned = adapters.among(tensors, adapters.WHOLE_IMAGE)
    return [load_member(spec, {} if number else tuned) for number, spec in enumerate(specs)]


def close_up_member(spec: BackboneSpec, tensors: Mapping[str, torch.Tensor]) -> Backbone:
    return load_member(spec, adapters.among(tensors, adapters.CLOSE_UP))

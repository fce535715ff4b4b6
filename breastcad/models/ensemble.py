"""A model's networks: the members that read the image, and the heads that read their tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

from breastcad.explainability.regions import Region
from breastcad.imaging.scan import Pixels
from breastcad.models import scoring
from breastcad.models.backbones import Backbone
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
        areas, aspect = [region.area for region in regions], framing.box.width / framing.box.height
        return scoring.examine_lesions(located, areas, aspect, self.close_up)

    def examine_view(
        self, located: scoring.Located, region: Region, alone: bool = False
    ) -> scoring.Examined:
        """A whole view whose strongest region that is; or, `alone`, only the region."""
        area = region.area if alone else None
        return scoring.examine_view(located, region.area, self.close_up, area)

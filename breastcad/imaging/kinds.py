"""The kinds of image that BreastCAD reads, and the one table that describes them."""

from dataclasses import dataclass
from enum import StrEnum


class Modality(StrEnum):
    ULTRASOUND = "ultrasound"
    CESM = "cesm"

    @property
    def traits(self) -> "Traits":
        """Those of its first kind, for what all of its kinds share."""
        return next(traits for traits in _TRAITS.values() if traits.modality is self)


class Kind(StrEnum):
    ULTRASOUND = "ultrasound"
    LOW_ENERGY = "low-energy"
    RECOMBINED = "recombined"

    @property
    def traits(self) -> "Traits":
        return _TRAITS[self]

    @property
    def modality(self) -> Modality:
        return self.traits.modality

    @property
    def is_mammogram(self) -> bool:
        return self.traits.is_mammogram


@dataclass(frozen=True)
class Traits:
    modality: Modality
    heading: str  # as on a tab or a report
    described: str  # as in "it looks like ..."
    is_mammogram: bool  # it shows a whole breast, in a CC or MLO view, with a chest wall
    # A card names the one that it was trained with. A change that moves pixels needs a new name,
    # and the old one kept working for bundles that users have stored.
    preprocessings: tuple[str, ...]
    bundles: tuple[str, ...]  # that read it unless another is chosen, the best first


_CESM = (Modality.CESM, "CESM", "a mammogram", True, ("breast-crop-1", "breast-crop-2"))
_TRAITS = {
    Kind.ULTRASOUND: Traits(
        Modality.ULTRASOUND,
        "Ultrasound",
        "ultrasound",
        False,
        ("ultrasound-field-1", "ultrasound-field-3"),
        ("ultrasound",),
    ),
    Kind.RECOMBINED: Traits(*_CESM, ("cesm-recombined",)),
    # The second is earlier releases' localiser, which a user may keep.
    Kind.LOW_ENERGY: Traits(*_CESM, ("cesm-low-energy", "cesm-low-energy-marks")),
}
MAMMOGRAMS = tuple(kind for kind in Kind if kind.is_mammogram)

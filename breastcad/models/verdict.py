"""What the guard makes of a picture. It needs no torch, so a bad file is refused without it."""

from dataclasses import dataclass

from breastcad.imaging.scan import Kind, Verdict


@dataclass(frozen=True)
class GuardVerdict(Verdict):
    """A guard that was trained without other organs and photographs leaves those as False."""

    modality_confidence: float = 1  # that it is ultrasound rather than CESM, or the reverse
    likelier_cesm: Kind = Kind.RECOMBINED  # for an image that is read as CESM against the guard
    other_organ: bool = False
    maybe_other_organ: bool = False
    photographed: bool = False

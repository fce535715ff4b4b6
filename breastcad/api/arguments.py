"""What the calls take."""

from collections.abc import Iterable, Sequence

from breastcad.imaging.gather.in_memory import GivenImage, is_one_image
from breastcad.imaging.load import PathLike

Images = GivenImage | Iterable[GivenImage] | None
Models = PathLike | Sequence[PathLike] | None


def listed(given: object) -> list:
    if given is None:
        return []
    return [given] if is_one_image(given) else list(given)  # type: ignore[call-overload]

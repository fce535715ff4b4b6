"""What the calls take."""

import os
from collections.abc import Iterable, Mapping, Sequence

from breastcad.imaging.gather.in_memory import GivenImage, is_one_image
from breastcad.imaging.load import PathLike

Images = GivenImage | Iterable[GivenImage] | None
Models = PathLike | Sequence[PathLike] | None


def listed(given: object) -> list:
    if given is None:
        return []
    if isinstance(given, Mapping) or hasattr(given, "columns"):
        raise TypeError(
            f"Give a list, and not a {type(given).__name__}: one of its columns, or its values."
        )
    every = [given] if is_one_image(given) else list(given)  # type: ignore[call-overload]
    # Path.expanduser raises for a file whose own name starts with a tilde.
    return [os.path.expanduser(x) if isinstance(x, str | os.PathLike) else x for x in every]  # noqa: PTH111

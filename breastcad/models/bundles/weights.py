"""Read a bundle's tensors, and refuse them if they are damaged."""

import hashlib

import torch
from safetensors import SafetensorError
from safetensors.torch import load

from breastcad.errors import ModelError
from breastcad.models.bundles import bundle


def read_tensors(
    opened: bundle.Bundle, file: str = bundle.WEIGHTS, sha256: str | None = None
) -> dict[str, torch.Tensor]:
    """Its heads; or another of its files, given that file's checksum."""
    damaged = ModelError(f"The weights of {opened.title} are missing or damaged. Restore them.")
    try:
        stored = (opened.folder / file).read_bytes()
        tensors = {name: values.float() for name, values in load(stored).items()}
    except (OSError, SafetensorError) as error:
        raise damaged from error
    expected = sha256 or opened.card.sha256  # format 1 did not record it
    if expected not in (None, hashlib.sha256(stored).hexdigest()):
        raise damaged
    if not all(values.isfinite().all() for values in tensors.values()):
        raise damaged
    return tensors

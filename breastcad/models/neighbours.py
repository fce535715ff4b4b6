"""A compact index of the training cases, for finding those that look like a new one."""

import torch
import torch.nn.functional as F

from breastcad.models.heads import Architecture

PREFIX = "index."
_DIMENSIONS = 48


def lesion_key(vector: torch.Tensor, architecture: Architecture) -> torch.Tensor:
    """The first backbone's tokens inside the lesion. The rest says more about the scanner."""
    return vector[: architecture.channels[0]]


def index_tensors(keys: torch.Tensor) -> dict[str, torch.Tensor]:
    """One row of `cases` for each row of the bundle's prediction table."""
    centre = keys.mean(0)
    axes = torch.linalg.svd(keys - centre, full_matrices=False).Vh[:_DIMENSIONS].T
    cases = F.normalize((keys - centre) @ axes)
    return {f"{PREFIX}centre": centre, f"{PREFIX}axes": axes, f"{PREFIX}cases": cases}


def nearest_rows(index: dict[str, torch.Tensor], key: torch.Tensor) -> list[int]:
    point = (key - index[f"{PREFIX}centre"]) @ index[f"{PREFIX}axes"]
    return (index[f"{PREFIX}cases"] @ point).argsort(descending=True).tolist()

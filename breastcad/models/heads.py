"""The trained parts of one cross-validation fold. A bundle ships every fold, and averages them."""

from dataclasses import dataclass, field

import torch
from torch import nn

from breastcad.calibration.dropout import Dropout
from breastcad.models.fusion import Fusion
from breastcad.models.localiser import Localiser
from breastcad.models.pooling import POOLS, SHAPE_FEATURES

LESION, BREAST, MARKS = "lesion", "breast", "marks"


@dataclass(frozen=True)
class Architecture:
    judges: str  # LESION (ultrasound), BREAST (two views), or MARKS (no probability)
    channels: list[int]  # of each backbone's tokens
    width: int = 64
    descriptors: dict[str, list[str]] = field(default_factory=dict)

    @property
    def pooled(self) -> list[int]:
        return [POOLS * count for count in self.channels]


class Standardise(nn.Module):
    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return (values - self.mean) / self.scale


class Heads(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.localiser = Localiser(architecture.channels, architecture.width)
        if architecture.judges == MARKS:
            return
        lesion = architecture.judges == LESION
        features = sum(architecture.pooled) + lesion * SHAPE_FEATURES
        self.standardise = Standardise(features)
        self.dropout = Dropout(0.2)
        self.linear = nn.Linear(features, 1 if lesion else 2)
        self.descriptors = nn.ModuleDict(
            {name: nn.Linear(features, len(of)) for name, of in architecture.descriptors.items()}
        )
        if not lesion:
            self.fusion = Fusion(architecture.pooled, architecture.width)

"""The trained layers that read the backbones' tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import nn

from breastcad.calibration.dropout import PASSES, Dropout
from breastcad.explainability.regions import Region
from breastcad.models.fusion import Fusion
from breastcad.models.likeness import Likeness
from breastcad.models.localiser import Localiser
from breastcad.models.outliner import Outliner
from breastcad.models.pooling import POOLS, SHAPE_FEATURES
from breastcad.models.scores import LIKENESS, SCORES

# What a bundle judges.
FINDINGS = "findings"  # every candidate in an ultrasound image: is it a lesion, and malignant?
VIEWS = "views"  # a breast, from its views' mean, which the fusion transformer corrects
MARKS = "marks"  # nothing: it only marks

_OUTPUTS = {
    FINDINGS: tuple(name for name in SCORES if name != LIKENESS),
    VIEWS: ("linear_abnormal", "linear_malignant"),
    MARKS: (),
}


@dataclass(frozen=True)
class Architecture:
    judges: str
    channels: list[int]  # of each member's tokens
    width: int = 64
    descriptors: dict[str, list[str]] = field(default_factory=dict)
    close_up: bool = False  # the last member reads a close-up of the finding, not the whole image
    landmarks: int = 0  # of the likeness judge; with none, there is no such judge
    scores: list[str] = field(default_factory=list)  # if empty, all that such a judge can give
    outliner: int = 0  # its width; with none, the localiser's map outlines what a reader points at
    redraws_its_own: bool = False  # the outliner draws the candidates again, once they are judged
    cnn_channels: int = 0  # of the CNN's tokens; with none, there is no CNN

    @property
    def pooled(self) -> list[int]:
        return [POOLS * count for count in self.channels]

    @property
    def whole_image_channels(self) -> list[int]:
        return self.channels[:-1] if self.close_up else self.channels

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of the linear head's rows."""
        if self.scores:
            return tuple(self.scores)
        return (*_OUTPUTS[self.judges], LIKENESS) if self.landmarks else _OUTPUTS[self.judges]

    @property
    def main_judge(self) -> int:
        """Which of the outputs is the best single score of malignancy."""
        return self.outputs.index(LIKENESS if self.landmarks else "linear_malignant")


class Standardise(nn.Module):
    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return (values - self.mean) / self.scale


class CnnJudge(nn.Module):
    """Scores malignancy from the CNN's close-up alone.

    On one vector with the tuned close-up it would get next to no weight: that member has learnt
    the training lesions, and so seems to leave nothing to explain.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        features = POOLS * channels + SHAPE_FEATURES
        self.standardise = Standardise(features)
        self.dropout = Dropout(0.2)
        self.linear = nn.Linear(features, 1)

    def forward(self, vector: torch.Tensor) -> torch.Tensor:
        """Its logit, in a row for each MC-dropout pass."""
        return self.linear(self.dropout(self.standardise(vector).expand(PASSES, -1)))


class Heads(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.localiser = Localiser(architecture.whole_image_channels, architecture.width)
        if architecture.judges == MARKS:
            return
        lesion = architecture.judges == FINDINGS
        features = sum(architecture.pooled) + (SHAPE_FEATURES if lesion else 0)
        self.standardise = Standardise(features)
        self.dropout = Dropout(0.2)
        self.linear = nn.Linear(features, len(architecture.outputs))
        self.descriptors = nn.ModuleDict(
            {name: nn.Linear(features, len(of)) for name, of in architecture.descriptors.items()}
        )
        if not lesion:
            self.fusion = Fusion(architecture.pooled, architecture.width)
        if architecture.landmarks:
            self.likeness = Likeness(features, architecture.landmarks)
        if architecture.outliner:
            self.outliner = Outliner(architecture.channels[0], architecture.outliner)
        if architecture.cnn_channels:
            self.cnn = CnnJudge(architecture.cnn_channels)

    def locate(
        self, grids: Sequence[torch.Tensor], picture: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """One image's features, and its map of lesion logits."""
        features = self.localiser.encode([grid[None] for grid in grids])
        return features, self.localiser.decode(features, picture[None])[0]

    def to_judge(self, regions: list[Region]) -> tuple[list[Region], list[Region]]:
        """The candidates that it can judge, and any others that are to be marked all the same."""
        return regions, []

    def opinions(
        self, features: torch.Tensor, logits: torch.Tensor, weights: torch.Tensor
    ) -> torch.Tensor:
        """The localiser's presence and vote, in a row for each MC-dropout pass."""
        return self.localiser.opinion(features, logits[None], weights[None], PASSES)

    def lesion_logit(
        self, features: torch.Tensor, picture: torch.Tensor, weights: torch.Tensor
    ) -> torch.Tensor:
        """The path from the features to the evidence for a lesion, which Grad-CAM follows."""
        logits = self.localiser.decode(features, picture[None])
        presence = self.localiser.opinion(features, logits, weights[None])[:, :1]
        return presence + (logits * weights).sum() / weights.sum()

    def judge_lesion(self, vector: torch.Tensor) -> torch.Tensor:
        """The architecture's outputs, in a row for each pass."""
        return self._passes(self.standardise(vector))

    def judge_breast(self, pair: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The linear head's scores and then the fusion's, for each pass; and its attention."""
        standard = self.standardise(pair)
        tokens = self.fusion.tokens(standard[None].split(self.architecture.pooled, -1))
        correction, attention = self.fusion.attend(tokens.expand(PASSES, -1, -1))
        linear = self._passes(standard.mean(0))
        return torch.cat([linear, linear + correction], 1), attention.mean(0)

    def describe(self, name: str, vector: torch.Tensor) -> torch.Tensor:
        """A logit for each term of that descriptor."""
        return self.descriptors[name](self.standardise(vector))

    def line_at(self, vector: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The slope of the main judge's logit, and the average lesion's features times that."""
        slope = self.slope(vector)
        return slope, slope * self.standardise.mean

    def _passes(self, standard: torch.Tensor) -> torch.Tensor:
        return self.judge(self.dropout(standard.expand(PASSES, -1)))

    def judge(self, standard: torch.Tensor) -> torch.Tensor:
        """From standardised (rows, features) to the architecture's outputs."""
        logits = self.linear(standard)
        if self.architecture.landmarks:
            logits[:, self.architecture.main_judge] += self.likeness(standard)
        return logits

    def slope(self, vector: torch.Tensor) -> torch.Tensor:
        """What each feature's distance from the average lesion's adds to the main judge's logit."""
        slope = self.linear.weight[self.architecture.main_judge].detach()
        if self.architecture.landmarks:
            slope = slope + self.likeness.slope(self.standardise(vector))
        return slope / self.standardise.scale

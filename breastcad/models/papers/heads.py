"""The papers' classifiers. Each takes (batch, views, embeddings) and which views are present."""

from collections.abc import Sequence

import torch
from torch import nn

from breastcad.calibration.dropout import Dropout
from breastcad.models.fusion import Fusion, ViewTokens, classifier

_DROPOUT = 0.2


class Dense(nn.Module):
    """The ultrasound paper's head."""

    def __init__(self, widths: Sequence[int], classes: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(sum(widths), 1024),
            nn.ReLU(),
            nn.BatchNorm1d(1024),
            Dropout(0.5),
            nn.Linear(1024, classes),
        )

    def forward(self, embeddings: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
        return self.layers(embeddings[:, 0])


class Concatenated(nn.Module):
    """Model A with the CC view alone, and Model B with both."""

    def __init__(self, widths: Sequence[int], views: int) -> None:
        super().__init__()
        self.views = views
        self.layers = nn.Sequential(
            nn.Linear(views * sum(widths), 256), nn.ReLU(), Dropout(0.3), nn.Linear(256, 2)
        )

    def forward(self, embeddings: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
        return self.layers(embeddings[:, : self.views].flatten(1))


class Transformer(nn.Module):
    """Models C, D and E."""

    def __init__(self, widths: Sequence[int], width: int) -> None:
        super().__init__()
        self.widths = list(widths)
        self.fusion = Fusion(widths, width, _DROPOUT)

    def forward(self, embeddings: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
        return self.fusion(embeddings.split(self.widths, -1))

    def attention(self, embeddings: torch.Tensor) -> torch.Tensor:
        return self.fusion.attend(self.fusion.tokens(embeddings.split(self.widths, -1)))[1]


class _OnTokens(nn.Module):
    """A fusion baseline: it reads the view tokens as (batch, backbones, 2 views, width)."""

    def __init__(self, widths: Sequence[int], width: int) -> None:
        super().__init__()
        self.widths = list(widths)
        self.tokens = ViewTokens(widths, width)
        self.head = classifier(width, width // 4, _DROPOUT)

    def split(self, embeddings: torch.Tensor) -> torch.Tensor:
        return self.tokens(embeddings.split(self.widths, -1)).unflatten(1, (-1, 2))


class Weighted(_OnTokens):
    def __init__(self, widths: Sequence[int], width: int) -> None:
        super().__init__(widths, width)
        self.weights = nn.Parameter(torch.zeros(2 * len(widths), 1))

    def forward(self, embeddings: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
        return self.head((self.split(embeddings).flatten(1, 2) * self.weights.softmax(0)).sum(1))


class Gated(_OnTokens):
    def __init__(self, widths: Sequence[int], width: int) -> None:
        super().__init__(widths, width)
        self.gates = nn.ModuleList(nn.Linear(2 * width, width) for _ in widths)
        self.merge = nn.Linear(len(widths) * width, width)

    def forward(self, embeddings: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
        fused = [
            torch.lerp(pair[:, 1], pair[:, 0], gate(pair.flatten(1)).sigmoid())
            for gate, pair in zip(self.gates, self.split(embeddings).unbind(1), strict=True)
        ]
        return self.head(self.merge(torch.cat(fused, 1)))


class CrossAttention(_OnTokens):
    def __init__(self, widths: Sequence[int], width: int) -> None:
        super().__init__(widths, width)
        self.attend = nn.ModuleList(
            nn.MultiheadAttention(width, 4, batch_first=True) for _ in widths
        )
        self.merge = nn.Linear(len(widths) * width, width)

    def forward(self, embeddings: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
        fused = [
            (pair + attend(pair, pair, pair)[0]).mean(1)
            for attend, pair in zip(self.attend, self.split(embeddings).unbind(1), strict=True)
        ]
        return self.head(self.merge(torch.cat(fused, 1)))


class Averaged(_OnTokens):
    """Ours, not the paper's: judge each view alone, and average the views that are there."""

    def __init__(self, widths: Sequence[int], width: int) -> None:
        super().__init__(widths, width)
        self.merge = nn.Linear(len(widths) * width, width)

    def forward(self, embeddings: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
        each = self.head(self.merge(self.split(embeddings).transpose(1, 2).flatten(2)))
        return (each * present[..., None]).sum(1) / present.sum(1, keepdim=True)


def head_named(name: str, widths: Sequence[int], width: int) -> nn.Module:
    """`width` is that of a fusion's tokens, or the dense head's number of classes."""
    if name in ("cc-only", "concatenated"):
        return Concatenated(widths, views=1 if name == "cc-only" else 2)
    return {
        "dense": Dense,
        "transformer": Transformer,
        "weighted": Weighted,
        "gated": Gated,
        "cross-attention": CrossAttention,
        "averaged": Averaged,
    }[name](widths, width)


class Network(nn.Module):
    def __init__(self, encoders: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.encoders, self.head = encoders, head

    def forward(self, inputs: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
        return self.head(self.encoders(inputs), present)

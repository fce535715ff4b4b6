"""Dual-view transformer fusion: a CLS token attends to one token per backbone and view."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import nn

from breastcad.calibration.dropout import Dropout


class ViewTokens(nn.Module):
    """Project each backbone's (batch, 2 views, features) to unit-length tokens of one width."""

    def __init__(self, features: Sequence[int], width: int) -> None:
        super().__init__()
        self.project = nn.ModuleList(nn.Linear(count, width) for count in features)

    def forward(self, embeddings: Sequence[torch.Tensor]) -> torch.Tensor:
        tokens = [project(views) for project, views in zip(self.project, embeddings, strict=True)]
        return F.normalize(torch.cat(tokens, 1), dim=-1)


class EncoderLayer(nn.Module):
    """A post-norm transformer layer. torch's own hides its attention and its dropout's seed."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, Dropout(dropout)
        self.qkv, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), Dropout(dropout), nn.Linear(4 * width, width)
        )
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, tokens: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        query, key, value = (
            self.qkv(tokens).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        attention = (query @ key.mT / query.shape[-1] ** 0.5).softmax(-1)
        mixed = (self.dropout(attention) @ value).transpose(1, 2).flatten(2)
        tokens = self.norm1(tokens + self.dropout(self.merge(mixed)))
        return self.norm2(tokens + self.dropout(self.feed(tokens))), attention.mean(1)


class Fusion(nn.Module):
    def __init__(self, features: Sequence[int], width: int, dropout: float = 0.2) -> None:
        super().__init__()
        self.tokens = ViewTokens(features, width)
        self.cls = nn.Parameter(0.02 * torch.randn(1, 1, width))
        self.position = nn.Parameter(0.02 * torch.randn(1, 1 + 2 * len(features), width))
        self.layers = nn.ModuleList(EncoderLayer(width, 4, dropout) for _ in range(2))
        self.head = classifier(width, width // 4, dropout)

    def forward(self, embeddings: Sequence[torch.Tensor]) -> torch.Tensor:
        return self.attend(self.tokens(embeddings))[0]

    def attend(self, tokens: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Two logits, and the last layer's token-to-token attention averaged over its heads."""
        tokens = torch.cat([self.cls.expand(len(tokens), -1, -1), tokens], 1) + self.position
        for layer in self.layers:
            tokens, attention = layer(tokens)
        return self.head(tokens[:, 0]), attention


def classifier(features: int, hidden: int, dropout: float) -> nn.Module:
    return nn.Sequential(
        nn.Linear(features, hidden), nn.GELU(), Dropout(dropout), nn.Linear(hidden, 2)
    )

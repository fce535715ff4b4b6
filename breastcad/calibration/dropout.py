"""MC-dropout that gives the same answer every time, in any thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import nn

PASSES = 20
_generator: ContextVar[torch.Generator | None] = ContextVar("dropout generator", default=None)


@contextmanager
def sampling(seed: int = 0) -> Iterator[None]:
    """Turn every `Dropout` on, drawing from a generator that belongs to this thread alone."""
    token = _generator.set(torch.Generator().manual_seed(seed))
    try:
        yield
    finally:
        _generator.reset(token)


class Dropout(nn.Module):
    """Active in training and inside `sampling`, so that nobody has to toggle shared modules."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        generator = _generator.get()
        if generator is None:
            return nn.functional.dropout(values, self.rate, self.training)
        kept = torch.rand(values.shape, generator=generator) >= self.rate
        return values * kept.to(values.device) / (1 - self.rate)

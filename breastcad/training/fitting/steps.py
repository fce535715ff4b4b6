"""What the steps of training one model share: its name, its precision and its checkpoints."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, WeightedRandomSampler

from breastcad.training import loop
from breastcad.training.features import Item
from breastcad.training.recipe import CHECKPOINTS, Run

Loss = Callable[[nn.Module, Sequence[torch.Tensor]], torch.Tensor]


def precision(run: Run) -> torch.dtype:
    """Of a network while it is trained. The heads and adapters are always kept in float32."""
    return getattr(torch, run["precision"])


@dataclass(frozen=True)
class Training:
    """One model to train: a fold's, or the one that is served."""

    run: Run
    title: str
    items: Sequence[Item]

    @property
    def continues(self) -> bool:
        """Whether it starts from a trained bundle."""
        return bool(self.run.settings.get("start_from"))

    def checkpoint(self, step: str, *settings: str) -> Path:
        """Named by the data and the settings, so that a changed run never resumes an old one."""
        shared = ("seed", "precision", "backbones", "width", "start_from", "localiser")
        key = repr((self._digest, [self.run.settings.get(name) for name in (*shared, *settings)]))
        return self.run.out / CHECKPOINTS / f"{step}-{hashlib.sha1(key.encode()).hexdigest()[:16]}"

    def fit(
        self, step: str, network: nn.Module, data: Dataset, shares: list[float], loss: Loss
    ) -> None:
        """Run the recipe's table of that name. An epoch is `draws` rows, drawn by their shares."""
        settings = self.run[step]

        def loader(order: torch.Generator, processes: int) -> DataLoader:
            sampler = WeightedRandomSampler(shares, settings["draws"], generator=order)
            size, workers = max(2, settings["batch"] // processes), settings.get("workers", 0)
            return DataLoader(data, size, sampler=sampler, drop_last=True, num_workers=workers)

        reads = ("close_up",) if step == "tuning" else ()
        path = self.checkpoint(step, step, *reads).with_suffix(".pt")
        title = f"{self.title}: {step}"
        loop.fit(loop.Job(title, self.run["seed"], settings, path, loader, loss), network)
        network.cpu()

    @cached_property
    def _digest(self) -> str:
        digest = hashlib.sha1()
        for item in self.items:
            digest.update(item.square.tobytes() + repr((item.label, item.suspicion)).encode())
            digest.update(b"" if item.mask is None else item.mask.tobytes())
        return digest.hexdigest()


def smoothed_loss(logits: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    return nn.functional.binary_cross_entropy_with_logits(
        logits, 0.02 + 0.96 * truth, reduction="none"
    )

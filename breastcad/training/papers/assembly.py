"""Put a model together from a recipe's line: its backbones, live or cached, and a head."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import nn

from breastcad.errors import BreastCADError
from breastcad.training.papers.encoders import Encoder, Encoders, cached_embeddings, load_encoder
from breastcad.training.papers.heads import Network
from breastcad.training.papers.inputs import Cases
from breastcad.training.recipe import Run


@dataclass(frozen=True)
class Parts:
    """`model` is what trains and `whole` reads images: they differ where embeddings are cached."""

    model: Network
    whole: Network
    encoders: Encoders


class ModelBuilder:
    def __init__(self, run: Run) -> None:
        """Loads every backbone now, so that a missing one stops the run before it starts."""
        self.run = run
        self._frozen: dict[tuple[str, int], Encoder] = {}
        roles = dict.fromkeys(role for line in self.lines.values() for role in line["backbones"])
        for role in roles:
            load_encoder(run, role, run["size"])
        self.networks = {role: run["networks"].get(role, role) for role in roles}
        print(
            "Backbones: " + ", ".join(f"{role} is {name}" for role, name in self.networks.items())
        )
        if run.quick:
            print("--quick: these stand in for the paper's backbones, on a small sample.")

    @property
    def lines(self) -> dict[str, dict[str, Any]]:
        """The models to run, each with the recipe's defaults filled in."""
        models, defaults = self.run["models"], {key: self.run[key] for key in ("size", "tune")}
        if unknown := set(self.run["only"]) - set(models):
            raise BreastCADError(f"`only` names {sorted(unknown)}; the models are {list(models)}.")
        return {name: defaults | models[name] for name in self.run["only"] or models}

    def build(self, line: dict[str, Any], head: Callable[[Sequence[int]], nn.Module]) -> Parts:
        encoders = self._encoders(line)
        torch.manual_seed(self.run["seed"])
        whole = Network(encoders, head(encoders.widths))
        return Parts(
            Network(nn.Identity(), whole.head) if self.run["cache"] else whole, whole, encoders
        )

    def inputs(self, line: dict[str, Any], images: Cases) -> Cases:
        if not self.run["cache"]:
            return images
        members = [self._frozen_encoder(role, line["size"]) for role in line["backbones"]]
        cache = self.run.environment.cache
        embeddings = [cached_embeddings(encoder, images.inputs, cache) for encoder in members]
        return replace(images, inputs=torch.cat(embeddings, -1))

    def _encoders(self, line: dict[str, Any]) -> Encoders:
        roles, size = line["backbones"], line["size"]
        if self.run["cache"]:  # cached embeddings can't be tuned, so every backbone is frozen
            return Encoders([self._frozen_encoder(role, size) for role in roles])
        return Encoders([load_encoder(self.run, r, size, line["tune"]) for r in roles])

    def _frozen_encoder(self, role: str, size: int) -> Encoder:
        if (role, size) not in self._frozen:
            self._frozen[role, size] = load_encoder(self.run, role, size)
        return self._frozen[role, size]


@torch.no_grad()
def milliseconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The quickest of a few runs, after one to warm up."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return round(1000 * min(times[1:]), 1)

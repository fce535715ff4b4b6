"""Put a model together from a recipe's line: its backbones, live or cached, and a head."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import nn

from breastcad.errors import BreastCADError, MissingExtraError, ModelError
from breastcad.models.encoders.specs import CHECKPOINTS
from breastcad.models.papers.encoders import Encoder, Encoders
from breastcad.models.papers.heads import Network
from breastcad.training.papers.frozen import TunedEnd, cached_features
from breastcad.training.papers.inputs import Cases
from breastcad.training.recipe import Run

_FROZEN_LAYERS = "frozen layers"  # a recipe's `cache`, where the others are still tuned


@dataclass(frozen=True)
class Parts:
    """`model` is what trains and `whole` reads images: they differ where features are cached."""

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

    @property
    def main(self) -> str:
        """The line that becomes the bundle."""
        return self.run["main"] if self.run["main"] in self.lines else next(iter(self.lines))

    def build(self, line: dict[str, Any], head: Callable[[Sequence[int]], nn.Module]) -> Parts:
        encoders = self._encoders(line)
        torch.manual_seed(self.run["seed"])
        whole = Network(encoders, head(encoders.widths))
        if not self.run["cache"]:
            return Parts(whole, whole, encoders)
        tuned = self.run["cache"] == _FROZEN_LAYERS
        ends = Encoders(_tuned_ends(encoders)) if tuned else nn.Identity()
        return Parts(Network(ends, whole.head), whole, encoders)

    def inputs(self, line: dict[str, Any], images: Cases) -> Cases:
        if not self.run["cache"]:
            return images
        encoders, cache = self._encoders(line), self.run.environment.cache
        members: Any = encoders.members
        members = _tuned_ends(encoders) if self.run["cache"] == _FROZEN_LAYERS else members
        features = [cached_features(member, images.inputs, cache) for member in members]
        return replace(images, inputs=torch.cat(features, -1))

    def _encoders(self, line: dict[str, Any]) -> Encoders:
        roles, size, tune = line["backbones"], line["size"], line["tune"]
        if self.run["cache"] is True:  # cached embeddings can't be tuned
            return Encoders([self._frozen_encoder(role, size) for role in roles])
        depths = [tune.get(role, 0) if isinstance(tune, dict) else tune for role in roles]
        pairs = zip(roles, depths, strict=True)
        return Encoders([load_encoder(self.run, role, size, depth) for role, depth in pairs])

    def _frozen_encoder(self, role: str, size: int) -> Encoder:
        if (role, size) not in self._frozen:
            self._frozen[role, size] = load_encoder(self.run, role, size)
        return self._frozen[role, size]


def load_encoder(run: Run, role: str, size: int, tune: int = 0) -> Encoder:
    """The network that a recipe's [networks] table gives for that role."""
    name = run["networks"].get(role, role)
    try:
        return Encoder(name, size, tune, folder=run.environment.backbones)
    except MissingExtraError:
        raise
    except Exception as error:  # timm, transformers and the Hub client each raise their own
        raise ModelError(
            f"The backbone {role} ({name}) could not be loaded: {type(error).__name__}. Nothing is "
            f"swapped silently. To substitute another, add --set networks.{role}=NAME, where NAME "
            f"is a timm model or one of {', '.join(CHECKPOINTS)}."
        ) from error


def _tuned_ends(encoders: Any) -> list[TunedEnd]:
    ends: list[TunedEnd] = []
    for encoder in encoders.members:
        ends.append(TunedEnd(encoder, ends[-1].columns.stop if ends else 0))
    return ends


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

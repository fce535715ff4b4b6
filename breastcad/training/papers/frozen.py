"""Run an encoder's frozen layers once for each image, and keep what they give on disk."""

import hashlib
from pathlib import Path

import numpy as np
import torch
from torch import fx, nn
from tqdm import tqdm

from breastcad.errors import BreastCADError
from breastcad.models.encoders.members import best_device
from breastcad.models.papers.encoders import Encoder
from breastcad.training.features import cached_array


class End(nn.Module):
    """What is left of an encoder to run in training. It reads cached features, as one flat row.

    Rows hold every member's features side by side, and this member's are in its `columns`.
    """

    columns: slice

    def __init__(self, encoder: Encoder, cached: str) -> None:
        super().__init__()
        self.encoder, self.width, self.name = encoder, encoder.width, f"{encoder.name}-{cached}"

    def frozen_features(self, grey: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError


class TunedEnd(End):
    """The tuned end of a CNN. It reads all that its frozen layers pass on."""

    def __init__(self, encoder: Encoder, start: int) -> None:
        super().__init__(encoder, str(encoder.tune))
        features = _Features(encoder.network)
        try:
            graph = _Tracer().trace(features)
        except Exception as error:  # tracing runs the network's own code
            raise BreastCADError(
                f"{encoder.name} can't be parted at its tuned layers; set cache=false."
            ) from error
        late: set[fx.Node] = set()
        for node in graph.nodes:
            layer = features.get_submodule(str(node.target)) if node.op == "call_module" else None
            tuned = layer is not None and any(p.requires_grad for p in layer.parameters())
            if tuned or node.op == "output" or not late.isdisjoint(node.all_input_nodes):
                late.add(node)
        self._early = [node for node in graph.nodes if node not in late]
        self._passed = [node for node in self._early if not late.isdisjoint(node.users)]
        self._runner = fx.Interpreter(features, garbage_collect_values=False, graph=graph)
        blank = torch.zeros(1, encoder.size, encoder.size, device=encoder.mean.device)
        self._shapes = [value.shape[1:] for value in self._frozen(blank)]
        self.columns = slice(start, start + sum(shape.numel() for shape in self._shapes))

    def frozen_features(self, grey: torch.Tensor) -> torch.Tensor:
        return torch.cat([value.flatten(1) for value in self._frozen(grey)], 1).half()

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        parts = rows[:, self.columns].float().split([s.numel() for s in self._shapes], 1)
        given = zip(self._passed, parts, self._shapes, strict=True)
        known: dict = dict.fromkeys(self._early)
        known |= {node: part.unflatten(1, shape) for node, part, shape in given}
        return self._runner.run(initial_env=known).mean((2, 3))

    @torch.no_grad()
    def _frozen(self, grey: torch.Tensor) -> list[torch.Tensor]:
        self._runner.run(self.encoder.eval().normalised(grey))
        return [self._runner.env[node] for node in self._passed]


class _Features(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.network.forward_features(image)  # type: ignore[operator]


class _Tracer(fx.Tracer):
    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        """A layer with weights stays whole, so that it still knows whether it is training."""
        own = list(m.parameters(recurse=False))
        return bool(own) or super().is_leaf_module(m, module_qualified_name)


def cached_features(
    member: Encoder | End, images: torch.Tensor, cache: Path, precision: str = "float32"
) -> torch.Tensor:
    """For 8-bit (cases, views, height, width): embeddings, or what an end reads."""
    device = best_device()
    member.eval().to(device)
    compute, name = member.frozen_features if isinstance(member, End) else member, member.name

    is_reduced = precision != "float32"
    folder = cache / f"embedding-{name.replace('/', '-')}-{precision}"

    @torch.no_grad()
    def computed(image: torch.Tensor) -> np.ndarray:
        found = compute(image[None].to(device) / 255)[0].cpu()
        return (found.float() if found.dtype is torch.bfloat16 else found).numpy()

    def features(image: torch.Tensor) -> np.ndarray:
        key = hashlib.sha1(image.numpy().tobytes()).hexdigest()
        return cached_array(folder, key, lambda: computed(image))

    with torch.autocast(device.type, torch.bfloat16, is_reduced):
        rows = [features(image) for image in tqdm(images.flatten(0, 1), name, mininterval=2)]
    return torch.from_numpy(np.stack(rows)).unflatten(0, images.shape[:2])

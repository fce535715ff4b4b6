"""Pretrained networks, pooled to one embedding for each image, frozen or tuned."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from torch import nn
from tqdm import tqdm

from breastcad.errors import MissingExtraError, ModelError
from breastcad.models.backbones import pretrained
from breastcad.models.members import best_device
from breastcad.models.specs import CHECKPOINTS
from breastcad.training.features import cached_array
from breastcad.training.recipe import Run

DIT = "microsoft/dit-base"  # the one network of the papers that timm lacks
EVERY_LAYER = -1


class Encoder(nn.Module):
    """`name` is one of BreastCAD's backbones, any timm model, or DiT.

    A transformer gives its class token. A CNN, or Swin, which has none, gives its last map's mean.
    """

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(
        self, name: str, size: int, tune: int = 0, random: bool = False, folder: Path | None = None
    ) -> None:
        super().__init__()
        self.name = name
        self.network, mean, std = _network(name, size, random, folder)
        self.last_map = nn.Identity()  # Grad-CAM's target in a CNN
        self.register_buffer("mean", torch.tensor(mean).view(3, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(3, 1, 1))
        layers = [m for m in self.network.modules() if list(m.parameters(recurse=False))]
        self.network.requires_grad_(False)
        self._tuned = layers if tune == EVERY_LAYER else layers[max(len(layers) - tune, 0) :]
        for layer in self._tuned:
            for parameter in layer.parameters(recurse=False):
                parameter.requires_grad_(True)
        with torch.no_grad():
            self.width: int = self.eval()(torch.zeros(1, size, size)).shape[1]

    def train(self, mode: bool = True) -> "Encoder":
        """Frozen layers keep their batch statistics."""
        super().train(False)
        for layer in self._tuned:
            layer.training = mode
        return self

    def forward(self, grey: torch.Tensor) -> torch.Tensor:
        image = (grey[:, None] - self.mean) / self.std
        if self.name == DIT:
            return self.network(image).last_hidden_state[:, 0]
        features = self.network.forward_features(image)
        if features.ndim == 4 and getattr(self.network, "output_fmt", "NCHW") == "NCHW":
            return self.last_map(features).mean((2, 3))
        if features.ndim == 3:  # timm's own head would average DeiT's two tokens, or BEiT's patches
            return features[:, 0]
        return self.network.forward_head(features, pre_logits=True)


class Encoders(nn.Module):
    """From (batch, views, height, width) in 0 to 1, to every network's embedding side by side."""

    def __init__(self, encoders: Sequence[Encoder]) -> None:
        super().__init__()
        self.members = nn.ModuleList(encoders)
        self.widths = [encoder.width for encoder in encoders]

    def forward(self, views: torch.Tensor) -> torch.Tensor:
        joined = torch.cat([encoder(views.flatten(0, 1)) for encoder in self.members], 1)
        return joined.unflatten(0, views.shape[:2])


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


@torch.no_grad()
def cached_embeddings(encoder: Encoder, images: torch.Tensor, cache: Path) -> torch.Tensor:
    """For 8-bit (cases, views, height, width)."""
    encoder.eval().to(device := best_device())

    def embed(image: torch.Tensor) -> np.ndarray:
        key = hashlib.sha1(image.numpy().tobytes()).hexdigest()
        folder = cache / f"embedding-{encoder.name.replace('/', '-')}"
        return cached_array(
            folder, key, lambda: encoder(image[None].to(device) / 255)[0].cpu().numpy()
        )

    rows = [embed(image) for image in tqdm(images.flatten(0, 1), encoder.name, mininterval=2)]
    return torch.from_numpy(np.stack(rows)).unflatten(0, images.shape[:2])


def _network(
    name: str, size: int, random: bool, folder: Path | None
) -> tuple[Any, Sequence[float], Sequence[float]]:
    if name in CHECKPOINTS:
        checkpoint = CHECKPOINTS[name]
        if not random:
            return pretrained(checkpoint, size, folder), checkpoint.mean, checkpoint.std
        name = checkpoint.architecture
    if name == DIT:
        try:
            from transformers import BeitConfig, BeitModel
        except ModuleNotFoundError as error:
            raise MissingExtraError("transformers", "training") from error
        config = BeitConfig(use_absolute_position_embeddings=True)
        network = BeitModel(config) if random else BeitModel.from_pretrained(name)
        return network, (0.5,) * 3, (0.5,) * 3
    options: dict[str, Any] = {"img_size": size} if name.startswith(("vit", "deit")) else {}
    model: Any = timm.create_model(name, pretrained=not random, num_classes=0, **options)
    if name.startswith("vgg"):
        model.pre_logits = nn.Identity()  # the dense layers belong to the classifier
    return model, model.pretrained_cfg["mean"], model.pretrained_cfg["std"]

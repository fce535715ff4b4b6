"""Pretrained networks, pooled to one embedding for each image, frozen or tuned."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import timm
import torch
from torch import nn

from breastcad.errors import MissingExtraError
from breastcad.models.encoders.backbones import pretrained
from breastcad.models.encoders.specs import CHECKPOINTS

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
        self.name, self.size, self.tune = name, size, tune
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

    def tuned_state(self) -> dict[str, torch.Tensor]:
        """All that training changes: the tuned layers' weights and batch statistics."""
        layers = {name for name, layer in self.network.named_modules() if layer in self._tuned}
        state = self.network.state_dict()
        return {name: value for name, value in state.items() if name.rpartition(".")[0] in layers}

    def frozen_checksum(self) -> str:
        """Of the pretrained weights that a bundle relies on and does not hold."""
        digest = hashlib.sha256()
        tuned = self.tuned_state()
        for name, value in self.network.named_parameters():
            if name not in tuned:
                digest.update(value.detach().cpu().contiguous().numpy())
        return digest.hexdigest()

    def normalised(self, grey: torch.Tensor) -> torch.Tensor:
        return (grey[:, None] - self.mean) / self.std

    def forward(self, grey: torch.Tensor) -> torch.Tensor:
        image = self.normalised(grey)
        if self.name == DIT:
            return self.network(image).last_hidden_state[:, 0]
        features = self.network.forward_features(image)
        if features.ndim == 3:  # timm's own head would average DeiT's two tokens, or BEiT's patches
            return features[:, 0]
        if getattr(self.network, "output_fmt", "NCHW") == "NHWC":
            features = features.permute(0, 3, 1, 2)
        return self.last_map(features).mean((2, 3))


class Encoders(nn.Module):
    """From (batch, views, height, width) in 0 to 1, to every network's embedding side by side."""

    def __init__(self, encoders: Sequence[Any]) -> None:
        super().__init__()
        self.members = nn.ModuleList(encoders)
        self.widths = [encoder.width for encoder in encoders]

    def forward(self, views: torch.Tensor) -> torch.Tensor:
        joined = torch.cat([encoder(views.flatten(0, 1)) for encoder in self.members], 1)
        return joined.unflatten(0, views.shape[:2])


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

"""The two papers' pipelines, built the plain way. Their weights are random, which costs the same.

They are frozen, so that Grad-CAM computes no gradient but the one that it needs.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image
from pytorch_grad_cam import GradCAM
from torch import nn


def ultrasound() -> Callable[[Path], None]:
    """Two ViT-Bs, and Grad-CAM on the last block of one."""
    first, second = (_frozen("vit_base_patch16_224") for _ in range(2))
    layer = _gradient_from(first.get_submodule("blocks.11.norm1"))

    def read(path: Path) -> None:
        image = _opened([path])
        with torch.no_grad():
            first(image), second(image)
        with GradCAM(first, [layer], lambda tokens: tokens[:, 1:].mT.unflatten(2, (14, 14))) as cam:
            cam(image, None)

    return read


def cesm() -> Callable[[Sequence[Path]], None]:
    """Ten MC-dropout passes of ResNet-101 and DenseNet-121 on two views, and Grad-CAM on each."""
    resnet, densenet = _frozen("resnet101"), _frozen("densenet121")
    layer = _gradient_from(resnet.get_submodule("layer4"))

    def read(paths: Sequence[Path]) -> None:
        views = _opened(paths)
        with torch.no_grad():
            for _ in range(10):
                resnet(views), densenet(views)
        with GradCAM(resnet, [layer]) as cam:
            cam(views[:1], None), cam(views[1:], None)

    return read


def _frozen(name: str) -> Any:
    return timm.create_model(name).eval().requires_grad_(False)


def _gradient_from(layer: nn.Module) -> nn.Module:
    layer.register_forward_hook(lambda _, __, output: output.requires_grad_())
    return layer


def _opened(paths: Sequence[Path]) -> torch.Tensor:
    images = [np.asarray(Image.open(path).convert("RGB").resize((224, 224))) for path in paths]
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2).contiguous() / 255

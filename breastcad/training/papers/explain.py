"""Grad-CAM through a whole paper model, on its first backbone."""

from typing import Any

import cv2
import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from torch import nn

from breastcad.errors import MissingExtraError
from breastcad.training.papers.assembly import Parts

try:
    from pytorch_grad_cam import GradCAM
    from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
except ModuleNotFoundError as error:
    raise MissingExtraError("grad-cam", "training") from error


class _OneCase(nn.Module):
    """Grad-CAM takes one tensor, and gives a map for each row: here, for each view of one case."""

    def __init__(self, parts: Parts, present: torch.Tensor) -> None:
        super().__init__()
        self.whole, self.present = parts.whole, present

    def forward(self, views: torch.Tensor) -> torch.Tensor:
        logits = self.whole(views[None, :, 0], self.present[None].to(views.device))
        return logits.expand(len(views), -1)


def grad_cam(
    parts: Parts, views: torch.Tensor, present: torch.Tensor, label: int
) -> np.ndarray | None:
    """None for a backbone that is neither a CNN nor a plain vision transformer."""
    encoder: Any = parts.encoders.members[0]
    network, fold = encoder.network, None
    if hasattr(network, "num_prefix_tokens"):
        layer = network.blocks[-1].norm1

        def fold(tokens: torch.Tensor) -> torch.Tensor:
            patches = tokens[:, network.num_prefix_tokens :]  # distilled DeiT has two
            return patches.mT.unflatten(2, (round(patches.shape[1] ** 0.5), -1))

    elif hasattr(network, "feature_info") and getattr(network, "output_fmt", "NCHW") == "NCHW":
        layer = encoder.last_map
    else:
        return None
    # With frozen backbones, only an input that needs a gradient makes one flow.
    inputs = views[:, None].clone().requires_grad_()
    with GradCAM(_OneCase(parts, present), [layer], fold) as explain:
        return explain(inputs, [ClassifierOutputTarget(label)] * len(views))


def draw_heat(axes: Axes, image: torch.Tensor, heat: np.ndarray, title: str) -> None:
    """With a box round the largest hot patch, as the ultrasound paper draws it."""
    axes.imshow(image, cmap="gray")
    axes.imshow(heat, cmap="viridis", alpha=0.4)
    contours, _ = cv2.findContours(
        (heat > 0.5).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    if contours:
        x, y, width, height = cv2.boundingRect(max(contours, key=cv2.contourArea))
        axes.add_patch(Rectangle((x, y), width, height, fill=False, color="white"))
    axes.set_title(title, fontsize=9)
    axes.set_axis_off()

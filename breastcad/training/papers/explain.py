"""Grad-CAM of a paper model's first backbone, drawn into a run's figures."""

import cv2
import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from breastcad.models.papers.gradcam import grad_cam
from breastcad.training.papers.assembly import Parts


def first_members_heat(
    parts: Parts, views: torch.Tensor, present: torch.Tensor, label: int
) -> np.ndarray | None:
    device = next(parts.whole.eval().parameters()).device
    views, present = views.to(device), present.to(device)
    with torch.no_grad():
        embeddings = parts.encoders(views[None])[0]
    return grad_cam(parts.whole, 0, views, embeddings, present, label)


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

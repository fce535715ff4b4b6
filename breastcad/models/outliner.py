"""A small U-Net that outlines whatever a box encloses, or a click lands on.

It is never asked whether a lesion is there, so a faint one gets as firm an outline as a plain one.
It works in a window round the prompt, so a small lesion gets as fine an outline as a large one.
"""

from dataclasses import astuple, dataclass

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from breastcad.imaging.scan import Floats, Pixels
from breastcad.models.close_up import Window

SIDE = 48  # of the window, in the network's pixels
_ROOM = 1.2  # a box's window is this many times as wide and as high
_NARROWEST = 0.03  # of the square's side, for a box that is nearly a line
_CLICK_WINDOW = 0.64  # of the square's side
_SECOND_LOOK = 0.15  # of a first outline's size, which the box for a second adds on each side
_TRACING_SIDE = 192
_DOWN, _ACROSS = (np.indices((SIDE, SIDE)) + 0.5) / SIDE - 0.5  # from the window's centre


@dataclass(frozen=True)
class Prompt:
    """A box, in fractions of the square's side. A click is a box of no size."""

    x0: float
    y0: float
    x1: float
    y1: float

    @property
    def is_click(self) -> bool:
        return (self.x0, self.y0) == (self.x1, self.y1)

    @property
    def window(self) -> Window:
        sizes = _ROOM * np.maximum((self.x1 - self.x0, self.y1 - self.y0), _NARROWEST)
        width, height = (_CLICK_WINDOW, _CLICK_WINDOW) if self.is_click else sizes.tolist()
        return Window((self.x0 + self.x1) / 2, (self.y0 + self.y1) / 2, width, height)

    @property
    def on_square(self) -> Floats:
        """1 over the part of the window that lies on the square."""
        window = self.window
        x, y = window.x + _ACROSS * window.width, window.y + _DOWN * window.height
        return (np.maximum(abs(x - 0.5), abs(y - 0.5)) <= 0.5).astype(np.float32)

    def view(self, square: Pixels) -> Floats:
        """What the network reads: the window's pixels, and where the prompt lies among them."""
        grey = self.window.cut(square, SIDE).astype(np.float32)
        channels = (
            grey / 64 - 1.2,
            (grey - grey.mean()) / (grey.std() + 4),
            1 - self.on_square,
            (2 - 4 * np.hypot(_ACROSS, _DOWN)) * self.is_click,
            (2 - 4 * abs(_ACROSS)) * (not self.is_click),
            (2 - 4 * abs(_DOWN)) * (not self.is_click),
        )
        return np.stack(channels, dtype=np.float32)


class Outliner(nn.Module):
    def __init__(self, channels: int, width: int) -> None:
        """`channels` are those of the whole image's tokens."""
        super().__init__()
        fine, middle, coarse = width // 4, width // 2, width
        self.project = nn.Linear(channels, coarse)
        self.down = nn.ModuleList(
            [_layer(6, fine), _layer(fine, middle, 2), _layer(middle, coarse, 2)]
        )
        self.blocks = nn.ModuleList(_layer(coarse, coarse, 1, reach) for reach in (1, 2, 4))
        self.narrow = nn.ModuleList([nn.Conv2d(coarse, middle, 1), nn.Conv2d(middle, fine, 1)])
        self.up = nn.ModuleList([_layer(middle, middle), _layer(fine, fine)])
        self.finish = nn.Conv2d(fine, 1, 1)

    def forward(
        self, views: torch.Tensor, tokens: torch.Tensor, windows: torch.Tensor
    ) -> torch.Tensor:
        """Lesion logits over each window.

        `windows` holds each one's centre and size. A negative width reads the tokens from right
        to left, for a view that has been mirrored.
        """
        levels = [views]
        for layer in self.down:
            levels.append(layer(levels[-1]))
        features = levels.pop()
        grids = self.project(tokens).permute(0, 3, 1, 2).expand(len(views), -1, -1, -1)
        features = features + _sampled(grids, windows, features.shape[-1])
        for block in self.blocks:
            features = features + block(features)
        for narrow, layer in zip(self.narrow, self.up, strict=True):
            finer = F.interpolate(narrow(features), scale_factor=2, mode="bilinear")
            features = layer(finer + levels.pop())
        return self.finish(features)[:, 0]


@torch.no_grad()
def trace(outliner: Outliner, square: Pixels, tokens: torch.Tensor, prompt: Prompt) -> Floats:
    """The outline's points, in fractions of the square's side. There always is one."""
    view = torch.from_numpy(prompt.view(square))
    window = torch.tensor(astuple(prompt.window))
    windows = torch.stack([window, window * torch.tensor([1, 1, -1, 1])]).float()
    logits, mirrored = outliner(torch.stack([view, view.flip(2)]), tokens[None], windows)
    logits = np.where(prompt.on_square, (logits + mirrored.flip(1)).numpy() / 2, -9)
    fine = cv2.resize(logits, (_TRACING_SIDE, _TRACING_SIDE))
    inside = (fine > min(0, fine.max() - 1)).astype(np.uint8)
    contours, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    centre = (_TRACING_SIDE / 2, _TRACING_SIDE / 2)

    def fit(contour: np.ndarray) -> float:
        return (
            cv2.pointPolygonTest(contour, centre, True)
            if prompt.is_click
            else cv2.contourArea(contour)
        )

    points = (max(contours, key=fit)[:, 0] + 0.5) / _TRACING_SIDE - 0.5
    points = (window[:2].numpy() + points * window[2:].numpy()).astype(np.float32)
    if not prompt.is_click:
        return points
    # A click says nothing of the size. Now that it is roughly known, look again from closer.
    low, high = points.min(0), points.max(0)
    room = _SECOND_LOOK * (high - low) + _NARROWEST / 4
    corners = np.concatenate([low - room, high + room]).clip(0, 1)
    return trace(outliner, square, tokens, Prompt(*corners.tolist()))


def _layer(inputs: int, outputs: int, stride: int = 1, reach: int = 1) -> nn.Module:
    # An even kernel halves a map without shifting it.
    convolution = nn.Conv2d(inputs, outputs, 2 + stride, stride, padding=reach, dilation=reach)
    return nn.Sequential(convolution, nn.GroupNorm(4, outputs), nn.ReLU())


def _sampled(grids: torch.Tensor, windows: torch.Tensor, side: int) -> torch.Tensor:
    x, y, width, height = windows.unbind(1)
    affine = torch.stack([width, 0 * x, 2 * x - 1, 0 * y, height, 2 * y - 1], 1).view(-1, 2, 3)
    places = F.affine_grid(affine, [len(grids), 1, side, side], align_corners=False)
    return F.grid_sample(grids, places, padding_mode="border", align_corners=False)

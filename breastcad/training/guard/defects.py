"""Copies of a picture with each of the defects that the guard learns, and the head that does."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from breastcad.imaging.scan import Pixels
from breastcad.models import defects
from breastcad.models.guard import GuardFeatures
from breastcad.notes import Why

TINTED = "tinted"  # an ordinary picture in a scanner's sepia or blue
_MAPS = (
    "VIRIDIS",
    "JET",
    "HOT",
    "PLASMA",
    "INFERNO",
    "MAGMA",
    "TURBO",
    "PARULA",
    "CIVIDIS",
    "HSV",
    "RAINBOW",
    "COOL",
)
_ENLARGING = (cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_LANCZOS4)
_HIDDEN, _TOKEN, _BATCH = 96, 24, 128
_EMPHASIS = 4  # of the plain signs, which would drown among the embedding's many numbers
_ORDINARY_SHARE = 0.5  # of the draws


def spoilt(pixels: Pixels, others: list[Pixels], how: str, rng: np.random.Generator) -> Pixels:
    """Grey, or RGB. `others` are three more pictures of the same kind, to put beside this one."""
    pixels = pixels[:, :: rng.choice([1, -1])]
    match how:
        case Why.NEGATIVE:  # a lookup table that is the wrong way round may bend the greys too
            pixels = 255 - _bent(pixels, rng) if rng.random() < 0.6 else _bent(255 - pixels, rng)
        case Why.ON_ITS_SIDE:
            pixels = pixels.T[:, :: rng.choice([1, -1])]
        case Why.UPSIDE_DOWN:
            pixels = pixels[::-1]
        case Why.FALSE_COLOURS:
            colours = getattr(cv2, f"COLORMAP_{rng.choice(_MAPS)}")
            pixels = cv2.applyColorMap(np.ascontiguousarray(pixels), colours)[..., ::-1].astype(
                np.uint8
            )
        case Why.SEVERAL_PICTURES:
            pixels = _tiled([pixels, *others], rng)
        case Why.LITTLE_DETAIL:
            pixels = _thumbnail(pixels, rng)
        case _:
            tint = np.array([1, rng.uniform(0.75, 0.95), rng.uniform(0.45, 0.9)])
            pixels = (pixels[..., None] * tint[:: rng.choice([1, -1])]).astype(np.uint8)
    return np.ascontiguousarray(pixels)


def fit_head(
    pictures: GuardFeatures, classes: torch.Tensor, shares: torch.Tensor, steps: int, seed: int
) -> dict[str, torch.Tensor]:
    """The tensors that `defects.logits` takes. `shares` weigh rows within their class."""
    torch.manual_seed(seed)
    features, some = pictures.features, pictures.tokens[::20].flatten(0, 2).float()
    fixed = {"mean": features.mean(0), "scale": features.std(0) + 1e-3}
    fixed |= {"tokens.mean": some.mean(0), "tokens.scale": some.std(0) + 0.05}
    fixed["scale"][pictures.point.shape[1] :] /= _EMPHASIS
    count, (_, rows, columns, channels) = len(defects.DEFECTS), pictures.tokens.shape
    wanted = torch.tensor([_ORDINARY_SHARE] + [(1 - _ORDINARY_SHARE) / count] * count)
    shares = shares * (wanted / torch.zeros(1 + count).index_add(0, classes, shares))[classes]
    layers = nn.ModuleDict(
        {
            "hidden": nn.Linear(features.shape[1] + (rows + columns + 1) * _TOKEN, _HIDDEN),
            "output": nn.Linear(_HIDDEN, 1 + count),
            "tokens": nn.Linear(channels, _TOKEN),
        }
    )
    tensors = {defects.PREFIX + k: v for k, v in (fixed | dict(layers.named_parameters())).items()}
    optimiser = torch.optim.AdamW(layers.parameters(), weight_decay=0.3, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, steps)
    for batch in torch.multinomial(shares, steps * _BATCH, replacement=True).split(_BATCH):
        logits = defects.logits(tensors, features[batch], pictures.tokens[batch], dropout=0.3)
        optimiser.zero_grad()
        F.cross_entropy(logits, classes[batch], label_smoothing=0.01).backward()
        optimiser.step()
        schedule.step()
    return {name: value.detach().half().float() for name, value in tensors.items()}


def _bent(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    gamma = np.exp(rng.uniform(-0.6, 0.6) * (rng.random() < 0.5))
    return np.asarray((255 * np.linspace(0, 1, 256) ** gamma).round().astype(np.uint8)[pixels])


def _tiled(pictures: list[Pixels], rng: np.random.Generator) -> Pixels:
    """Two side by side, two stacked, or four, as a workstation or a scanner lays them out."""
    rows, columns = ((1, 2), (1, 2), (2, 1), (2, 2))[rng.integers(4)]
    scale = min(1, 600 / max(pictures[0].shape))
    height, width = (round(side * scale) for side in pictures[0].shape)
    gap, level = int(rng.choice([0, 2, 6, 14])), int(rng.choice([0, 0, 0, 128, 255]))
    sheet = np.full((rows * (height + gap) - gap, columns * (width + gap) - gap), level, np.uint8)
    alike = rng.random() < 0.3  # one breast's two sides are nearly each other's mirror image
    for place, (row, column) in enumerate(np.ndindex(rows, columns)):
        picture = (
            pictures[0][:, :: (-1) ** column]
            if alike
            else pictures[place][:, :: rng.choice([1, -1])]
        )
        y, x = row * (height + gap), column * (width + gap)
        sheet[y : y + height, x : x + width] = cv2.resize(
            picture, (width, height), interpolation=cv2.INTER_AREA
        )
    return sheet


def _thumbnail(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Most are enlarged again, so that only their blur or their blocks give them away."""
    scale = rng.uniform(64, 128) / max(pixels.shape)
    small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.5:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 96))]
        small = np.asarray(
            cv2.imdecode(cv2.imencode(".jpg", small, quality)[1], cv2.IMREAD_GRAYSCALE)
        )
    if rng.random() < 0.75:
        method = int(rng.choice(_ENLARGING))
        small = cv2.resize(small, pixels.shape[::-1], interpolation=method)
    return np.asarray(small, np.uint8)

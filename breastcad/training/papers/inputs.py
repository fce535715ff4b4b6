"""Each paper's own preprocessing and augmentation."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torchvision.transforms import v2

from breastcad.imaging.scan import Pixels
from breastcad.preprocessing.framing import resize

Transform = Callable[[torch.Tensor], torch.Tensor]


@dataclass(frozen=True)
class Cases(torch.utils.data.Dataset):
    """8-bit images as (cases, views, height, width), or embeddings that were cached from them."""

    inputs: torch.Tensor
    present: torch.Tensor
    labels: torch.Tensor
    augment: Transform | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        inputs = self.inputs[index]
        if inputs.dtype == torch.uint8:
            inputs = inputs / 255
            if self.augment:
                # As a stack of one-channel images, all the views get the same draw.
                inputs = self.augment(inputs[:, None])[:, 0]
        return inputs, self.present[index], self.labels[index]

    def subset(self, rows: np.ndarray, augment: Transform | None = None) -> "Cases":
        return Cases(self.inputs[rows], self.present[rows], self.labels[rows], augment)


def enhance_mammogram(pixels: Pixels, size: int) -> Pixels:
    """CLAHE at full size, gamma 2.5, and the background put back to black."""
    columns, rows = (int(np.clip(round(side / 1000), 4, 64)) for side in pixels.shape[::-1])
    equalised = cv2.createCLAHE(1.0, (columns, rows)).apply(pixels)
    curve = np.rint(255 * (np.arange(256) / 255) ** 2.5).astype(np.uint8)
    return resize(np.asarray(cv2.LUT(equalised, curve) * (pixels > 5), np.uint8), size)


def cesm_augmentation() -> Transform:
    return v2.Compose(
        [v2.RandomHorizontalFlip(), v2.RandomRotation(10, v2.InterpolationMode.BILINEAR)]
    )


def ultrasound_augmentation(size: int) -> Transform:
    return v2.Compose(
        [
            v2.RandomHorizontalFlip(),
            v2.RandomVerticalFlip(),
            v2.RandomAffine(36, scale=(0.8, 1.2), interpolation=v2.InterpolationMode.BILINEAR),
            v2.ColorJitter(contrast=0.2),
            v2.RandomResizedCrop(size, scale=(0.64, 1)),  # up to 20% off each side's length
        ]
    )

"""Each paper's cases, and its augmentation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torchvision.transforms import v2

Transform = Callable[[torch.Tensor], torch.Tensor]


@dataclass(frozen=True)
class Cases(torch.utils.data.Dataset):
    """8-bit images as (cases, views, height, width), or features that were cached from them."""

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

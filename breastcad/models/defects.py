"""The guard's head for a sound file with a wrong picture, such as a negative."""

from collections.abc import Mapping

import cv2
import numpy as np
import torch
import torch.nn.functional as F

from breastcad.imaging.depth import thinned
from breastcad.imaging.scan import Pixels
from breastcad.notes import Why

PREFIX = "defect."
# The head's classes, after the first, which is an ordinary picture.
DEFECTS = (
    Why.NEGATIVE,
    Why.ON_ITS_SIDE,
    Why.UPSIDE_DOWN,
    Why.FALSE_COLOURS,
    Why.SEVERAL_PICTURES,
    Why.LITTLE_DETAIL,
)
_BANDS = 8
_STEPS = (1, 2, 4, 8)  # in pixels of the square


def plain_signs(square: Pixels, colour: Pixels | None) -> torch.Tensor:
    """What a small grey thumbnail loses: fine detail, colour, and where the picture is bright.

    `colour` is the same field as the square, in RGB, if it has any colour.
    """
    grey, signs = square.astype(np.float32), []
    for lines in (grey, grey.T):
        bends = [abs(lines[2 * n :] - 2 * lines[n:-n] + lines[: -2 * n]).mean() for n in _STEPS]
        signs += [*np.diff(np.log(np.add(bends, 0.05))), np.log(bends[-1] + 0.05)]
        signs += list(cv2.resize(lines, (1, _BANDS), interpolation=cv2.INTER_AREA)[:, 0] / 255)
    few = np.zeros((1, 3)) if colour is None else thinned(colour, 48).reshape(-1, 3) / 255
    chroma = np.ptp(few, axis=1)
    signs += [
        chroma.mean(),
        np.percentile(chroma, 10),
        (chroma > 0.1).mean(),
        np.diff(few).std(0).sum(),
    ]
    return torch.tensor(signs, dtype=torch.float32)


def logits(tensors: Mapping[str, torch.Tensor], features: torch.Tensor) -> torch.Tensor:
    """From the embedding and the plain signs, end to end: ordinary first, then the DEFECTS."""
    own = {name.removeprefix(PREFIX): tensors[name] for name in tensors if name.startswith(PREFIX)}
    standard = (features - own["mean"]) / own["scale"]
    hidden = F.linear(standard, own["hidden.weight"], own["hidden.bias"]).relu()
    return F.linear(hidden, own["output.weight"], own["output.bias"])


def suspicion(found: torch.Tensor) -> torch.Tensor:
    """The logit that there is any defect."""
    return found[..., 1:].logsumexp(-1) - found[..., 0]

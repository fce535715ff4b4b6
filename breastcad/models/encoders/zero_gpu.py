"""Run the shared encoder on a ZeroGPU Space, which lends a GPU to one marked function at a time.

Import this before anything imports torch, and call `start` before the app is launched.
"""

import logging
from collections.abc import Sequence
from pathlib import Path

import spaces  # isort: skip

import numpy as np
import torch

from breastcad.models.encoders import gpu_allowance
from breastcad.models.encoders.adaptable import Adaptable
from breastcad.models.encoders.graphs import Runner
from breastcad.models.encoders.shared import PRETRAINED_SIZE
from breastcad.models.encoders.specs import CHECKPOINTS, SHARED
from breastcad.models.lock import MODELS

log = logging.getLogger("breastcad.models")
_networks: list[Adaptable] = []


def start(backbones: Path | None) -> None:
    """ZeroGPU takes note of what is on `cuda` at start-up, and of nothing later."""
    network = Adaptable(CHECKPOINTS[SHARED], PRETRAINED_SIZE, backbones)
    try:
        _networks.append(network.to("cuda"))
    except Exception as error:
        log.warning("There is no GPU (%s), so the CPU reads.", type(error).__name__)


def with_gpu(on_cpu: Runner) -> Runner:
    """A reading goes on without the GPU when the visitor's quota is spent, or none is free."""

    def run(inputs: Sequence[np.ndarray], wanted: Sequence[int]) -> list[np.ndarray]:
        if gpu_allowance.may_ask():
            gpu_allowance.spend()
            try:
                with MODELS.released():  # `encode` runs in a process of its own
                    return list(encode(inputs, wanted))
            except Exception as error:
                gpu_allowance.pause()
                log.warning("No GPU was lent (%s), so the CPU reads.", type(error).__name__)
        return on_cpu(inputs, wanted)

    return run if _networks else on_cpu


@spaces.GPU(duration=10)
def encode(inputs: Sequence[np.ndarray], wanted: Sequence[int]) -> list[np.ndarray]:
    (network,) = _networks
    images, resampling, lengths, *factors = (
        torch.from_numpy(each).to(network.mean.device) for each in inputs
    )
    outputs = network(images, resampling, lengths, factors)
    return [outputs[number].cpu().numpy() for number in wanted]

"""Do independent pieces of a run side by side, as one model seldom keeps a GPU busy."""

import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

import cv2
import torch

Result = TypeVar("Result")


def side_by_side(work: Sequence[Callable[[], Result]], jobs: int) -> list[Result]:
    """Each piece's result, in order. With one job, they run in this process."""
    if jobs == 1:
        return [piece() for piece in work]
    # CUDA can't be used in a forked process.
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start_job) as pool:
        return [future.result() for future in [pool.submit(piece) for piece in work]]


def _start_job() -> None:
    multiprocessing.set_start_method(None, force=True)  # its own loaders may fork again
    torch.set_num_threads(1)
    cv2.setNumThreads(1)

"""python -m benchmarks.speed: a whole reading, beside the papers' pipelines built the plain way."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import psutil
import timm
import torch
from pytorch_grad_cam import GradCAM

import breastcad
from benchmarks import inputs
from breastcad.models.backbones import Backbone
from breastcad.reading.loaded import warm

ROUNDS = 5


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def race(title: str, ours: Callable[[], object], plain: Callable[[], object]) -> None:
    """Taking turns, so that a busy spell on the machine slows both alike."""
    ours(), plain()
    rounds = [(seconds(ours), seconds(plain)) for _ in range(ROUNDS)]
    mine, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"{title}: {mine:.2f} s against {theirs:.2f} s, {theirs / mine:.1f} times faster")


def plain_ultrasound() -> Callable[[], None]:
    first, second = (timm.create_model("vit_base_patch16_224").eval() for _ in range(2))
    image = torch.rand(1, 3, 224, 224)
    layer = first.get_submodule("blocks.11.norm1")

    def read() -> None:
        with torch.no_grad():
            first(image), second(image)
        with GradCAM(first, [layer], lambda tokens: tokens[:, 1:].mT.unflatten(2, (14, 14))) as cam:
            cam(image, None)

    return read


def plain_cesm() -> Callable[[], None]:
    resnet, densenet = (timm.create_model(name).eval() for name in ("resnet101", "densenet121"))
    views = torch.rand(2, 3, 224, 224)

    def read() -> None:
        with torch.no_grad():
            for _ in range(10):
                resnet(views), densenet(views)
        with GradCAM(resnet, [resnet.get_submodule("layer4")]) as cam:
            cam(views[:1], None), cam(views[1:], None)

    return read


def share_outside_backbones(read: Callable[[], object]) -> tuple[float, float]:
    inside, call = [], Backbone.batch

    def timed(*args: object) -> object:
        start = time.perf_counter()
        tokens = call(*args)  # type: ignore[arg-type]
        inside.append(time.perf_counter() - start)
        return tokens

    with mock.patch.object(Backbone, "batch", timed):
        whole = sum(seconds(read) for _ in range(ROUNDS))
    return whole / ROUNDS, 1 - sum(inside) / whole


def peak_gigabytes() -> float:
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 1e9
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e6
    )


def main(folder: Path) -> None:
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads")
    command = [sys.executable, "-m", "breastcad", "--help"]
    print(
        f"--help: {min(seconds(lambda: subprocess.check_output(command)) for _ in range(3)):.2f} s"
    )
    print(f"Loading every model: {seconds(warm):.1f} s")
    scan = inputs.ultrasound_files(folder, 1)[0]
    pair, large = inputs.cesm_pair(folder), inputs.large_dicom_pair(folder)

    def read(reading: breastcad.Reading) -> object:
        if reading.status != "read":
            sys.exit(
                f"{reading.message} Set BREASTCAD_DATA: a phantom in DICOM may not pass the guard."
            )
        return reading.heatmaps

    read(breastcad.read_ultrasound(scan)), read(breastcad.read_cesm(*large))
    whole, share = share_outside_backbones(lambda: read(breastcad.read_cesm(*large)))
    print(f"3,000 × 4,000 DICOM pair: {whole:.2f} s, {share:.0%} of it outside the backbones")
    print(f"Peak memory so far, with every model loaded: {peak_gigabytes():.2f} GB")
    race("Ultrasound", lambda: read(breastcad.read_ultrasound(scan)), plain_ultrasound())
    race("CESM, two views", lambda: read(breastcad.read_cesm(*pair)), plain_cesm())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

"""python -m benchmarks.speed: readings, a cold start, memory and sharing, as ratios in one run."""

import io
import itertools
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import breastcad
from benchmarks import inputs
from benchmarks.timed_calls import peak_gigabytes
from breastcad.reading import inference
from breastcad.settings import Settings

RELEASE = "6db1f4e"
ROOT = Path(__file__).parents[1]
_BATCH_CASES = 40
_AS_STARTED = dict(os.environ)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def race(title: str, rounds: int, ours: Callable[[], object], other: Callable[[], object]) -> None:
    """Taking turns, so that a busy spell on the machine slows both alike. Prints the median run."""

    def run() -> tuple[float, float, float]:
        times = [(seconds(ours), seconds(other)) for _ in range(rounds)]
        mine, theirs = (statistics.median(each) for each in zip(*times, strict=True))
        return theirs / mine, mine, theirs

    ours(), other()
    (least, *_), (ratio, mine, theirs), (most, *_) = sorted(run() for _ in range(3))
    print(
        f"{title}: {mine:.2f} s against {theirs:.2f} s, {ratio:.1f} times faster "
        f"({least:.1f} to {most:.1f} over three runs)"
    )


def pointing(title: str, read: Callable[[], breastcad.Reading]) -> None:
    """At the reading's first mark, as the app does it."""
    mark = (reading := read()).marks[0]
    for name, box in (("box", mark.box), ("click", (mark.x, mark.y) * 2)):
        judge = partial(inference.judge_place, reading, mark.file, box)
        race(f"A {name} in {title}, and its reading", 3, judge, lambda: with_heatmaps(read()))


def with_heatmaps(reading: breastcad.Reading) -> object:
    if reading.status != "read":
        sys.exit(f"{reading.message} Set BREASTCAD_DATA: a phantom in DICOM may be refused.")
    return reading.heatmaps


def command(*arguments: object, folder: Path = ROOT) -> subprocess.Popen[bytes]:
    words = [sys.executable, "-m", "breastcad", *map(str, arguments)]
    return subprocess.Popen(
        words, cwd=folder, env=_AS_STARTED, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def finish(*processes: subprocess.Popen[bytes]) -> None:
    for process in processes:
        if process.wait():
            sys.exit(f"{process.args!r} failed.")


def unpacked_release(folder: Path) -> Path:
    packed = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if packed.returncode:
        sys.exit(f"This copy has no commit {RELEASE} to compare with.")
    with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as archive:
        archive.extractall(folder / "release", filter="data")
    return folder / "release"


def cold_start(scan: Path, folder: Path) -> None:
    release = unpacked_release(folder)
    race(
        f"`breastcad read` from a cold process, and release {RELEASE}'s",
        1,
        lambda: finish(command("read", scan.resolve())),
        lambda: finish(command("read", scan.resolve(), folder=release)),
    )


def two_batches(scans: Sequence[Path], folder: Path) -> None:
    (manifest := folder / "manifest.csv").write_text(
        "\n".join(["file", *(f'"{scan.resolve()}"' for scan in scans)])
    )

    def batches(*names: str) -> None:
        finish(*[command("batch", manifest, "--out", folder / f"{name}.jsonl") for name in names])

    alone, together = seconds(lambda: batches("a")), seconds(lambda: batches("b", "c"))
    print(
        f"Two batches of {len(scans)} at once: {together:.1f} s against {alone:.1f} s for one "
        f"alone, {together / alone:.1f} times slower"
    )


def main(folder: Path) -> None:
    scans, pair = inputs.ultrasound_files(folder, _BATCH_CASES), inputs.cesm_pair(folder)
    large = inputs.large_dicom_views(folder)[:2]
    finish(command("read", scans[0].resolve()))  # a first start exports the encoder
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # as the app does
    import torch

    settings = Settings.from_environment()
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads")
    print(f"Loading every model: {seconds(partial(inference.warm, settings)):.1f} s")
    with_heatmaps(breastcad.read_ultrasound(scans[0]))
    whole = min(seconds(lambda: with_heatmaps(breastcad.read_cesm(*large))) for _ in range(3))
    print(f"3,000 × 4,000 DICOM pair: {whole:.2f} s")
    print(f"Peak memory so far, with every model loaded: {peak_gigabytes():.2f} GB")

    from benchmarks import plain

    ultrasound, cesm = plain.ultrasound(), plain.cesm()
    ours, theirs = (itertools.cycle(scans[::4]) for _ in range(2))
    race(
        "Ultrasound, and its paper's pipeline",
        10,
        lambda: with_heatmaps(breastcad.read_ultrasound(next(ours))),
        lambda: ultrasound(next(theirs)),
    )
    race(
        "CESM's two views, and its paper's pipeline",
        3,
        lambda: with_heatmaps(breastcad.read_cesm(*pair)),
        lambda: cesm(pair),
    )
    marked = next(scan for scan in scans if breastcad.read_ultrasound(scan).marks)
    pointing("ultrasound", partial(breastcad.read_ultrasound, marked))
    pointing("CESM", partial(breastcad.read_cesm, *pair))
    cold_start(scans[0], folder)
    two_batches(scans, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

"""Time the Python calls of whichever release is on the path, for `benchmarks.release`.

It is given a task's name on each line, and answers with a line of what that took.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import psutil

import breastcad

STILLS, PAIR, LARGE = "Twenty ultrasound stills", "A CESM pair", "Four large views"


def processor_seconds(process: psutil.Process) -> float:
    """With its decoders'."""
    return float(sum(sum(x.cpu_times()[:2]) for x in (process, *process.children(recursive=True))))


def peak_gigabytes() -> float:
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 1e9
    import resource

    unit = 1e9 if sys.platform == "darwin" else 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit


def main(files: dict[str, list[str]]) -> None:
    large, stills = files["large"], files["stills"]
    tasks: dict[str, Callable[[], object]] = {
        STILLS: lambda: [breastcad.read_ultrasound(each) for each in stills],
        PAIR: lambda: breastcad.read_cesm(*files["pair"]),
        LARGE: lambda: [breastcad.read_cesm(*large[:2]), breastcad.read_cesm(*large[2:])],
    }
    for line in sys.stdin:
        start, before = time.perf_counter(), processor_seconds(psutil.Process())
        tasks[line.strip()]()
        took = {
            "seconds": time.perf_counter() - start,
            "processor": processor_seconds(psutil.Process()) - before,
            "gigabytes": peak_gigabytes(),
        }
        print(json.dumps(took), flush=True)


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()))

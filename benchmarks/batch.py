"""python -m benchmarks.batch [CASES]: time and memory for each hundred cases of one long batch."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks import inputs


def main(folder: Path, cases: int) -> None:
    files = inputs.ultrasound_files(folder, 50)
    rows = [f'"{files[number % len(files)].resolve()}",{number}' for number in range(cases)]
    manifest, out = folder / "manifest.csv", folder / "results.jsonl"
    manifest.write_text("\n".join(["file,case", *rows]))
    batch = subprocess.Popen([sys.executable, "-m", "breastcad", "batch", manifest, "--out", out])
    process, mark, peak, last, used = psutil.Process(batch.pid), 0, 0, 0.0, 0.0
    while mark < cases:
        time.sleep(0.5)
        running = batch.poll() is None
        if running:  # processor time, which other work on the machine leaves alone
            peak, used = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
        done = out.read_bytes().count(b"\n") if out.exists() else 0
        if done and not mark:  # the clock starts once the models are loaded
            mark, last = done, used
        elif done // 100 > mark // 100 or done == cases:
            each = (used - last) / (done - mark)
            print(f"to case {done}: {each:.2f} CPU s a case, peak {peak / 1e9:.2f} GB", flush=True)
            mark, last, peak = done, used, 0
        elif not running:
            sys.exit("The batch stopped early.")
    batch.wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 1000)

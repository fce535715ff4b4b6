"""python -m benchmarks.load [READINGS]: eight clients at once, and the app's memory as they go."""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from gradio_client import Client, handle_file

import breastcad
from benchmarks import inputs
from benchmarks.server import running_app

CLIENTS = 8


def main(folder: Path, readings: int) -> None:
    files = inputs.ultrasound_files(folder, CLIENTS)
    expected = [[breastcad.read_ultrasound(file).to_dict()] for file in files]
    start = time.monotonic()
    with running_app(folder / "log") as (address, pid), ThreadPoolExecutor(CLIENTS) as pool:
        print(f"The page answers {time.monotonic() - start:.1f} s after launch")
        clients = [Client(address, verbose=False, analytics_enabled=False) for _ in files]

        def ask(client: Client, file: Path) -> object:
            return client.predict([handle_file(file)], api_name="/ultrasound")

        wrong = 0
        for done in range(CLIENTS, readings + CLIENTS, CLIENTS):
            wrong += sum(
                a != b for a, b in zip(pool.map(ask, clients, files), expected, strict=True)
            )
            if done % 96 == CLIENTS or done >= readings:
                memory = psutil.Process(pid).memory_info().rss / 1e9
                print(f"{done} readings: {wrong} not their own; {memory:.2f} GB", flush=True)
    sys.exit(wrong > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 500)

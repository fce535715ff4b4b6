"""python -m benchmarks.release: this copy beside the last release, and through each way in."""

import contextlib
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from subprocess import PIPE
from typing import Any

import psutil
import pydicom
from gradio_client import Client, handle_file
from playwright.sync_api import sync_playwright
from pynetdicom import AE, AllStoragePresentationContexts, evt

from benchmarks import inputs
from benchmarks.server import APP, free_port, running_app
from benchmarks.speed import RELEASE, ROOT, unpacked_release
from benchmarks.timed_calls import LARGE, PAIR, STILLS, processor_seconds

_ROUNDS = {STILLS: 5, PAIR: 15, LARGE: 7}
Python = Callable[[str], dict[str, float]]  # from a task's name to what it took


@contextlib.contextmanager
def python_of(checkout: Path, listing: Path) -> Iterator[Python]:
    command = [sys.executable, "-P", str(ROOT / "benchmarks" / "timed_calls.py"), str(listing)]
    environment = os.environ | {"PYTHONPATH": str(checkout), "OMP_WAIT_POLICY": "PASSIVE"}
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, env=environment, text=True) as process:

        def timed(task: str) -> dict[str, float]:
            assert process.stdin and process.stdout
            print(task, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield timed


def compare(title: str, turns: Sequence[tuple[float, float]]) -> None:
    """The rivals take turns, so that a busy spell slows both. The first turn loads the models."""
    ratios = [ours / theirs for ours, theirs in turns[1:]]
    ours, theirs = map(statistics.median, zip(*turns[1:], strict=True))
    print(
        f"{title}: {ours:.2f} s against {theirs:.2f} s, {statistics.median(ratios):.2f} times "
        f"({min(ratios):.2f} to {max(ratios):.2f})"
    )


def beside_python(way: str, read: Callable[[], None], pid: int, python: Python) -> None:
    def processor_time() -> float:
        before = processor_seconds(psutil.Process(pid))
        read()
        return processor_seconds(psutil.Process(pid)) - before

    turns = [(processor_time(), python(LARGE)["processor"]) for _ in range(1 + _ROUNDS[LARGE])]
    compare(f"{LARGE} through the {way}, against Python, in processor time", turns)


def through_the_api(address: str, pid: int, large: Sequence[Path], python: Python) -> None:
    client = Client(address, verbose=False, analytics_enabled=False)

    def read() -> None:
        for cc, mlo in (large[:2], large[2:]):
            client.predict([handle_file(cc)], [handle_file(mlo)], api_name="/cesm")

    beside_python("API", read, pid, python)


def first_result(address: str, stills: Sequence[Path]) -> tuple[float, float]:
    """From choosing the files to seeing a result: for one image, and for all of them."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(address)
        page.wait_for_selector("#ultrasound-result .verdict")
        times = []
        for files in (stills[-1:], stills[:1], stills):
            page.wait_for_timeout(2000)
            start = time.perf_counter()
            page.locator("input:has(+ #ultrasound-open)").set_input_files(files)
            shown = ".first-image" if len(files) > 1 else f"figure:has-text('{files[0].name}')"
            page.wait_for_selector(f"#ultrasound-viewer {shown}")
            times.append(time.perf_counter() - start)
    return times[1], times[2]


def through_the_node(folder: Path, large: Sequence[Path], python: Python) -> None:
    reported, pacs, port = threading.Event(), AE("PACS"), free_port()
    pacs.supported_contexts = AllStoragePresentationContexts

    def take(event: Any) -> int:
        if event.dataset.Modality == "SR":
            reported.set()
        return 0

    server = pacs.start_server(("127.0.0.1", 0), False, evt_handlers=[(evt.EVT_C_STORE, take)])
    assert server is not None
    command = [*APP[:-1], "listen", "--allow", "PACS", "--port", str(port), "--wait", "1"]
    command += ["--send-to", f"PACS@127.0.0.1:{server.server_address[1]}"]
    command += ["--store", str(folder / "node")]
    studies = itertools.count(1)

    def read() -> None:
        reported.clear()
        _send(large, f"1.{next(studies)}", port)
        reported.wait(300)
        while any((folder / "node" / "outbox").glob("*.dcm")):
            time.sleep(0.1)

    with running_app(folder / "node.log", command, port=port) as (_, pid):
        beside_python("node", read, pid, python)
    pacs.shutdown()


def _send(files: Sequence[Path], study: str, port: int) -> None:
    sender, images = AE("PACS"), [pydicom.dcmread(path) for path in files]
    sender.add_requested_context(images[0].SOPClassUID, images[0].file_meta.TransferSyntaxUID)
    link = sender.associate("127.0.0.1", port, ae_title="BREASTCAD")
    for number, image in enumerate(images):
        image.PatientID, image.StudyInstanceUID = f"P{study}", study
        image.SeriesInstanceUID, image.SOPInstanceUID = f"{study}.9", f"{study}.{number}"
        link.send_c_store(image)
    link.release()


def main(folder: Path) -> None:
    stills, large = inputs.ultrasound_files(folder, 20), inputs.large_dicom_views(folder)
    files = {"stills": stills, "pair": inputs.cesm_pair(folder), "large": large}
    (listing := folder / "files.json").write_text(json.dumps(files, default=str))
    with python_of(ROOT, listing) as now:
        with python_of(unpacked_release(folder), listing) as before:
            for task, rounds in _ROUNDS.items():
                turns = [(now(task), before(task)) for _ in range(1 + rounds)]
                seconds = [(ours["seconds"], theirs["seconds"]) for ours, theirs in turns]
                compare(f"{task}, against {RELEASE}", seconds)
        ours, theirs = (each["gigabytes"] for each in turns[-1])
        print(f"Peak memory: {ours:.2f} GB, against {theirs:.2f} GB")
        with running_app(folder / "log", BREASTCAD_STORE=str(folder / "store")) as (address, pid):
            through_the_api(address, pid, large, now)
            alone, first = first_result(address, stills)
        through_the_node(folder, large, now)
    print(f"The first of 20 images shows after {first:.2f} s, and one alone after {alone:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

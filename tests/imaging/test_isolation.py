import contextlib
import ctypes
import operator
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

from breastcad.errors import RefusedError
from breastcad.imaging import isolation, limits
from breastcad.imaging.isolation import isolated
from breastcad.imaging.load import load_scan
from breastcad.imaging.phantoms import ultrasound_phantom
from tests.forms import FORMS


@pytest.mark.parametrize(
    "crash", [(os.abort,), (ctypes.string_at, 8)], ids=["abort", "bad address"]
)
def test_a_crash_costs_only_its_own_call(crash):
    with pytest.raises(RefusedError, match="damaged"):
        isolated(*crash)
    assert isolated(abs, -2) == 2


def test_a_hang_is_ended(monkeypatch):
    monkeypatch.setattr(limits, "DECODING_SECONDS", 1)
    with pytest.raises(RefusedError, match="limit of 1 seconds"):
        isolated(time.sleep, 600)
    monkeypatch.undo()
    assert isolated(abs, -2) == 2


def test_a_memory_blow_up_is_ended(monkeypatch):
    monkeypatch.setattr(limits, "DECODING_BYTES", 150_000_000)
    with pytest.raises(RefusedError, match="limit of 150 MB"):
        isolated(operator.mul, b"x", 600_000_000)
    monkeypatch.undo()
    assert isolated(abs, -2) == 2


def test_a_worker_is_kept_and_its_death_is_not_blamed_on_the_next_file():
    worker = isolated(os.getpid)
    assert isolated(os.getpid) == worker != os.getpid()
    psutil.Process(worker).kill()
    assert isolated(os.getpid) != worker


def test_what_a_decoder_prints_does_not_reach_the_answer():
    assert isolated(os.write, 1, b"noise") == 5


def test_each_thread_gets_its_own_answer():
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda n: isolated(bytes, 1000 * n), range(200)))
    assert [len(answer) for answer in answers] == [1000 * n for n in range(200)]


def test_a_relative_path_follows_the_callers_folder(phantoms, monkeypatch):
    expected = load_scan(phantoms["oval"])
    monkeypatch.chdir(phantoms["oval"].parent)
    scan = load_scan("oval.png")
    assert scan.path == Path("oval.png") and np.array_equal(scan.pixels, expected.pixels)


@pytest.mark.parametrize("then", ["time.sleep(600)", "isolated(time.sleep, 600)"])
def test_a_plain_script_works_and_its_worker_dies_with_it(then, phantoms, tmp_path):
    (script := tmp_path / "script.py").write_text(
        f"import os, sys, time\nsys.path.insert(0, {str(Path(isolation.__file__).parents[2])!r})\n"
        "from breastcad.imaging.load import isolated, load_scan\n"
        "load_scan(sys.argv[1])\n"
        "torch = isolated(eval, \"'torch' in __import__('sys').modules\")\n"
        f"print(isolated(os.getpid), torch, flush=True)\n{then}\n"
    )
    command = [sys.executable, script, phantoms["oval"]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as caller:
        try:
            pid, torch = caller.stdout.readline().split()
            worker = psutil.Process(int(pid))
            time.sleep(0.2)
        finally:
            caller.kill()
    assert torch == "False"
    deadline = time.monotonic() + 30
    with contextlib.suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def outcomes_in(folder, forms, then=""):
    """What becomes of each form, in a Python that searches `folder` first, as `python -c` does."""
    for form in forms:
        FORMS[form](ultrasound_phantom()[:200, :200].copy(), folder / form)
    code = f"""
import sys
from pathlib import Path
from breastcad.errors import BreastCADError, RefusedError
from breastcad.imaging.load import load_scan, peek_tags
for name in sys.argv[1:]:
    peek_tags(Path(name))
    try:
        print(load_scan(name) and "read")
    except BreastCADError as error:
        print("refused" if isinstance(error, RefusedError) else error)
{then}"""
    own = os.environ | {"PYTHONPATH": str(Path(isolation.__file__).parents[2])}
    command = [sys.executable, "-c", code, *forms]
    return subprocess.check_output(command, cwd=folder, env=own, text=True).splitlines()


def test_folders_with_the_names_of_modules_stop_no_decoder(tmp_path):
    for name in ("dl", "DLFCN", "gdcm", "libjpeg", "rle", "pydicom", "imagecodecs", "zstd"):
        (tmp_path / name).mkdir()
    forms = ["plain DICOM", "JPEG lossless", "JPEG 2000", "RLE", "12 bits in a 16-bit TIFF"]
    # The exports import pydicom in the caller's own process, and the folder may be a package.
    assert outcomes_in(tmp_path, forms, "import pydicom, gdcm, dl") == ["read"] * 5


@pytest.mark.parametrize(
    ("module", "fault", "spared", "stopped"),
    [
        ("gdcm", "raise AttributeError", "plain DICOM", "JPEG lossless"),
        ("pydicom", "raise OSError(5, 'no such library')", "BMP", "plain DICOM"),
        ("pydicom", "import os; os._exit(1)", "BMP", "plain DICOM"),
        ("tifffile", "import absent", "BMP", "12 bits in a 16-bit TIFF"),
    ],
)
def test_a_decoder_that_fails_to_import_is_not_blamed_on_the_file(
    module, fault, spared, stopped, tmp_path
):
    (tmp_path / f"{module}.py").write_text(fault)
    read, failed = outcomes_in(tmp_path, [spared, stopped])
    assert read == "read" and "could not be loaded" in failed and "damaged" not in failed

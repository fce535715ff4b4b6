"""BreastCAD as users get it: from a wheel or git, and on a Space."""

import importlib.metadata
import json
import os
import subprocess
import sys
import sysconfig
import urllib.request
import zipfile
from pathlib import Path

import pytest
from gradio_client import Client, handle_file
from packaging.requirements import Requirement

from benchmarks.server import running_app
from breastcad.cli import main
from breastcad.hosting import CPU_WHEELS
from tests.servers import Hub, publishers_zip, serving

ROOT = Path(__file__).parents[1]


def needed(lines, extras=("",), found=None):
    """The installed packages that those requirements come to, with all that they need in turn."""
    found = {} if found is None else found
    for wanted in map(Requirement, lines):
        applies = not wanted.marker or any(wanted.marker.evaluate({"extra": x}) for x in extras)
        if applies and (key := (wanted.name.lower(), *sorted(wanted.extras))) not in found:
            found[key] = package = importlib.metadata.distribution(wanted.name)
            needed(package.requires or (), ("", *wanted.extras), found)
    return found.values()


def environment(folder, requirements):
    """A new one that holds nothing else. Its packages are links to ours, which is quick."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    site = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    for package in needed(requirements.read_text().splitlines()):
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(package.locate_file(top))
    return folder / "bin"


def call_both_routes(address, phantoms):
    client = Client(address, verbose=False, analytics_enabled=False)
    scan = client.predict([handle_file(phantoms["oval"])], api_name="/ultrasound")[0]
    breast = client.predict(
        [handle_file(phantoms["CM_CC"])], [handle_file(phantoms["CM_MLO"])], api_name="/cesm"
    )
    assert scan["probabilities"] and breast["probabilities"]


def test_a_space_is_staged_for_its_hardware(tmp_path, capsys):
    for hardware in ("zero", "cpu"):
        options = ["--hardware", hardware, "--dry-run", str(tmp_path / hardware)]
        assert main(["space", "me/demo", *options]) == 0
    zero, cpu = ((tmp_path / name / "requirements.txt").read_text() for name in ("zero", "cpu"))
    assert "torch>=2.8,<2.12" in zero and "spaces" in zero and CPU_WHEELS not in zero
    assert CPU_WHEELS in cpu and "highdicom" in cpu and "highdicom" in zero
    assert all(map(Requirement, zero.splitlines())) and "pyjpegls>=1.5; python_version" in zero
    header = (tmp_path / "zero/README.md").read_text()
    assert 'python_version: "3.12"' in header and "sdk_version: 6.34.0" in header
    assert {path.name for path in (tmp_path / "zero").iterdir()} == {
        "app.py", "breastcad", "weights", "LICENSE", "README.md", "requirements.txt",
    }  # fmt: skip
    assert main(["space", "me/demo", *options]) == 2 and "not empty" in capsys.readouterr().err
    assert main(["space", "demo"]) == 2 and "USER/NAME" in capsys.readouterr().err


@pytest.mark.install
def test_the_push_leaves_the_staged_folder_on_the_hub(tmp_path):
    assert main(["space", "me/demo", "--dry-run", str(staged := tmp_path / "staged")]) == 0
    hub = Hub(["breastcad/gone.py", "own notes.txt"])
    with serving(hub) as address:
        own = {"HF_ENDPOINT": address, "HF_TOKEN": "hf_test", "HF_HOME": str(tmp_path)}
        command = [sys.executable, "-m", "breastcad", "space", "me/demo"]
        subprocess.run(command, env=os.environ | own | {"HF_HUB_DISABLE_XET": "1"}, check=True)
    assert (hub.made["sdk"], hub.made["hardware"]) == ("gradio", "zero-a10g")
    files = (path for path in staged.rglob("*") if path.is_file())
    expected = {path.relative_to(staged).as_posix(): path.read_bytes() for path in files}
    assert hub.files == expected | {"own notes.txt": b"old"}


@pytest.mark.install
def test_the_staged_folder_runs_as_a_space(phantoms, tmp_path):
    assert main(["space", "me/demo", "--dry-run", str(staged := tmp_path / "staged")]) == 0
    python = environment(tmp_path / "environment", staged / "requirements.txt") / "python"
    own = {"SPACE_ID": "me/demo", "PYTHONPATH": "", "BREASTCAD_DATA": ""}
    own |= {"BREASTCAD_CACHE": str(tmp_path / "cache")}
    with (
        serving(lambda *_: (200, publishers_zip())) as publisher,
        running_app(
            tmp_path / "log", [python, "app.py"], staged, BREASTCAD_EXAMPLES_URL=publisher, **own
        ) as (address, _),
    ):
        call_both_routes(address, phantoms)
        with urllib.request.urlopen(f"{address}/config") as page:
            assert b"do not upload identifiable images" in page.read()
    assert len(list(tmp_path.glob("cache/examples/case*.png"))) == 3
    subprocess.run([python, "-c", "import breastcad.export.dicom"], cwd=staged, check=True)


@pytest.mark.install
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_reads_with_its_own_weights(source, phantoms, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    programs = environment(tmp_path / "environment", ROOT / "requirements.txt")
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--wheel", "-o", tmp_path, ROOT], check=True)
        (target,) = tmp_path.glob("*.whl")
        general = [name for name in zipfile.ZipFile(target).namelist() if name[:9] == "training/"]
        assert general == ["training/__init__.py", "training/__main__.py"]
    subprocess.run([programs / "pip", "install", "-q", "--no-deps", target], check=True)

    def run(*words):
        return subprocess.check_output([programs / words[0], *words[1:]], cwd=tmp_path, text=True)

    assert json.loads(run("breastcad", "read", phantoms["oval"], "--json"))["probabilities"]
    if source == "wheel":
        assert "ultrasound-site" in run("python", "-m", "training", "list")
        run("breastcad", "space", "me/demo", "--dry-run", "staged")
        assert (tmp_path / "staged/weights/guard/card.json").exists()
        with running_app(tmp_path / "log", [programs / "breastcad", "app"], tmp_path) as (app, _):
            call_both_routes(app, phantoms)

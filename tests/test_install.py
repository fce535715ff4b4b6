"""BreastCAD as users get it, in a new environment outside the checkout."""

import json
import re
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
from gradio_client import Client, handle_file

from benchmarks.server import running_app
from breastcad.models import bundle

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The bin folder of an environment that holds requirements.txt and nothing else."""
    folder = tmp_path_factory.mktemp("environment")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run(
        [folder / "bin/pip", "install", "-q", "--no-compile", "-r", ROOT / "requirements.txt"],
        check=True,
    )
    yield folder / "bin"
    shutil.rmtree(folder)


def call_both_routes(address, phantoms):
    client = Client(address, verbose=False, analytics_enabled=False)
    scan = client.predict([handle_file(phantoms["oval"])], api_name="/ultrasound")[0]
    breast = client.predict(
        [handle_file(phantoms["CM_CC"])], [handle_file(phantoms["CM_MLO"])], api_name="/cesm"
    )
    assert scan["probabilities"] and breast["probabilities"]


def test_the_spaces_header_matches_the_code():
    header = (ROOT / "README.md").read_text("utf-8").split("---")[1]
    sdk = re.search(r"sdk_version: (\d+\.\d+)", header)[1]
    assert (
        f"gradio>={sdk}," in (ROOT / "requirements.txt").read_text()
        and "app_file: app.py" in header
    )
    for name in set(bundle.NAMES) - {bundle.LOW_ENERGY}:
        for backbone in bundle.open_bundle(name).card["backbones"]:
            assert f"- {backbone['repo']} model.safetensors {backbone['revision']}" in header


@pytest.mark.install
def test_what_a_space_does(programs, phantoms, tmp_path):
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")[
        :-1
    ]
    for name in tracked:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    command = [str(programs / "python"), "app.py"]
    with running_app(
        tmp_path / "log", command, tmp_path, SPACE_ID="owner/breastcad", PYTHONPATH=""
    ) as (address, _):
        call_both_routes(address, phantoms)
        with urllib.request.urlopen(f"{address}/config") as page:
            assert b"do not upload identifiable images" in page.read()


@pytest.mark.install
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_reads_with_its_own_weights(
    source, programs, phantoms, tmp_path, monkeypatch
):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--wheel", "-o", tmp_path, ROOT], check=True)
        (target,) = tmp_path.glob("*.whl")
    subprocess.run([programs / "pip", "install", "-q", target], check=True)
    try:
        printed = subprocess.check_output(
            [programs / "breastcad", "read", phantoms["oval"], "--json"], cwd=tmp_path
        )
        assert json.loads(printed)["probabilities"]
        with running_app(tmp_path / "log", [str(programs / "breastcad"), "app"], tmp_path) as (
            address,
            _,
        ):
            call_both_routes(address, phantoms)
    finally:
        subprocess.run([programs / "pip", "uninstall", "-qy", "breastcad"], check=True)

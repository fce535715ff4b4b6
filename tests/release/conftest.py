import io
import json
import subprocess
import tarfile

import pytest

from breastcad.reading.inference import loaded
from tests.release.record import FIXTURES, RELEASE


@pytest.fixture(scope="session")
def pinned():
    return json.loads((FIXTURES / "pinned.json").read_text("utf-8"))


def weights_at(commit, folder):
    """A release's bundles are too big to keep twice, so they come from the history."""
    command = ["git", "archive", commit, "weights"]
    try:
        packed = subprocess.run(command, cwd=FIXTURES.parents[2], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"this copy has no history back to {commit}")
    with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return folder / "weights"


@pytest.fixture(scope="session")
def released_folder(tmp_path_factory):
    return weights_at(RELEASE, tmp_path_factory.mktemp("release"))


@pytest.fixture
def first_format_2(weights, tmp_path, monkeypatch):
    """Bundles with no likeness judge, that read calipers; and the numbers that they gave then."""
    monkeypatch.setenv("BREASTCAD_WEIGHTS", str(weights_at("08bb53f", tmp_path / "earlier")))
    return json.loads((FIXTURES / "format-2.json").read_text("utf-8"))


@pytest.fixture
def released(released_folder, weights, monkeypatch):
    monkeypatch.setenv("BREASTCAD_WEIGHTS", str(released_folder))
    loaded._guard.cache_clear()
    yield
    loaded._guard.cache_clear()


@pytest.fixture
def tiny(weights, monkeypatch):
    monkeypatch.setenv("BREASTCAD_WEIGHTS", str(FIXTURES / "tiny"))

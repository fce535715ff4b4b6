import json

import pytest

from breastcad.reading.inference import loaded
from tests.release.record import FIXTURES, RELEASE


@pytest.fixture(scope="session")
def pinned():
    return json.loads((FIXTURES / "pinned.json").read_text("utf-8"))


@pytest.fixture
def released(weights, monkeypatch):
    monkeypatch.setenv("BREASTCAD_WEIGHTS", str(FIXTURES / RELEASE / "weights"))
    loaded._guard.cache_clear()
    yield
    loaded._guard.cache_clear()


@pytest.fixture
def tiny(weights, monkeypatch):
    monkeypatch.setenv("BREASTCAD_WEIGHTS", str(FIXTURES / "tiny"))

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from breastcad.imaging.gather.data_folder import images_under
from breastcad.imaging.kinds import Kind
from breastcad.imaging.load import load_scan
from breastcad.imaging.phantoms import cesm_phantom, save_phantom, ultrasound_phantom
from breastcad.imaging.scan import View
from breastcad.reading.inference import loaded
from tests.lists import groups_read, service  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_store(tmp_path_factory):
    """No test, nor any app that it starts, touches the user's saved lists or a publisher."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BREASTCAD_STORE", str(tmp_path_factory.mktemp("store")))
        shared = tmp_path_factory.getbasetemp()  # by the workers, so that one export serves all
        shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared
        patch.setenv("BREASTCAD_CACHE", str(shared / "cache"))
        patch.setenv("BREASTCAD_EXAMPLES_URL", (tmp_path_factory.mktemp("none") / "a.zip").as_uri())
        yield


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("BREASTCAD_DATA"):
        pytest.skip("BREASTCAD_DATA is not set")
    return Path(os.environ["BREASTCAD_DATA"]).resolve()


@pytest.fixture(scope="session")
def real(data):
    """A real image by its stem. The cards' examples were never trained on."""
    return lambda stem: images_under(data)[stem].resolve()


@pytest.fixture(scope="session")
def real_pixels(real):
    return lambda stem: load_scan(real(stem)).pixels


@pytest.fixture(scope="session")
def phantoms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("phantoms")
    made = {
        name: save_phantom(
            ultrasound_phantom(name == "irregular"), folder / f"{name}.png", Kind.ULTRASOUND
        )
        for name in ("oval", "irregular")
    }
    for kind, tag in ((Kind.RECOMBINED, "CM"), (Kind.LOW_ENERGY, "DM")):
        for view in View:
            path = folder / f"P1_L_{tag}_{view}.png"
            made[f"{tag}_{view}"] = save_phantom(cesm_phantom(kind, view), path, kind)
    return made


@pytest.fixture(scope="session")
def tool():
    """A program's path. A test skips without it, except in CI, which installs them all."""

    def find(name):
        path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
        if not path:
            missing = pytest.fail if os.environ.get("BREASTCAD_REQUIRE_TOOLS") else pytest.skip
            missing(f"{name} is not installed")
        return path

    return find


@pytest.fixture
def weights(tmp_path, monkeypatch):
    """An empty folder of the user's own bundles."""
    (folder := tmp_path / "weights").mkdir()
    monkeypatch.setenv("BREASTCAD_WEIGHTS", str(folder))
    loaded._model.cache_clear()
    yield folder
    loaded._model.cache_clear()

import numpy as np
import pytest

import breastcad
from breastcad.imaging.kinds import Kind
from breastcad.imaging.load import load_scan
from breastcad.imaging.phantoms import save_phantom


@pytest.fixture(scope="session")
def two(phantoms, tmp_path_factory):
    """An oval mass on the left, and an irregular one on the right."""
    halves = [load_scan(phantoms[name]).pixels[:, 120:460] for name in ("oval", "irregular")]
    path = tmp_path_factory.mktemp("two") / "two.png"
    return breastcad.read_ultrasound(save_phantom(np.hstack(halves), path, Kind.ULTRASOUND))


@pytest.fixture(scope="session")
def breast(phantoms):
    return breastcad.read_cesm(phantoms["CM_CC"], phantoms["CM_MLO"])

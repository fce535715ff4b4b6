import pytest

from breastcad.pacs.spool import Spool


@pytest.fixture
def spool(tmp_path):
    return Spool(tmp_path / "node")

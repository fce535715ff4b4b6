import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest
from gradio_client import Client, handle_file

import breastcad
from benchmarks.server import running_app


def client(address, **options):
    return Client(address, verbose=False, analytics_enabled=False, **options)


def test_eight_clients_each_get_their_own_result(app, phantoms):
    def ask(name):
        if name == "CM_CC":
            return client(app[0]).predict([handle_file(phantoms[name])], api_name="/cesm")
        return client(app[0]).predict([handle_file(phantoms[name])], api_name="/ultrasound")[0]

    expected = {
        name: breastcad.read_ultrasound(phantoms[name]).to_dict() for name in ("oval", "irregular")
    }
    expected["CM_CC"] = breastcad.read_cesm(phantoms["CM_CC"]).to_dict()
    names = (list(expected) * 3)[:8]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, names)) == [expected[name] for name in names]
    assert set(client(app[0]).view_api(return_format="dict")["named_endpoints"]) == {
        "/ultrasound",
        "/cesm",
    }


def test_loopback_password_and_expiry(phantoms, tmp_path):
    uploads = tmp_path / "uploads"
    variables = {
        "BREASTCAD_PASSWORD": "pw",
        "BREASTCAD_KEEP_MINUTES": "0.05",
        "GRADIO_TEMP_DIR": str(uploads),
    }
    with running_app(tmp_path / "log", **variables) as (address, pid):
        listening = [
            c.laddr.ip for c in psutil.Process(pid).net_connections() if c.status == "LISTEN"
        ]
        assert listening == ["127.0.0.1"]
        with pytest.raises(Exception, match=r"(?i)credentials|login|401"):
            client(address)
        job = client(address, auth=("breastcad", "pw")).submit(
            [handle_file(phantoms["oval"])], api_name="/ultrasound"
        )
        seen, deadline = False, time.monotonic() + 60
        while (present := any(uploads.glob("*/served/*/*/*"))) or not seen:
            seen |= present
            assert time.monotonic() < deadline
            time.sleep(0.1)
        job.result()
    assert not any(uploads.iterdir())


def test_an_upload_of_several_megabytes_arrives_whole(app, tmp_path):
    content = np.random.default_rng(0).bytes(3_500_000)
    files = [("files", (name, content[:size])) for name, size in (("a", None), ("b", 10))]
    paths = httpx.post(f"{app[0]}/gradio_api/upload", files=files, trust_env=False).json()
    assert [Path(path).read_bytes() for path in paths] == [content, content[:10]]


def test_a_hidden_event_tells_no_component_of_its_progress(app):
    """Each component that is told costs the browser a copy of its state at every later message."""
    events = httpx.get(f"{app[0]}/config", trust_env=False).json()["dependencies"]
    hidden = [each for each in events if each["show_progress"] == "hidden" and each["outputs"]]
    assert len(hidden) > 20 and all(each["show_progress_on"] == [] for each in hidden)

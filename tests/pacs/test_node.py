"""The round trip against a real Orthanc, on loopback."""

import contextlib
import json
import subprocess
import time
import urllib.request

import pytest

from benchmarks.server import free_port, wait_for_port
from tests.forms import dicom, mammogram, save
from tests.pacs.peers import running_node, store, until
from tests.shortcuts import phantom, quick  # noqa: F401

pytestmark = pytest.mark.usefixtures("quick")


class Orthanc:
    def __init__(self, program, folder, node_port):
        self.program, self.http, self.port = program, free_port(), free_port()
        self.configuration = folder / "orthanc.json"
        settings = {
            "StorageDirectory": str(folder / "db"),
            "IndexDirectory": str(folder / "db"),
            "HttpPort": self.http,
            "DicomPort": self.port,
            "DicomAet": "PACS",
            "RemoteAccessAllowed": False,
            "DicomModalities": {"cad": ["BREASTCAD", "127.0.0.1", node_port]},
        }
        self.configuration.write_text(json.dumps(settings))

    @contextlib.contextmanager
    def running(self):
        process = subprocess.Popen([self.program, self.configuration], stderr=subprocess.DEVNULL)
        try:
            wait_for_port(self.http, process)
            yield
        finally:
            process.terminate()
            process.wait(30)

    def call(self, path, body=None):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.http}/{path}", body) as answer:
            return json.load(answer)

    def send_everything(self):
        self.call("modalities/cad/store", json.dumps(self.call("studies")).encode())


def test_round_trip_through_a_restart_and_an_outage(tool, tmp_path, caplog):
    caplog.set_level("INFO", "breastcad")
    port, folder = free_port(), tmp_path / "node"
    pacs = Orthanc(tool("Orthanc"), tmp_path, port)
    with pacs.running(), running_node(port, pacs.port, folder, quiet=600):
        for view in ("CC", "MLO"):
            pacs.call(
                "instances",
                mammogram(phantom(f"P1_L_CM_{view}"), tmp_path / view, view).read_bytes(),
            )
        pacs.send_everything()
        assert len(list(folder.rglob("*.dcm"))) == 2  # stored by the time they were acknowledged

    with running_node(port, pacs.port, folder) as spool:  # restarted, and the PACS is down
        until(lambda: "did not take 5 results" in caplog.text)
        with pacs.running():
            until(lambda: not list(spool.outbox.iterdir()))
            (study,) = pacs.call("studies")
            series = pacs.call(f"studies/{study}/series")
            assert sorted(s["MainDicomTags"]["Modality"] for s in series) == [
                "MG",
                "MG",
                "OT",
                "PR",
                "SR",
            ]

            pacs.send_everything()  # the images again, and our own results with them
            assert len(list(spool.studies.rglob("*.dcm"))) == 2
            time.sleep(2)
            assert len(pacs.call("instances")) == 7
    assert caplog.text.count("Sent 5 results") == caplog.text.count("Read a study") == 1
    assert "secret" not in caplog.text.lower() and "1.2.826" not in caplog.text


@pytest.mark.parametrize(
    ("allow", "title", "status", "cause"),
    [
        ("PACS", "OTHER", None, "Calling AE title not recognised"),
        ("PACS@127.0.0.2", "PACS", 0x0124, "an address that is not allowed"),
    ],
)
def test_only_configured_senders_are_accepted(allow, title, status, cause, tmp_path, caplog):
    image, port = save(dicom(phantom(), "US"), tmp_path / "a"), free_port()
    with running_node(port, free_port(), tmp_path / "node", allow=allow) as spool:
        assert store(port, image, title) == status
        until(lambda: cause in caplog.text)
        assert not list(spool.studies.iterdir())

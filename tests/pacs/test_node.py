"""The round trip against a real Orthanc, on loopback."""

import contextlib
import json
import subprocess
import threading
import time
import urllib.request

import pydicom
import pytest
from pynetdicom import AE

from benchmarks.server import free_port, wait_for_port
from breastcad.pacs.node import Node, Peer
from breastcad.pacs.spool import Spool
from tests.forms import dicom, mammogram, save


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


@contextlib.contextmanager
def running_node(port, pacs_port, folder, quiet=0.5, allow="PACS"):
    own, pacs = Peer("BREASTCAD", "127.0.0.1", port), Peer("PACS", "127.0.0.1", pacs_port)
    node, stop = Node(own, [Peer.parse(allow)], pacs, Spool(folder), quiet), threading.Event()
    thread = threading.Thread(target=node.serve, args=[stop])
    thread.start()
    try:
        until(lambda: store(port, None, allow.partition("@")[0]) is not None)
        yield node.spool
    finally:
        stop.set()
        thread.join()


def store(port, path, title="PACS"):
    """The status of storing the file, or of an echo; None if the association is rejected."""
    sender, image = AE(title), path and pydicom.dcmread(path)
    sender.add_requested_context(
        image.SOPClassUID if path else "1.2.840.10008.1.1", "1.2.840.10008.1.2.1"
    )
    link = sender.associate("127.0.0.1", port, ae_title="BREASTCAD")
    if not link.is_established:
        return None
    status = (link.send_c_store(image) if path else link.send_c_echo()).Status
    link.release()
    return status


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_round_trip_through_a_restart_and_an_outage(real_pixels, tool, tmp_path, caplog):
    caplog.set_level("INFO", "breastcad")
    port, folder = free_port(), tmp_path / "node"
    pacs = Orthanc(tool("Orthanc"), tmp_path, port)
    with pacs.running(), running_node(port, pacs.port, folder, quiet=600):
        for view in ("CC", "MLO"):
            pacs.call(
                "instances",
                mammogram(real_pixels(f"P3_L_CM_{view}"), tmp_path / view, view).read_bytes(),
            )
        pacs.send_everything()
        assert len(list(folder.rglob("*.dcm"))) == 2  # stored by the time they were acknowledged

    with running_node(port, pacs.port, folder) as spool:  # restarted, and the PACS is down
        until(lambda: "did not take 3 results" in caplog.text)
        with pacs.running():
            until(lambda: not list(spool.outbox.iterdir()))
            (study,) = pacs.call("studies")
            series = pacs.call(f"studies/{study}/series")
            assert sorted(s["MainDicomTags"]["Modality"] for s in series) == [
                "MG",
                "MG",
                "OT",
                "SR",
            ]

            pacs.send_everything()  # the images again, and our own results with them
            assert len(list(spool.studies.rglob("*.dcm"))) == 2
            time.sleep(2)
            assert len(pacs.call("instances")) == 5
    assert caplog.text.count("Sent 3 results") == caplog.text.count("Read a study") == 1
    assert "secret" not in caplog.text.lower() and "1.2.826" not in caplog.text


@pytest.mark.parametrize(
    ("allow", "title", "status"), [("PACS", "OTHER", None), ("PACS@127.0.0.2", "PACS", 0x0124)]
)
def test_only_configured_senders_are_accepted(allow, title, status, phantoms, tmp_path):
    from breastcad.imaging.load import load_scan

    image, port = save(dicom(load_scan(phantoms["oval"]).pixels, "US"), tmp_path / "a"), free_port()
    with running_node(port, free_port(), tmp_path / "node", allow=allow) as spool:
        assert store(port, image, title) == status
        assert not list(spool.studies.iterdir())

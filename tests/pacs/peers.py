"""A node, a sender and a stand-in for a PACS, all on loopback."""

import contextlib
import threading
import time

import pydicom
from pynetdicom import AE, AllStoragePresentationContexts, evt

from breastcad.pacs.node import Node, Peer
from breastcad.pacs.spool import Spool
from breastcad.settings import Settings


@contextlib.contextmanager
def running_node(port, pacs_port, folder, quiet=0.5, allow="PACS"):
    own, pacs = Peer("BREASTCAD", "127.0.0.1", port), Peer("PACS", "127.0.0.1", pacs_port)
    node, stop = (
        Node(own, [Peer.parse(allow)], pacs, Spool(folder), quiet, Settings.from_environment()),
        threading.Event(),
    )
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
        image.SOPClassUID if path else "1.2.840.10008.1.1",
        image.file_meta.TransferSyntaxUID if path else "1.2.840.10008.1.2.1",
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
        time.sleep(0.05)


@contextlib.contextmanager
def running_pacs(answer=lambda result: 0, without=()):
    """Yields its port, and the modality of each result that it was offered."""
    offered, entity = [], AE("PACS")
    for context in AllStoragePresentationContexts:
        if context.abstract_syntax not in without:
            entity.add_supported_context(context.abstract_syntax)

    def take(event):
        offered.append(event.dataset.Modality)
        return answer(event.dataset)

    server = entity.start_server(("127.0.0.1", 0), False, evt_handlers=[(evt.EVT_C_STORE, take)])
    try:
        yield server.server_address[1], offered
    finally:
        entity.shutdown()

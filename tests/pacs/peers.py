"""A node, a sender and a stand-in for a PACS, all on loopback."""

import contextlib
import threading
import time

import pydicom
from pynetdicom import AE, AllStoragePresentationContexts, evt

from breastcad.export.dicom import encoded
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


def receive(spool, *images):
    for image in images:
        spool.receive(image.StudyInstanceUID, image.SOPInstanceUID, encoded(image))


def one_pass(spool):
    """A new node reads what waits in the store, with no network."""
    pacs = Peer("B", "127.0.0.1", 1)
    node = Node(Peer("A"), [Peer("B")], pacs, spool, 0, Settings.from_environment())
    for study, images in spool.waiting(0).items():
        node._try_study(study, images, threading.Event())


def results_of(spool, *images):
    """All that a PACS would be sent next, were these images to arrive."""
    receive(spool, *images)
    one_pass(spool)
    results = [pydicom.dcmread(path) for path in spool.unsent()]
    for path in spool.unsent():
        spool.mark_sent(path)
    return results


def reports_of(spool, *images):
    return [result for result in results_of(spool, *images) if result.Modality == "SR"]


def words_of(report):
    return " ".join(each.value for each in report.iterall() if each.keyword == "TextValue")


def images_in(report):
    return {each.value for each in report.iterall() if each.keyword == "ReferencedSOPInstanceUID"}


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
def running_pacs(answer=lambda result: 0, without=(), handlers=()):
    """Yields its port, and the modality of each result that it was offered."""
    offered, entity = [], AE("PACS")
    entity.maximum_associations = 1000  # one that is kept unanswered still counts
    for context in AllStoragePresentationContexts:
        if context.abstract_syntax not in without:
            entity.add_supported_context(context.abstract_syntax)

    def take(event):
        offered.append(event.dataset.Modality)
        return answer(event.dataset)

    handlers = [(evt.EVT_C_STORE, take), *handlers]
    server = entity.start_server(("127.0.0.1", 0), False, evt_handlers=handlers)
    try:
        yield server.server_address[1], offered
    finally:
        entity.shutdown()

"""A PACS that is slow, or never answers. It is held back by events, so no test rests on a clock."""

import contextlib
import threading

import numpy as np
import pytest
from pynetdicom import evt, pdu

from breastcad.export.dicom import encoded
from breastcad.pacs import courier, retry, sender
from breastcad.pacs.peer import Peer
from tests.forms import dicom
from tests.pacs.peers import running_pacs, until


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(retry, "_LONGEST_WAIT", 0.1)
    monkeypatch.setattr(sender, "_PATIENCE_SECONDS", 0.1)


@pytest.fixture
def go():
    yield (event := threading.Event())
    event.set()


def queue(spool, *names):
    """Results that the stand-in PACS lists by these names."""
    spool.queue((name, encoded(dicom(np.zeros((2, 2), np.uint8), name))) for name in names)


@contextlib.contextmanager
def sending(spool, *answer, **options):
    with running_pacs(*answer, **options) as (port, offered):
        pacs = Peer("PACS", "127.0.0.1", port)
        with sender.Sender(Peer("BREASTCAD"), pacs, spool).sending():
            yield offered


def test_every_timeout_outlasts_a_slow_pacs(spool):
    entity = courier.Courier(Peer("A"), Peer("B"), spool).entity
    assert entity.acse_timeout == entity.dimse_timeout == 600 and entity.network_timeout is None


def test_a_late_answer_is_awaited_while_the_rest_go_ahead(spool, go):
    queue(spool, "SLOW")
    with sending(spool, lambda r: 0 if r.Modality != "SLOW" or go.wait() else 1) as offered:
        until(lambda: offered)
        queue(spool, "A", "B")
        until(lambda: len(spool.unsent()) == 1)
        go.set()
        until(lambda: not spool.unsent())
    assert sorted(offered) == ["A", "B", "SLOW"]


@pytest.mark.parametrize("request_", [pdu.A_ASSOCIATE_RQ, pdu.A_RELEASE_RQ])
def test_a_pacs_that_is_slow_to_accept_or_to_release(request_, spool, go):
    held = []

    def hold(event):
        if isinstance(event.pdu, request_):
            held.append(event)
            go.wait()

    queue(spool, "A", "B")
    with sending(spool, handlers=[(evt.EVT_PDU_RECV, hold)]) as offered:
        until(lambda: held)
        queue(spool, "C")
        until(lambda: len(held) > 1)
        go.set()
        until(lambda: not spool.unsent())
    assert sorted(offered) == ["A", "B", "C"]


def test_results_that_are_never_answered_starve_no_other(spool, go, monkeypatch):
    monkeypatch.setattr(courier, "_ANSWER_SECONDS", 0.5)
    monkeypatch.setattr(courier, "_PARTING_SECONDS", 0.1)
    monkeypatch.setattr(sender, "_MOST_LINKS", 1)
    queue(spool, "MUTE1", "MUTE2")
    with sending(spool, lambda r: 0 if r.Modality == "A" or go.wait() else 1) as offered:
        until(lambda: offered.count("MUTE1") > 1 and offered.count("MUTE2") > 1)
        queue(spool, "A")
        until(lambda: len(spool.unsent()) == 2)
        go.set()
        until(lambda: not spool.unsent())


def test_a_result_on_which_the_pacs_hangs_up_starves_no_other(spool):
    def hang_up(event):
        if event.message.command_set.AffectedSOPInstanceUID == poison.SOPInstanceUID:
            event.assoc.dul.socket.close()

    poison = dicom(np.zeros((2, 2), np.uint8), "POISON")
    spool.queue([("poison", encoded(poison))])
    with sending(spool, handlers=[(evt.EVT_DIMSE_RECV, hang_up)]) as offered:
        queue(spool, "A", "B")
        until(lambda: len(spool.unsent()) == 1)
    assert offered.count("A") == offered.count("B") == 1


def test_stopping_waits_for_no_answer(spool, go):
    queue(spool, "A", "B")
    with running_pacs(lambda _: go.wait() and 0) as (port, offered):
        own = sender.Sender(Peer("BREASTCAD"), Peer("PACS", "127.0.0.1", port), spool)
        with own.sending():
            until(lambda: len(offered) == 2)
        until(lambda: not any(thread.is_alive() for thread in own._heard))
        assert len(spool.unsent()) == 2
        go.set()

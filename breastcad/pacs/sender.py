"""Send the waiting results to the PACS, in threads, so that a silent PACS holds nothing up.

A result is on one association at a time, and waits there for its answer. If that is long in coming,
the other results go over another.
"""

import contextlib
import logging
import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pynetdicom import Association

from breastcad.errors import BreastCADError
from breastcad.pacs.courier import REJECTED, SENT, UNANSWERED, Courier, NoLinkError
from breastcad.pacs.peer import Peer, hang_up
from breastcad.pacs.retry import Retry
from breastcad.pacs.spool import Spool

log = logging.getLogger("breastcad.pacs")

_PATIENCE_SECONDS = 10
_MOST_LINKS = 4


class Sender:
    def __init__(self, own: Peer, pacs: Peer, spool: Spool) -> None:
        if not (pacs.host and pacs.port):
            raise BreastCADError("--send-to needs TITLE@HOST:PORT.")
        self._courier = Courier(own, pacs, spool)
        self._spool = spool
        self._retry = Retry()
        self._stop, self._lock = threading.Event(), threading.Lock()
        self._heard: dict[threading.Thread, float] = {}  # when each link last made headway
        self._in_flight: set[Path] = set()
        self._unanswered: dict[Path, float] = {}  # when each was last given up on

    @contextlib.contextmanager
    def sending(self) -> Iterator[None]:
        self._stop.clear()
        thread = threading.Thread(target=self._keep_sending, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stop.set()
            # A result in flight is usually acknowledged by then. A link may also be just opening.
            for seconds in (0.5, 1):
                deadline = time.monotonic() + seconds
                for each in (thread, *self._heard.copy()):
                    each.join(max(deadline - time.monotonic(), 0))
                hang_up(self._courier.entity)

    def _keep_sending(self) -> None:
        while not self._stop.wait(0.25):
            with self._surviving():
                if self._may_open_a_link() and (results := self._due()):
                    if self._heard:
                        log.warning("The PACS is slow to answer; opening another connection")
                    thread = threading.Thread(target=self._send_all, args=[results], daemon=True)
                    with self._lock:
                        thread.start()
                        self._heard[thread] = time.monotonic()

    @contextlib.contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # were the sender to end, nothing would be sent again
            kind, wait = type(error).__name__, self._retry.later()
            log.error("Sending failed (%s); trying again in %d s", kind, wait)

    def _may_open_a_link(self) -> bool:
        with self._lock:
            self._heard = {thread: at for thread, at in self._heard.items() if thread.is_alive()}
            stalled = all(time.monotonic() - at > _PATIENCE_SECONDS for at in self._heard.values())
        return stalled and len(self._heard) < _MOST_LINKS and self._retry.is_due

    def _due(self) -> list[Path]:
        """Those that went unanswered come last, and together never hold more than one link."""
        waiting = self._spool.unsent()
        with self._lock:
            fresh = [p for p in waiting if p not in self._unanswered and p not in self._in_flight]
            again = [] if self._heard else [path for path in waiting if path in self._unanswered]
            return fresh + sorted(again, key=self._unanswered.__getitem__)

    def _send_all(self, results: list[Path]) -> None:
        with self._surviving():
            try:
                with self._courier.link() as link:
                    self._sum_up(Counter(self._outcomes(link, results)))
            except NoLinkError as error:
                self._sum_up(Counter({str(error): len(results)}))

    def _outcomes(self, link: Association, results: list[Path]) -> Iterator[str]:
        retried = self._unanswered.keys() & results
        for path in results:
            with self._lock:
                self._heard[threading.current_thread()] = time.monotonic()
                # While this link waited, another may have sent it, or tried to.
                tried = path in self._in_flight or (path in self._unanswered) != (path in retried)
                if self._stop.is_set() or tried or not self._spool.is_unsent(path):
                    continue
                self._in_flight.add(path)
            outcome = UNANSWERED
            try:
                yield (outcome := self._courier.send(link, path))
            finally:
                with self._lock:
                    self._in_flight.remove(path)
                    self._unanswered.pop(path, None)
                    if outcome == UNANSWERED:
                        self._unanswered[path] = time.monotonic()
            if outcome == UNANSWERED:
                return

    def _sum_up(self, outcomes: Counter[str]) -> None:
        if sent := outcomes.pop(SENT, 0):
            log.info("Sent %d results", sent)
        del outcomes[REJECTED]
        if not outcomes:
            self._retry = Retry()
        elif not self._stop.is_set():
            left = outcomes.total()
            why = "; ".join(outcomes)
            wait = self._retry.later()
            log.warning(
                "The PACS did not take %d results (%s); trying again in %d s", left, why, wait
            )

"""Send the waiting results to the PACS, in a thread, so that a silent PACS holds nothing up."""

import contextlib
import logging
import threading
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pydicom
from pydicom import uid
from pynetdicom import AE, Association
from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS, code_to_category

from breastcad.errors import BreastCADError
from breastcad.pacs.peer import Peer, hang_up
from breastcad.pacs.retry import Retry
from breastcad.pacs.spool import Spool

log = logging.getLogger("breastcad.pacs")

_CLASSES = (
    uid.ComprehensiveSRStorage,
    uid.SecondaryCaptureImageStorage,
    uid.GrayscaleSoftcopyPresentationStateStorage,
    uid.ColorSoftcopyPresentationStateStorage,
)
_DUPLICATE = 0x0111
# Out of resources, a processing failure and a resource limit: the PACS's own trouble, which passes.
_PASSING = (*range(0xA700, 0xA800), 0x0110, 0x0213)
_SENT, _REJECTED = "sent", "rejected"


class Sender:
    def __init__(self, own: Peer, pacs: Peer, spool: Spool) -> None:
        if not (pacs.host and pacs.port):
            raise BreastCADError("--send-to needs TITLE@HOST:PORT.")
        self._pacs, self._spool, self._retry = pacs, spool, Retry()
        self._stop = threading.Event()
        self._entity = AE(own.title)
        self._entity.connection_timeout = 10
        for kind in _CLASSES:
            self._entity.add_requested_context(
                kind, [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
            )

    @contextlib.contextmanager
    def sending(self) -> Iterator[None]:
        self._stop.clear()
        thread = threading.Thread(target=self._keep_sending, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stop.set()
            thread.join(0.5)  # a result in flight is usually acknowledged by then
            hang_up(self._entity)
            thread.join(1)

    def _keep_sending(self) -> None:
        while not self._stop.wait(0.25):
            try:
                if self._retry.is_due and (results := self._spool.unsent()):
                    self._send_all(results)
            except Exception as error:  # were this thread to end, nothing would be sent again
                kind, wait = type(error).__name__, self._retry.later()
                log.error("Sending failed (%s); trying again in %d s", kind, wait)

    def _send_all(self, results: list[Path]) -> None:
        outcomes = Counter(self._outcomes(results))
        if sent := outcomes.pop(_SENT, 0):
            log.info("Sent %d results", sent)
        left = len(results) - sent - outcomes.pop(_REJECTED, 0)
        if not left:
            self._retry = Retry()
        elif not self._stop.is_set():
            why, wait = "; ".join(outcomes), self._retry.later()
            log.warning(
                "The PACS did not take %d results (%s); trying again in %d s", left, why, wait
            )

    def _outcomes(self, results: list[Path]) -> list[str]:
        """For each result that was tried: sent, rejected, or why it must wait."""
        try:
            link = self._entity.associate(
                str(self._pacs.host), self._pacs.port or 0, ae_title=self._pacs.title
            )
        except OSError:
            return ["its host name can't be resolved"]
        if link.is_rejected:  # nothing is wrong with the results: they wait for its settings
            reason = getattr(link.acceptor.primitive, "reason_str", "no reason")
            return [f"it rejected the connection: {reason}"]
        if not link.is_established and not link.rejected_contexts:
            return ["it can't be reached, or does not answer"]
        try:
            return [self._send(link, path) for path in results if not self._stop.is_set()]
        finally:
            link.release()

    def _send(self, link: Association, path: Path) -> str:
        try:
            result = pydicom.dcmread(path)
            kind = result.SOPClassUID
        except OSError:
            return "the store can't be read"
        except Exception:  # pydicom raises nearly any type on a damaged file
            return self._give_up(path, "A result is damaged in the store")
        if any(context.abstract_syntax == kind for context in link.rejected_contexts):
            return self._give_up(path, f"The PACS does not take {kind.name}")
        status = link.send_c_store(result).get("Status") if link.is_established else None
        if status is None:
            return "the connection was lost"
        if status == _DUPLICATE or code_to_category(status) in ("Success", "Warning"):
            self._spool.mark_sent(path)
            return _SENT
        meaning = STORAGE_SERVICE_CLASS_STATUS.get(status, ("", "unknown"))[1]
        told = f"status 0x{status:04X}, {meaning}"
        if status in _PASSING:
            return told
        return self._give_up(path, f"The PACS rejected a result ({kind.name}) with {told}")

    def _give_up(self, path: Path, cause: str) -> str:
        self._spool.mark_rejected(path)
        log.error("%s. It is in the store's 'rejected' folder, and won't be sent again", cause)
        return _REJECTED

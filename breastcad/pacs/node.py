"""Receive studies, read them when they are complete, and send the results back."""

import contextlib
import io
import logging
import re
import socket
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pydicom
from pydicom import uid

from breastcad.batch.cases import cases_of_files, read_case
from breastcad.errors import BreastCADError, MissingExtraError, ModelError
from breastcad.export.dicom import dicom_results
from breastcad.imaging import limits
from breastcad.imaging.collect import Source
from breastcad.imaging.tags import OWN_MANUFACTURER
from breastcad.pacs.spool import Spool
from breastcad.reading.record import READ

try:
    from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, AllStoragePresentationContexts, evt
except ModuleNotFoundError as error:
    raise MissingExtraError(error.name, "pacs") from error

log = logging.getLogger("breastcad.pacs")
# pynetdicom logs the UIDs and other header values of what passes through it.
logging.getLogger("pynetdicom").propagate = False

_SUCCESS, _NOT_AUTHORISED, _OUT_OF_RESOURCES, _NOT_UNDERSTOOD = 0x0000, 0x0124, 0xA700, 0xC000
_VERIFICATION = "1.2.840.10008.1.1"
_VIDEO = set(uid.MPEGTransferSyntaxes)
_LONGEST_WAIT = 60


@dataclass(frozen=True)
class Peer:
    title: str
    host: str | None = None
    port: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Peer":
        """TITLE, TITLE@HOST or TITLE@HOST:PORT."""
        match = re.fullmatch(r"([ -?A-\[\]-~]{1,16})(?:@([^:@]+)(?::(\d{1,5}))?)?", text.strip())
        if not match or int(match[3] or 0) > 65535:
            raise BreastCADError(
                f"'{text}' is not TITLE@HOST:PORT, with an AE title of at most 16 characters."
            )
        return cls(match[1], match[2], int(match[3]) if match[3] else None)


class Node:
    def __init__(
        self, own: Peer, senders: list[Peer], pacs: Peer, spool: Spool, quiet: float
    ) -> None:
        if not senders:
            raise BreastCADError("Name at least one sender with --allow.")
        if not (pacs.host and pacs.port):
            raise BreastCADError("--send-to needs TITLE@HOST:PORT.")
        self.own, self.pacs, self.spool, self.quiet = own, pacs, spool, quiet
        self._senders = {(peer.title, peer.host and _address(peer.host)) for peer in senders}
        self._arriving: dict[object, set[Path]] = {}  # the studies of each open association
        self._retry_at, self._wait = 0.0, 1.0

    def serve(self, stop: threading.Event) -> None:
        entity = AE(self.own.title)
        entity.require_calling_aet = [title for title, _ in self._senders]
        entity.require_called_aet = True
        entity.add_supported_context(_VERIFICATION)
        # A PACS forwards whole studies, and would retry for ever if any class were turned away.
        syntaxes = [syntax for syntax in ALL_TRANSFER_SYNTAXES if syntax not in _VIDEO]
        syntaxes.sort(key=lambda syntax: syntax != uid.ExplicitVRLittleEndian)
        for context in AllStoragePresentationContexts:
            entity.add_supported_context(str(context.abstract_syntax), syntaxes)
        handlers: list = [(evt.EVT_C_STORE, self._store), (evt.EVT_CONN_CLOSE, self._closed)]
        address = (self.own.host or "127.0.0.1", self.own.port or 0)
        try:
            entity.start_server(address, block=False, evt_handlers=handlers)
        except OSError as error:
            raise BreastCADError(f"Can't listen on port {address[1]}: {error.strerror}.") from error
        log.info("Listening as %s on %s:%d", self.own.title, *address)
        try:
            while not stop.wait(0.25):
                for study, images in self.spool.waiting(self.quiet).items():
                    if not any(study in studies for studies in list(self._arriving.values())):
                        self._read(study, images)
                self._send()
        finally:
            entity.shutdown()

    def _store(self, event: evt.Event) -> int:
        caller = event.assoc.requestor
        if not {(caller.ae_title, None), (caller.ae_title, caller.address)} & self._senders:
            log.warning("Refused an image from an address that is not allowed")
            return _NOT_AUTHORISED
        data = event.encoded_dataset()
        if len(data) > limits.FILE_BYTES:
            return _OUT_OF_RESOURCES
        header = pydicom.dcmread(io.BytesIO(data), stop_before_pixels=True)
        if header.get("Manufacturer") == OWN_MANUFACTURER:
            return _SUCCESS  # our own result, routed back to us
        if not header.get("StudyInstanceUID") or not header.get("SOPInstanceUID"):
            return _NOT_UNDERSTOOD
        try:
            study = self.spool.receive(header.StudyInstanceUID, header.SOPInstanceUID, data)
        except OSError as error:
            log.error("Could not store an image: %s", error.strerror)
            return _OUT_OF_RESOURCES
        self._arriving.setdefault(event.assoc, set()).add(study)
        return _SUCCESS

    def _closed(self, event: evt.Event) -> None:
        self._arriving.pop(event.assoc, None)

    def _read(self, study: Path, images: list[Path]) -> None:
        for case in cases_of_files([Source(path, path.stem) for path in images]):
            try:
                for reading in read_case(case):
                    if reading.status != READ:
                        log.warning("Not read: %s", reading.message.partition(": ")[2])
                        continue
                    for result in dicom_results(reading):
                        result.save_as(encoded := io.BytesIO(), enforce_file_format=True)
                        self.spool.queue(result.SOPInstanceUID, encoded.getvalue())
            except (ModelError, OSError):
                raise  # no study could be read; stop, and leave this one for the restart
            except Exception as error:  # one odd header must not hold up every later study
                log.error("Could not report on part of a study (%s)", type(error).__name__)
        self.spool.mark_read(study, images)
        log.info("Read a study of %d images", len(images))

    def _send(self) -> None:
        if time.monotonic() < self._retry_at or not (results := self.spool.unsent()):
            return
        entity = AE(self.own.title)
        entity.connection_timeout = 10
        for kind in (uid.ComprehensiveSRStorage, uid.SecondaryCaptureImageStorage):
            entity.add_requested_context(
                kind, [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
            )
        with contextlib.suppress(OSError):  # such as a host name that does not resolve just now
            link = entity.associate(
                str(self.pacs.host), self.pacs.port or 0, ae_title=self.pacs.title
            )
            for path in results:
                # RuntimeError: the association is down. ValueError: the PACS won't take this class.
                with contextlib.suppress(RuntimeError, ValueError):
                    status = link.send_c_store(pydicom.dcmread(path)).get("Status")
                    if status == _SUCCESS or status in range(
                        0xB000, 0xC000
                    ):  # B: stored, with a warning
                        self.spool.mark_sent(path)
            link.release()
        if left := len(self.spool.unsent()):
            log.warning("The PACS did not take %d results; trying again in %d s", left, self._wait)
            self._retry_at = time.monotonic() + self._wait
            self._wait = min(2 * self._wait, _LONGEST_WAIT)
        else:
            log.info("Sent %d results", len(results))
            self._wait = 1.0


def _address(host: str) -> str:
    try:
        return socket.gethostbyname(host)
    except OSError as error:
        raise BreastCADError(f"The sender's host '{host}' can't be resolved.") from error

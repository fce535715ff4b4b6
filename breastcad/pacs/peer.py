"""The two ends of a DICOM connection."""

import contextlib
import logging
import re
import socket
import threading
from dataclasses import dataclass

from pynetdicom import AE
from pynetdicom.dul import DULServiceProvider

from breastcad.errors import BreastCADError

# pynetdicom logs the UIDs and other header values of what passes through it.
logging.getLogger("pynetdicom").propagate = False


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


def hang_up(entity: AE) -> None:
    """Drop the entity's connections now. An orderly abort waits on a peer that may never answer."""
    for thread in threading.enumerate():
        if isinstance(thread, DULServiceProvider) and thread.assoc.ae is entity:
            if connection := thread.socket and thread.socket.socket:
                with contextlib.suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
            thread.join(0.2)  # time to see that it is closed, and wake whoever waits on it
            thread.kill_dul()

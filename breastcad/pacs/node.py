"""Receive studies, read them when they are complete, and send the results back."""

import logging
import re
import threading
from collections import defaultdict
from pathlib import Path

from breastcad import disk
from breastcad.errors import MissingExtraError, ModelError
from breastcad.export.dicom import dicom_results, encoded
from breastcad.imaging.collect import Source
from breastcad.pacs.retry import Retry
from breastcad.pacs.spool import Spool
from breastcad.reading.case import Case, cases_of_files, read_case
from breastcad.reading.failure import PassingFailure
from breastcad.reading.record import READ
from breastcad.reading.result import Reading
from breastcad.settings import Settings

try:
    from breastcad.pacs.peer import Peer
    from breastcad.pacs.receiver import Receiver
    from breastcad.pacs.sender import Sender
except ModuleNotFoundError as error:
    raise MissingExtraError(error.name, "pacs") from error

log = logging.getLogger("breastcad.pacs")
# On the scale of Spool.blame. One death proves nothing, as it may have been a kill or a power cut.
_GUILTY = 3


class _NotNowError(Exception):
    """The study can't be finished just now; the message is fit for the log."""


class Node:
    def __init__(
        self,
        own: Peer,
        senders: list[Peer],
        pacs: Peer,
        spool: Spool,
        quiet: float,
        settings: Settings,
    ) -> None:
        self.spool, self.quiet, self._settings = spool, quiet, settings
        self._receiver, self._sender = Receiver(own, senders, spool), Sender(own, pacs, spool)
        self._retries: dict[Path, Retry] = defaultdict(Retry)  # by study
        self._store_retry = Retry()

    def serve(self, stop: threading.Event) -> None:
        with self.spool.held(), self._receiver.listening(), self._sender.sending():
            while not stop.wait(0.25):
                for study, images in self._waiting().items():
                    if self._retries[study].is_due and not self._receiver.is_arriving(study):
                        self._try_study(study, images, stop)

    def _waiting(self) -> dict[Path, list[Path]]:
        try:
            return self.spool.waiting(self.quiet) if self._store_retry.is_due else {}
        except OSError as error:
            wait = self._store_retry.later()
            log.error("The store can't be read (%s); trying again in %d s", error.strerror, wait)
            return {}

    def _try_study(self, study: Path, images: list[Path], stop: threading.Event) -> None:
        """A failure that is not the images' fault leaves them unread, to be tried again."""
        try:
            self._read_study(study, images, stop)
            self._retries.pop(study, None)
            return
        except OSError as error:
            cause = disk.write_failure(error)
        except MemoryError:
            cause = "the computer ran out of memory"
        except _NotNowError as error:
            cause = str(error)
        wait = self._retries[study].later()
        log.error("Could not finish a study (%s); trying again in %d s", cause, wait)

    def _read_study(self, study: Path, images: list[Path], stop: threading.Event) -> None:
        if stop.is_set() or not (images := self._without_killers(study, images)):
            return
        with self.spool.attempt(images):
            cases = cases_of_files([Source(path, path.stem) for path in images])
        put_off = None
        for case in cases:
            if stop.is_set():
                return
            try:
                self.spool.queue(self._results(case))
            except _NotNowError as error:  # the study's other cases need not wait for this one
                put_off = error
        if put_off:
            raise put_off
        self.spool.mark_read(study, images)
        log.info("Read a study of %d images", len(images))

    def _without_killers(self, study: Path, images: list[Path]) -> list[Path]:
        """Set aside what the node has died on. Where several were in hand, try each alone."""
        blame, cleared = self.spool.blame(study), []
        for image in images:
            if blame[image.name] >= _GUILTY:
                self.spool.set_aside(image)
                log.error("An image keeps stopping the node; it is in the 'set-aside' folder")
                continue
            if blame[image.name] == 1:
                with self.spool.attempt([image]):
                    read_case(cases_of_files([Source(image, image.stem)])[0], self._settings)
            cleared.append(image)
        return cleared

    def _results(self, case: Case) -> list[tuple[str, bytes]]:
        results = []
        with self.spool.attempt([source.path for source in case.sources]):
            for reading in read_case(case, self._settings):
                if isinstance(reading, PassingFailure):
                    raise _NotNowError(_without_names(reading.message, case).partition(".")[0])
                if reading.status == READ:
                    results += _exported(reading)
                else:
                    log.warning("Not read: %s", _without_names(reading.message, case))
        return results


def _exported(reading: Reading) -> list[tuple[str, bytes]]:
    try:
        return [(r.SOPInstanceUID, encoded(r)) for r in dicom_results(reading, log.error)]
    except (ModelError, OSError, MemoryError):
        raise
    except Exception as error:  # one odd header must not hold up every later study
        log.error("Could not report on part of a study (%s)", type(error).__name__)
        return []


def _without_names(message: str, case: Case) -> str:
    names = "|".join(re.escape(source.name) for source in case.sources)
    return re.sub(names, "an image", re.sub(f"^({names}): ", "", message))

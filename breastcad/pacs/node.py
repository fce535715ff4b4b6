"""Receive studies, read them when they are complete, and send the results back."""

import logging
import re
import threading
from collections import defaultdict
from pathlib import Path

from breastcad import disk
from breastcad.errors import MissingExtraError, ModelError
from breastcad.export.dicom import dicom_results, encoded
from breastcad.pacs.retry import Retry
from breastcad.pacs.spool import Spool
from breastcad.reading.case import Case, examine_case
from breastcad.reading.examination.examination import Examination
from breastcad.reading.failure import PassingFailure
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.record import READ
from breastcad.settings import Settings

try:
    from breastcad.pacs.intake import source_of, take_in
    from breastcad.pacs.peer import Peer
    from breastcad.pacs.receiver import Receiver
    from breastcad.pacs.refusals import Refusal, report_refusals
    from breastcad.pacs.sender import Sender
except ModuleNotFoundError as error:
    raise MissingExtraError(error.name, "pacs") from error

log = logging.getLogger("breastcad.pacs")
# In `Spool.crash_points`. One crash proves nothing, as it may have been a kill or a power cut.
_SET_ASIDE_FROM = 3
_SKIP_THE_REPORT_FROM = _SET_ASIDE_FROM + 2  # the node crashed on its refusal report as well
_STOPS_THE_NODE = "BreastCAD stopped each time that it tried to read it"
_NO_RESULTS = "BreastCAD could not write its results, through a fault of its own"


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
        self._receiver = Receiver(own, senders, spool)
        self._sender = Sender(own, pacs, spool)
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
        if stop.is_set() or not (images := self._without_crashing_images(study, images)):
            return
        with self.spool.attempt(images):
            intake = take_in(images, self.spool.already_read(study))
        refusals, put_off = intake.refusals, None
        for case in intake.cases:
            if stop.is_set() or any(self.spool.is_superseded(each.path) for each in case.sources):
                return
            try:
                refusals += self._read_case(case, intake.settled)
            except _NotNowError as error:  # the study's other cases need not wait for this one
                put_off = error
        self._report(refusals)
        if put_off:
            raise put_off
        self.spool.mark_read(study, images)
        log.info("Read a study of %d images", len(images))

    def _without_crashing_images(self, study: Path, images: list[Path]) -> list[Path]:
        """Set aside what the node has died on. Where several were in hand, try each alone."""
        points, cleared = self.spool.crash_points(study), []
        for image in images:
            if points[image.name] >= _SET_ASIDE_FROM:
                if points[image.name] < _SKIP_THE_REPORT_FROM:
                    self._report([Refusal(image, _STOPS_THE_NODE)])
                self.spool.set_aside(image)
                log.error("An image keeps stopping the node; it is in the 'set-aside' folder")
                continue
            if points[image.name] == 1:
                with self.spool.attempt([image]):
                    examine_case(Case((source_of(image),)), self._settings)
            cleared.append(image)
        return cleared

    def _read_case(self, case: Case, settled: set[Path]) -> list[Refusal]:
        """Queues the results of what is read, and returns the rest."""
        results, refusals = [], []
        with self.spool.attempt([source.path for source in case.sources]):
            for examination in examine_case(case, self._settings):
                for reading in examination.results:
                    if isinstance(reading, PassingFailure):
                        raise _NotNowError(_cause(reading, case).partition(".")[0])
                made = _exported(examination) if examination.breasts else []
                results += made
                for reading in (x for x in examination.results if x.status != READ or not made):
                    images = [
                        path
                        for path in _images_of(reading, examination, case)
                        if path not in settled
                    ]
                    refusals += [Refusal(x, _cause(reading, case) or _NO_RESULTS) for x in images]
        self.spool.queue(results)
        return refusals

    def _report(self, refusals: list[Refusal]) -> None:
        if refusals:
            with self.spool.attempt([refusal.image for refusal in refusals]):
                report_refusals(refusals, self.spool)


def _images_of(reading: Reading, examination: Examination, case: Case) -> list[Path]:
    """A refusal lists no images: it has the name of its one file, or else is of all the unread."""
    names = {image.file for image in reading.images} or {reading.case}
    named = [source for source in case.sources if source.name in names]
    unread = [source for source in case.sources if source.name in examination.unread]
    return [source.path for source in named or unread or case.sources]


def _exported(examination: Examination) -> list[tuple[str, bytes]]:
    try:
        return [(r.SOPInstanceUID, encoded(r)) for r in dicom_results(examination, log.error)]
    except (ModelError, OSError, MemoryError):
        raise
    except Exception as error:  # one odd header must not hold up every later study
        log.error("Could not report on part of a study (%s)", type(error).__name__)
        return []


def _cause(reading: Reading, case: Case) -> str:
    """Why it was refused, with no file's name."""
    names = "|".join(re.escape(source.name) for source in case.sources)
    return re.sub(names, "an image", re.sub(f"^({names}): ", "", reading.message)).removesuffix(".")

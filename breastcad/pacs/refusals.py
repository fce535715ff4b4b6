"""Tell the PACS which images were not read, and why, once and in few reports."""

import contextlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from breastcad.export.dicom import encoded, not_read_report
from breastcad.export.dicom.source import SourceHeader
from breastcad.pacs.header import is_image, stored_header
from breastcad.pacs.spool import Spool, image_of

log = logging.getLogger("breastcad.pacs")


@dataclass(frozen=True)
class Refusal:
    image: Path
    cause: str  # it names no file
    of_its_series: bool = False  # it is of a kind that is never read, as a CT's late slices will be


def report_refusals(refusals: list[Refusal], spool: Spool) -> None:
    """One report for each patient and cause, of the images that have had none."""
    for cause, count in Counter(refusal.cause for refusal in refusals).items():
        log.warning("Not read: %s%s", cause, f" ({count} images)" if count > 1 else "")
    unreported = defaultdict(list)
    for refusal in refusals:
        with _skipped_if_odd():
            header = stored_header(refusal.image)
            if is_image(header):
                source = SourceHeader(header, image_of(refusal.image))
                subject = _subject(refusal, source)
                if not spool.is_reported(subject):
                    unreported[source.filing, refusal.cause].append((subject, source))
    for (_, cause), found in unreported.items():
        with _skipped_if_odd():
            report = not_read_report([source for _, source in found], cause)
            spool.queue([(report.SOPInstanceUID, encoded(report))])
            spool.mark_reported({subject for subject, _ in found})


def is_passing(error: Exception) -> bool:
    """Whether it is the machine's trouble. pydicom's OSErrors for a damaged file have no number."""
    return isinstance(error, MemoryError) or (isinstance(error, OSError) and bool(error.errno))


def _subject(refusal: Refusal, source: SourceHeader) -> str:
    """What a report speaks for. It is the same in any transfer syntax."""
    series = source.stored.get("SeriesInstanceUID")
    about = series if refusal.of_its_series else source.header.SOPInstanceUID
    return ascii((source.filing, str(about), refusal.cause))


@contextlib.contextmanager
def _skipped_if_odd() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # one odd header must not hold up every later study
        if is_passing(error):
            raise
        log.error("Could not report that an image was not read (%s)", type(error).__name__)

"""The node's memory, all of it on disk, so that a restart loses nothing and repeats nothing.

studies/<study>/<image>.dcm   what was received; `read` beside them lists those already read
studies/<study>/*.attempt     lists the images in hand; one that is left shows that the node died
set-aside/<image>.dcm         images that the node died on
outbox/<result>.dcm           results that the PACS has not yet accepted
sent/<result>                 an empty file for each one that it has
rejected/<result>.dcm         results that it never will
"""

import contextlib
import hashlib
import os
import secrets
import shutil
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from breastcad import disk

KEEP_SECONDS = 24 * 3600  # so that a late view can still be read with its study
KEEP_FAULTY_SECONDS = 7 * KEEP_SECONDS  # so that someone can look into them
_READ, _ATTEMPT = "read", ".attempt"


class Spool:
    def __init__(self, root: Path) -> None:
        self.root = root
        names = ("studies", "set-aside", "outbox", "sent", "rejected")
        self.studies, self.aside, self.outbox, self.sent, self.rejected = (root / n for n in names)
        self._lock, self._queueing = threading.Lock(), threading.Lock()
        self._settled: set[str] = set()  # results answered for, when the disk could not record it
        with disk.writing(root):
            for folder in (root, *(root / name for name in names)):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """For one node at a time. A full store is no bar: sending its results makes room."""
        taken = f"Another node is using {self.root}. Stop it, or choose another --store."
        with disk.exclusive(self.root / "lock", taken):
            with disk.writing(self.root):
                for torn in self.root.rglob(f"*{disk.PARTIAL}"):
                    torn.unlink()
            yield

    def receive(self, study_uid: str, image_uid: str, data: bytes) -> Path:
        """Store an image durably; returns its study's folder."""
        study = self.studies / _name(study_uid)
        image = study / f"{_name(image_uid)}.dcm"
        with self._lock:
            study.mkdir(exist_ok=True)
            earlier = next((p for p in (image, self.aside / image.name) if p.exists()), None)
            corrected = earlier is not None and earlier.read_bytes() != data
            _write(image, data)
            if corrected:  # what is known of the study was learnt from another file
                for record in (study / _READ, *study.glob(f"*{_ATTEMPT}")):
                    record.unlink(missing_ok=True)
        return study

    def waiting(self, quiet_seconds: float) -> dict[Path, list[Path]]:
        """Studies with unread images, to which nothing has been added for that long."""
        ready = {}
        for study in sorted(self.studies.iterdir()):
            # One stray or unreadable entry must not hold up the studies after it.
            with self._lock, contextlib.suppress(OSError):
                images = sorted(study.glob("*.dcm"))
                idle = time.time() - max(path.stat().st_mtime for path in (study, *images))
                done = (study / _READ).exists() and (study / _READ).read_bytes() == _listed(images)
                if (done or not images) and idle > KEEP_SECONDS:
                    shutil.rmtree(study)
                elif images and not done and idle >= quiet_seconds:
                    ready[study] = images
        for faulty in (*self.aside.glob("*.dcm"), *self.rejected.glob("*.dcm")):
            with contextlib.suppress(OSError):
                if time.time() - faulty.stat().st_mtime > KEEP_FAULTY_SECONDS:
                    faulty.unlink()
        return ready

    @contextlib.contextmanager
    def attempt(self, images: list[Path]) -> Iterator[None]:
        """Record which of a study's images are in hand, for as long as they are."""
        record = images[0].with_name(secrets.token_hex(6) + _ATTEMPT)
        try:
            # No need to reach the disk: this is for the death of the process, not of the machine.
            record.write_bytes(_listed(images))
            yield
        finally:
            record.unlink(missing_ok=True)

    def blame(self, study: Path) -> Counter[str]:
        """For each image's name, 2 for every death with it alone in hand, and 1 among others."""
        points: Counter[str] = Counter()
        for record in study.glob(f"*{_ATTEMPT}"):
            names = record.read_text().split()
            points.update(dict.fromkeys(names, 2 if len(names) == 1 else 1))
        return points

    def set_aside(self, image: Path) -> None:
        with self._lock:
            image.replace(self.aside / image.name)

    def mark_read(self, study: Path, images: list[Path]) -> None:
        _write(study / _READ, _listed(images))

    def queue(self, results: Iterable[tuple[str, bytes]]) -> None:
        """Each is a UID and its file. The sender sees none of them before the last is written."""
        with self._queueing:
            for result_uid, data in results:
                path = self.outbox / f"{_name(result_uid)}.dcm"
                if not (self._is_sent(path) or (self.rejected / path.name).exists()):
                    _write(path, data)

    def unsent(self) -> list[Path]:
        with self._queueing:
            waiting = sorted(self.outbox.glob("*.dcm"))
        for path in filter(self._is_sent, waiting):
            with contextlib.suppress(OSError):
                path.unlink()
        return [p for p in waiting if p.stem not in self._settled and not self._is_sent(p)]

    def mark_sent(self, result: Path) -> None:
        if self._move(result, self.sent / result.stem):
            with contextlib.suppress(OSError):
                os.truncate(self.sent / result.stem, 0)

    def mark_rejected(self, result: Path) -> None:
        self._move(result, self.rejected / result.name)

    def _move(self, result: Path, target: Path) -> bool:
        """A rename works on a full disk. On a read-only one, this process at least remembers."""
        try:
            result.replace(target)
        except OSError:
            self._settled.add(result.stem)
        return result.stem not in self._settled

    def _is_sent(self, result: Path) -> bool:
        return (self.sent / result.stem).exists()


def _name(uid: str) -> str:
    """A sender's UID never becomes a path, nor shows in a listing."""
    return hashlib.sha256(uid.encode(errors="replace")).hexdigest()[:24]


def _listed(images: list[Path]) -> bytes:
    return "\n".join(path.name for path in images).encode()


def _write(path: Path, data: bytes) -> None:
    with disk.replacing(path) as partial:
        partial.touch(0o600)
        partial.write_bytes(data)

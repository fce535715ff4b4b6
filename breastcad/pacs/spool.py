"""The node's memory, all of it on disk, so that a restart loses nothing and repeats nothing.

studies/<study>/<image>.<version>.<content>.dcm
                              what was received. A name never comes to stand for other bytes.
studies/<study>/read          lists those already read
studies/<study>/*.attempt     lists the images in hand; one that is left shows that the node died
set-aside/                    images that the node died on
outbox/<result>.dcm           results that the PACS has not yet accepted
sent/<result>                 an empty file for each one that it has
sent/<subject>                and for each image or series that is reported as not read
rejected/<result>.dcm         results that the PACS will never accept

An <image>.dcm, which the first release wrote, is version 0.
"""

import contextlib
import hashlib
import logging
import os
import re
import secrets
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from breastcad import disk
from breastcad.pacs.folder import claim, own

log = logging.getLogger("breastcad.pacs")

KEEP_SECONDS = 24 * 3600  # so that a late view can still be read with its study
KEEP_FAULTY_SECONDS = 7 * KEEP_SECONDS  # so that someone can look into them
_READ, _ATTEMPT = "read", ".attempt"
# The names that the node gives. It reads, sends and deletes no others.
_NAME = "[0-9a-f]{24}"
_IMAGES, _RESULTS = rf"{_NAME}(\.\d+\.{_NAME})?\.dcm", rf"{_NAME}\.dcm"
_ATTEMPTS = rf"[0-9a-f]{{12}}\{_ATTEMPT}"


class Spool:
    def __init__(self, root: Path) -> None:
        self.root = root
        names = ("studies", "set-aside", "outbox", "sent", "rejected")
        folders = [root / name for name in names]
        self.studies, self.aside, self.outbox, self.sent, self.rejected = folders
        self._lock, self._queueing = threading.Lock(), threading.Lock()
        self._settled: set[str] = set()  # results answered for, when the disk could not record it
        claim(root, folders)

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """For one node at a time. A full store is no bar: sending its results makes room."""
        taken = f"Another node is using {self.root}. Stop it, or choose another --store."
        with disk.exclusive(self.root / disk.LOCK, taken):
            with disk.writing(self.root):
                for folder in (self.outbox, *self._received()):
                    _remove(disk.partials_in(folder))
            yield

    def receive(self, study_uid: str, image_uid: str, data: bytes) -> Path:
        """Store an image durably, beside any earlier version; returns its study's folder."""
        study, image = self.studies / _name(study_uid), _name(image_uid)
        with self._lock:
            study.mkdir(mode=0o700, exist_ok=True)
            latest = self._latest(image)
            if latest and latest.read_bytes() == data:
                name = latest.name
            else:
                name = f"{image}.{_version(latest) + 1 if latest else 1}.{_digest(data)}.dcm"
            _write(study / name, data)
        if latest and latest.name != name:
            log.info("An image was sent again changed, and takes the place of the earlier one")
        return study

    def is_superseded(self, image: Path) -> bool:
        with self._lock:
            latest = self._latest(image_of(image))
        return latest is not None and latest.name != image.name

    def _latest(self, image: str) -> Path | None:
        """In any study, as a correction may move an image to another."""
        found = [*self.studies.glob(f"*/{image}.*"), *self.aside.glob(f"{image}.*")]
        return max((p for p in found if re.fullmatch(_IMAGES, p.name)), key=_arrival, default=None)

    def waiting(self, quiet_seconds: float) -> dict[Path, list[Path]]:
        """Studies that have changed since they were read, and not for that long.

        It removes what is superseded or old, so no image may be in hand.
        """
        ready = {}
        with self._lock:
            received = self._received()
            by_age = sorted((path for paths in received.values() for path in paths), key=_arrival)
            latest = set({image_of(path): path for path in by_age}.values())
            for study, versions in received.items():
                images = [path for path in versions if path in latest]
                with contextlib.suppress(OSError):  # it must not hold up the studies after it
                    idle = time.time() - max(path.stat().st_mtime for path in (study, *images))
                    _remove(set(versions) - latest)
                    done = not images or self.already_read(study) == set(images)
                    if done and idle > KEEP_SECONDS:
                        _remove([*images, *own(study, f"{_READ}|{_ATTEMPTS}")])
                        study.rmdir()
                    elif not done and idle >= quiet_seconds:
                        ready[study] = images
            faulty = (*own(self.aside, _IMAGES), *own(self.rejected, _RESULTS))
            _remove(path for path in faulty if time.time() - _written(path) > KEEP_FAULTY_SECONDS)
        return ready

    def _received(self) -> dict[Path, list[Path]]:
        found = {}
        for study in own(self.studies, _NAME):
            with contextlib.suppress(OSError):  # a stray file, or a folder that can't be read
                found[study] = own(study, _IMAGES)
        return found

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

    def crash_points(self, study: Path) -> Counter[str]:
        """By image: 2 for each crash while it was read alone, and 1 for each among others."""
        points: Counter[str] = Counter()
        for record in own(study, _ATTEMPTS):
            names = record.read_text().split()
            points.update(dict.fromkeys(names, 2 if len(names) == 1 else 1))
        return points

    def set_aside(self, image: Path) -> None:
        with self._lock:
            image.replace(self.aside / image.name)

    def already_read(self, study: Path) -> set[Path]:
        """The files that the study had when it was last read; some may since be superseded."""
        listed = (study / _READ).read_text(errors="replace") if (study / _READ).exists() else ""
        return {study / name for name in listed.split()}

    def is_reported(self, subject: str) -> bool:
        return (self.sent / _name(subject)).exists()

    def mark_reported(self, subjects: Iterable[str]) -> None:
        for subject in subjects:
            (self.sent / _name(subject)).touch(0o600)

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
        """Oldest first, so that a correction's result follows the one that it corrects."""
        with self._queueing:
            waiting = own(self.outbox, _RESULTS)
        _remove(filter(self._is_sent, waiting))
        return sorted(filter(self.is_unsent, waiting), key=_written)

    def is_unsent(self, result: Path) -> bool:
        return result.exists() and result.stem not in self._settled and not self._is_sent(result)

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


def image_of(path: Path) -> str:
    """What the names of all an image's versions begin with."""
    return path.name.partition(".")[0]


def _version(path: Path) -> int:
    parts = path.stem.split(".")
    return int(parts[1]) if len(parts) > 1 else 0


def _arrival(path: Path) -> tuple[int, float]:
    """Two studies can each hold a version 0."""
    return _version(path), _written(path)


def _name(uid: str) -> str:
    """A sender's UID never becomes a path, nor shows in a listing."""
    return _digest(uid.encode(errors="replace"))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def _written(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:  # it was moved just now
        return time.time()


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with contextlib.suppress(OSError):
            path.unlink()


def _listed(images: list[Path]) -> bytes:
    return "\n".join(path.name for path in images).encode()


def _write(path: Path, data: bytes) -> None:
    with disk.replacing(path, private=True) as partial:
        partial.write_bytes(data)

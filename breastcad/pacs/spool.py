"""The node's memory, all of it on disk, so that a restart loses nothing and repeats nothing.

studies/<study>/<image>.dcm   what was received; `read` beside them lists those already read
outbox/<result>.dcm           results that the PACS has not yet accepted
sent/<result>                 an empty file for each one that it has
"""

import hashlib
import os
import shutil
import tempfile
import threading
import time
from pathlib import Path

KEEP_SECONDS = 24 * 3600  # so that a late view can still be read with its study
_READ = "read"


class Spool:
    def __init__(self, root: Path) -> None:
        self.studies, self.outbox, self.sent = (root / n for n in ("studies", "outbox", "sent"))
        self._lock = threading.Lock()
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in (self.studies, self.outbox, self.sent):
            folder.mkdir(mode=0o700, exist_ok=True)
        for torn in root.rglob("*.partial"):
            torn.unlink()

    def receive(self, study_uid: str, image_uid: str, data: bytes) -> Path:
        """Store an image durably; returns its study's folder."""
        study = self.studies / _name(study_uid)
        with self._lock:
            study.mkdir(exist_ok=True)
            _write(study / f"{_name(image_uid)}.dcm", data)
        return study

    def waiting(self, quiet_seconds: float) -> dict[Path, list[Path]]:
        """Studies with unread images, to which nothing has been added for that long."""
        ready = {}
        for study in sorted(self.studies.iterdir()):
            with self._lock:
                images = sorted(study.glob("*.dcm"))
                idle = time.time() - max(path.stat().st_mtime for path in (study, *images))
                done = (study / _READ).exists() and (study / _READ).read_bytes() == _listed(images)
                if done and idle > KEEP_SECONDS:
                    shutil.rmtree(study)
                elif images and not done and idle >= quiet_seconds:
                    ready[study] = images
        return ready

    def mark_read(self, study: Path, images: list[Path]) -> None:
        _write(study / _READ, _listed(images))

    def queue(self, result_uid: str, data: bytes) -> None:
        if not (self.sent / _name(result_uid)).exists():
            _write(self.outbox / f"{_name(result_uid)}.dcm", data)

    def unsent(self) -> list[Path]:
        for path in self.outbox.glob("*.dcm"):
            if (self.sent / path.stem).exists():
                path.unlink()
        return sorted(self.outbox.glob("*.dcm"))

    def mark_sent(self, result: Path) -> None:
        _write(self.sent / result.stem, b"")
        result.unlink()


def _name(uid: str) -> str:
    """A sender's UID never becomes a path, nor shows in a listing."""
    return hashlib.sha256(uid.encode()).hexdigest()[:24]


def _listed(images: list[Path]) -> bytes:
    return "\n".join(path.name for path in images).encode()


def _write(path: Path, data: bytes) -> None:
    handle, partial = tempfile.mkstemp(".partial", dir=path.parent)
    with os.fdopen(handle, "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    Path(partial).replace(path)
    if os.name == "posix":  # the new name is durable only once its folder is
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)

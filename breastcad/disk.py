"""Write files so that a full or read-only disk is named, and spoils nothing already there."""

import contextlib
import errno
import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from breastcad.errors import BreastCADError

_CAUSES = {
    errno.ENOSPC: "the disk is full",
    errno.EDQUOT: "the disk is full (your quota is used up)",
    errno.EFBIG: "the disk is full, or allows no file this large",
    errno.EROFS: "the disk is read-only",
    errno.EACCES: "it is read-only, or there is no permission to write there",
    errno.EPERM: "it is read-only, or there is no permission to write there",
    errno.EEXIST: "a file stands where its folder should be",
    errno.ENOTDIR: "a file stands where its folder should be",
}
_TRIAL_BYTES = 4096
_SYSTEM_FILES = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}
PARTIAL, LOCK = ".partial", "lock"


class DiskError(BreastCADError):
    """Something could not be written. The input is not at fault, so trying again may work."""


def write_failure(error: OSError) -> str:
    """Why a write failed, in words that name no file."""
    return _CAUSES.get(error.errno or 0) or (error.strerror or "the disk failed").lower()


@contextlib.contextmanager
def writing(what: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DiskError(f"{what} can't be written: {write_failure(error)}.") from error


def check_folder(folder: Path) -> None:
    """Make the folder and try a small write in it, before the work that would be wasted."""
    with writing(folder):
        _try_writing(folder)


def check_file(path: Path) -> None:
    """The same for the folder of a file to come. The file itself is left as it is."""
    with writing(path):
        if path.is_dir():
            raise DiskError(f"{path} can't be written: it is a folder.")
        if path.is_file():
            path.open("ab").close()
        if not _is_device(path):
            _try_writing(path.resolve().parent)


@contextlib.contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` only once it is whole on disk.

    No other account can open a `private` file. Any other keeps the mode of the one it replaces.
    """
    if _is_device(path):
        yield path
        return
    path = path.resolve()  # so that a link goes on pointing at the file
    partial = _partial_in(path.parent)
    try:
        if private:
            partial.touch(0o600)
        yield partial
        with partial.open("ab") as file:
            os.fsync(file.fileno())
        with contextlib.suppress(OSError):  # there is no earlier file, or the disk keeps no modes
            if not private:
                shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
    # The new name is durable only once its folder is. Windows and some shares can't be asked.
    with contextlib.suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextlib.contextmanager
def exclusive(lock_file: Path, if_taken: str) -> Iterator[None]:
    """Refuse a second holder. The system frees the lock however its process ends."""
    import filelock  # slow to import, and most commands take no lock

    lock = filelock.FileLock(lock_file, timeout=0)
    with writing(lock_file.parent):
        try:
            lock.acquire()
        except filelock.Timeout as error:
            raise BreastCADError(if_taken) from error
    try:
        yield
    finally:
        lock.release()


def content_of(path: Path) -> str:
    """The file's SHA-256, by which it is known again under any name."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of(value: object, length: int) -> str:
    """A name for plain data. Stores and batches hold such names, so it must stay as it is."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


def entries_of(folder: Path) -> set[str]:
    """The names in a folder, but for those that the system puts there. It need not exist."""
    return {path.name for path in folder.iterdir()} - _SYSTEM_FILES if folder.is_dir() else set()


def partials_in(folder: Path) -> list[Path]:
    """What `replacing` left there in a process that was killed."""
    named = folder.glob(f".{'[0-9a-f]' * 12}{PARTIAL}")
    return [path for path in named if not path.is_symlink()]


def remove_abandoned(own: Path, prefix: str, held: str) -> None:
    """Remove the folders beside `own` whose lock is free, and so have no living owner.

    Each has a LOCK, and a subfolder `held` that is made once the lock is taken.
    """
    for folder in own.parent.glob(f"{prefix}*"):
        with contextlib.suppress(OSError, BreastCADError):  # another user's, or still in use
            if folder != own and not folder.is_symlink() and (folder / held).is_dir():
                with exclusive(folder / LOCK, "in use"):
                    shutil.rmtree(folder / held)
                shutil.rmtree(folder)


def _try_writing(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    trial = _partial_in(folder)
    try:
        with trial.open("wb") as file:
            file.write(bytes(_TRIAL_BYTES))
            file.flush()
            os.fsync(file.fileno())  # a network disk reports that it is full only now
    finally:
        with contextlib.suppress(OSError):
            trial.unlink()


def _partial_in(folder: Path) -> Path:
    return folder / f".{secrets.token_hex(6)}{PARTIAL}"


def _is_device(path: Path) -> bool:
    """Such as /dev/stdout or a pipe, which is written to and never replaced."""
    return path.exists() and not (path.is_file() or path.is_dir())

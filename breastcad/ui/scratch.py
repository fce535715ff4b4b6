"""One private folder for uploads and generated files, swept as they expire and removed at exit."""

import contextlib
import json
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from breastcad import disk
from breastcad.errors import BreastCADError

MINUTES_VARIABLE = "BREASTCAD_KEEP_MINUTES"
_GRADIO_VARIABLE, _PREFIX, _LOCK = "GRADIO_TEMP_DIR", "breastcad-uploads-", "lock"
_UPLOADS = "uploads.json"


def keep_minutes() -> float:
    with contextlib.suppress(ValueError):
        if 0 < (minutes := float(os.environ.get(MINUTES_VARIABLE, "60"))) < float("inf"):
            return minutes
    raise BreastCADError(f"{MINUTES_VARIABLE} must be a number of minutes, above 0.")


def new_folder(list_id: str = "") -> Path:
    """One that is made for a list goes when the list does."""
    with disk.writing("The temporary folder"):
        return Path(tempfile.mkdtemp(prefix=f"{list_id}-", dir=_served()))


def remove_with(list_id: str, uploads: Iterable[str]) -> None:
    """Not sooner: Gradio gives one path to everybody who uploads the same file."""
    (new_folder(list_id) / _UPLOADS).write_text(json.dumps(list(uploads)))


def remove_for(list_id: str) -> None:
    for folder in _served().glob(f"{list_id}-*"):
        with contextlib.suppress(OSError):  # it is some other folder of the list's
            for path in map(Path, json.loads((folder / _UPLOADS).read_text())):
                if path.resolve().is_relative_to(_served().resolve()):
                    path.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)


def keep_uploads(paths: Iterable[str]) -> None:
    """Start their keep time again."""
    for path in paths:
        with contextlib.suppress(OSError):
            os.utime(path)


@contextlib.contextmanager
def expiring_folder() -> Iterator[Path]:
    """Yields a folder beside the uploads that goes with them, and that Gradio does not serve.

    Gradio's own clean-up misses unpacked zips, and whatever a killed process left behind.
    """
    parent = Path(os.environ.get(_GRADIO_VARIABLE) or tempfile.gettempdir())
    seconds, stop = 60 * keep_minutes(), threading.Event()
    with contextlib.ExitStack() as stack:
        with disk.writing("The temporary folder"):
            parent.mkdir(parents=True, exist_ok=True)
            own = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
            stack.callback(shutil.rmtree, own, ignore_errors=True)
            stack.enter_context(disk.exclusive(own / _LOCK, "The temporary folder is in use."))
            (served := own / "served").mkdir()
        os.environ[_GRADIO_VARIABLE] = str(served)

        def keep_sweeping() -> None:
            while not stop.wait(min(30, max(seconds / 4, 0.5))):
                sweep(served, seconds)

        _remove_abandoned(own)
        threading.Thread(target=keep_sweeping, daemon=True).start()
        stack.callback(stop.set)
        yield own / "private"


def sweep(folder: Path, seconds: float) -> None:
    for parent, subfolders, files in os.walk(folder, topdown=False):
        for path in (Path(parent, name) for name in (*files, *subfolders)):
            with contextlib.suppress(OSError):  # already gone, or a folder with newer files
                # A copy keeps its source's modification time, but has a change time of its own.
                status = path.lstat()
                if time.time() - max(status.st_mtime, status.st_ctime) > seconds:
                    path.rmdir() if path.name in subfolders else path.unlink()


def _remove_abandoned(own: Path) -> None:
    """A folder whose lock is free has no living owner. Any other is left alone."""
    for folder in own.parent.glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError, BreastCADError):  # another user's, or still in use
            if folder != own and not folder.is_symlink() and (folder / "served").is_dir():
                with disk.exclusive(folder / _LOCK, "in use"):
                    shutil.rmtree(folder / "served")
                shutil.rmtree(folder)


def _served() -> Path:
    return Path(os.environ.get(_GRADIO_VARIABLE) or tempfile.gettempdir())

"""One private folder for uploads and generated files, swept as they expire and removed at exit."""

import contextlib
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from breastcad.errors import BreastCADError

MINUTES_VARIABLE = "BREASTCAD_KEEP_MINUTES"
_GRADIO_VARIABLE, _PREFIX = "GRADIO_TEMP_DIR", "breastcad-uploads-"


def keep_minutes() -> float:
    try:
        return float(os.environ.get(MINUTES_VARIABLE, "60"))
    except ValueError as error:
        raise BreastCADError(f"{MINUTES_VARIABLE} must be a number of minutes.") from error


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=os.environ.get(_GRADIO_VARIABLE)))


@contextlib.contextmanager
def expiring_folder() -> Iterator[None]:
    """Gradio's own clean-up misses unpacked zips, and whatever a killed process left behind."""
    parent = Path(os.environ.get(_GRADIO_VARIABLE) or tempfile.gettempdir())
    parent.mkdir(parents=True, exist_ok=True)
    seconds, stop = 60 * keep_minutes(), threading.Event()

    def keep_sweeping() -> None:
        while not stop.wait(min(30, max(seconds / 4, 0.5))):
            for folder in parent.glob(f"{_PREFIX}*"):
                if not folder.is_symlink():
                    sweep(folder, seconds)

    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent, ignore_cleanup_errors=True) as own:
        os.environ[_GRADIO_VARIABLE] = own
        threading.Thread(target=keep_sweeping, daemon=True).start()
        try:
            yield
        finally:
            stop.set()


def sweep(folder: Path, seconds: float) -> None:
    for parent, subfolders, files in os.walk(folder, topdown=False):
        for path in (Path(parent, name) for name in (*files, *subfolders)):
            with contextlib.suppress(OSError):  # already gone, or a folder with newer files
                # A copy keeps its source's modification time, but has a change time of its own.
                status = path.lstat()
                if time.time() - max(status.st_mtime, status.st_ctime) > seconds:
                    path.rmdir() if path.name in subfolders else path.unlink()

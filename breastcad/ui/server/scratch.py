"""One private folder for uploads and generated files, swept as they expire and removed at exit."""

import contextlib
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from breastcad import disk
from breastcad.settings import Settings
from breastcad.ui.state.reader import digest

_PREFIX, _SERVED, _DOWNLOADS = "breastcad-uploads-", "served", "downloads"


def new_folder() -> Path:
    with disk.writing("The temporary folder"):
        served = _served()
        served.mkdir(exist_ok=True)
        return Path(tempfile.mkdtemp(dir=served))


def download_folder(ticket: str, list_id: str) -> Path:
    """For files that only the browser with that ticket may fetch. It goes when the list does."""
    with disk.writing("The temporary folder"):
        _served().mkdir(exist_ok=True)
        own = _downloads(ticket)
        own.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=f"{list_id}-", dir=own))


def is_download(path: Path, ticket: str | None = None) -> bool:
    """Whether it was made for that ticket; or, with none, for anybody."""
    try:
        return path.resolve().is_relative_to(_downloads(ticket).resolve())
    except (OSError, ValueError):
        return False


def remove_for(list_id: str) -> None:
    for folder in _downloads(None).glob(f"*/{list_id}-*"):
        shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def expiring_folder(settings: Settings) -> Iterator[Path]:
    """Yields a folder beside the uploads that goes with them, and that Gradio does not serve.

    Gradio's own clean-up misses unpacked zips, and whatever a killed process left behind.
    """
    parent = settings.temporary or Path(tempfile.gettempdir())
    seconds, stop = 60 * settings.keep_minutes, threading.Event()
    with contextlib.ExitStack() as stack:
        with disk.writing("The temporary folder"):
            parent.mkdir(parents=True, exist_ok=True)
            own = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
            stack.callback(_remove, own)
            stack.enter_context(disk.exclusive(own / disk.LOCK, "The temporary folder is in use."))
            served = own / _SERVED
            served.mkdir()
        os.environ["GRADIO_TEMP_DIR"] = str(served)  # Gradio has no other way to be told

        def keep_sweeping() -> None:
            while not stop.wait(min(30, max(seconds / 4, 0.5))):
                sweep(served, seconds)

        disk.remove_abandoned(own, _PREFIX, _SERVED)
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


def _remove(folder: Path) -> None:
    for _ in range(5):  # another thread may write into it while it is being emptied
        shutil.rmtree(folder, ignore_errors=True)


def _downloads(ticket: str | None) -> Path:
    return _served() / _DOWNLOADS / ("" if ticket is None else digest(ticket)[:24])


def _served() -> Path:
    from gradio.utils import get_upload_folder

    return Path(get_upload_folder())

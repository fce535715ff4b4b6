"""A private folder for a command's unpacked zips, which goes however the command ends."""

import contextlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from breastcad import disk
from breastcad.errors import BreastCADError

_PREFIX, _LOCK, _IMAGES = "breastcad-unpacked-", "lock", "images"
# Its input closes when our process ends, even by a signal that no handler sees.
_CLEANER = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


@contextlib.contextmanager
def unpacking_folder() -> Iterator[Path]:
    with contextlib.ExitStack() as stack:
        with disk.writing("The temporary folder"):
            own = Path(tempfile.mkdtemp(prefix=_PREFIX))
            stack.callback(shutil.rmtree, own, ignore_errors=True)
            cleaner = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _CLEANER, own],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # out of reach of a signal to our process group
            )
            stack.callback(cleaner.wait)
            stack.callback(cleaner.kill)
            stack.callback(shutil.rmtree, own, ignore_errors=True)  # while the cleaner stands by
            stack.enter_context(disk.exclusive(own / _LOCK, "The temporary folder is in use."))
            (own / _IMAGES).mkdir()
        _remove_abandoned(own)
        yield own / _IMAGES


def _remove_abandoned(own: Path) -> None:
    """A power cut takes the cleaner too. A folder whose lock is free has no living owner."""
    for folder in own.parent.glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError, BreastCADError):  # another user's, or still in use
            if folder != own and not folder.is_symlink() and (folder / _IMAGES).is_dir():
                with disk.exclusive(folder / _LOCK, "in use"):
                    shutil.rmtree(folder / _IMAGES)
                shutil.rmtree(folder)

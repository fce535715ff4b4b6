"""A private folder for a command's unpacked zips, which goes however the command ends."""

import contextlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from breastcad import disk

_PREFIX, _IMAGES = "breastcad-unpacked-", "images"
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
            stack.enter_context(disk.exclusive(own / disk.LOCK, "The temporary folder is in use."))
            (own / _IMAGES).mkdir()
        disk.remove_abandoned(own, _PREFIX, _IMAGES)  # a power cut takes the cleaner too
        yield own / _IMAGES

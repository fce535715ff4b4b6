"""Tell a node's store from any other folder, and the node's files from any others in it."""

import logging
import re
from collections.abc import Collection
from pathlib import Path

from breastcad import disk
from breastcad.errors import BreastCADError

log = logging.getLogger("breastcad.pacs")

_MARK = "breastcad-node"


def claim(root: Path, folders: Collection[Path]) -> None:
    """Make a private store, unless the folder is in use for something else."""
    with disk.writing(root):
        entries = disk.entries_of(root)
        # The first release left no mark.
        if entries and _MARK not in entries and not all(folder.is_dir() for folder in folders):
            raise BreastCADError(
                f"{root} holds other files, and is not a node's store. "
                "Give --store a new or empty folder."
            )
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if _MARK not in entries:
            (root / _MARK).touch(0o600)
        for folder in folders:
            folder.mkdir(mode=0o700, exist_ok=True)
    try:
        root.chmod(0o700)
    except OSError:  # it is another account's, or its disk keeps no modes
        log.warning("The store can't be made private to this account")


def own(folder: Path, names: str) -> list[Path]:
    """What the node put there, known by the pattern of its names. It makes no links."""
    if not folder.exists():
        return []
    found = [path for path in folder.iterdir() if re.fullmatch(names, path.name)]
    return sorted(path for path in found if not path.is_symlink())

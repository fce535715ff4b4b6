"""A store's folder: whether it is ours, and that no other account can open it."""

import contextlib
import re
from pathlib import Path

from breastcad import disk
from breastcad.errors import BreastCADError

DATABASE, IMAGES, AIDS, KEY = "cases.sqlite", "images", "aids", "breastcad.key"
CONTENT = re.compile(r"[0-9a-f]{64}")  # a stored image's name
# What may be there before the database is whole: its journal, and the scores of a study to come.
_EARLY = re.compile(rf"{re.escape(DATABASE)}(-journal)?|.*\.scores\.jsonl")
_LATER = {IMAGES, AIDS, KEY, "report.html", "ratings.csv", "ratings.imrmc"}


def has_database(folder: Path) -> bool:
    return (folder / DATABASE).is_file() and (folder / DATABASE).stat().st_size > 0


def damage(folder: Path, cause: object) -> disk.DiskError:
    return disk.DiskError(
        f"The case store in {folder} is damaged: {cause}. Nothing in it was changed. Restore "
        f"{DATABASE} from a backup, or move the folder away to start afresh."
    )


def check_free(folder: Path) -> None:
    """Raises unless a new store can be made there."""
    if folder.is_file():
        raise BreastCADError(f"{folder} is a file. BreastCAD keeps its cases in a folder.")
    entries = disk.entries_of(folder)
    others = sorted(name for name in entries if not _EARLY.fullmatch(name))
    if has_database(folder):  # asked last, as another thread may just have made it
        return
    had_images = any(disk.content_of(path) == path.name for path in stored_images(folder))
    if others and (DATABASE in entries or others == [KEY] or had_images):
        raise damage(folder, f"its {DATABASE} is empty or missing")
    if others:
        raise BreastCADError(
            f"{folder.resolve()} holds other things, such as '{others[0]}'. BreastCAD keeps its "
            "cases in a folder of their own, so give a new or empty one."
        )


def make(folder: Path) -> None:
    folder.mkdir(0o700, exist_ok=True)
    _restrict(folder, 0o700)


def holds_only_ours(folder: Path) -> bool:
    return all(name in _LATER or _EARLY.fullmatch(name) for name in disk.entries_of(folder))


def make_private(folder: Path) -> None:
    """For a store that was copied, or made in a shared folder, which is left open to others."""
    if holds_only_ours(folder):
        _restrict(folder, 0o700)
    if (folder / DATABASE).stat().st_mode & 0o077:
        for path in (*stored_images(folder), folder / DATABASE):
            _restrict(path, 0o600)


def stored_images(folder: Path) -> list[Path]:
    named = (path for path in folder.glob(f"{IMAGES}/*") if CONTENT.fullmatch(path.name))
    return [path for path in named if path.is_file() and not path.is_symlink()]


def _restrict(path: Path, mode: int) -> None:
    with contextlib.suppress(OSError):  # the disk is read-only, or keeps no modes
        path.chmod(mode)

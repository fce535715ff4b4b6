"""A store: one SQLite file, and a folder of images that are named by their content."""

import contextlib
import functools
import shutil
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from breastcad import disk
from breastcad.errors import BreastCADError

FORMAT = 1
DATABASE = "cases.sqlite"
_SCHEMA = Path(__file__).with_name("schema.sql")
_NAME = "The case store"


@dataclass(frozen=True)
class Store:
    """Any number of threads and processes may use one at once."""

    folder: Path
    keep_seconds: float | None = None  # after a list's last use; None keeps it until it is deleted

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN") as database:
            yield database

    @contextlib.contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All of it is on the disk when the block ends, or none of it."""
        with self._transaction("BEGIN IMMEDIATE") as database:
            yield database

    def image(self, content: str) -> Path:
        return self.folder / "images" / content

    def keep_image(self, path: Path, content: str) -> None:
        """Call it in the transaction that lists the file, so that no deletion comes between."""
        if not (kept := self.image(content)).exists():
            with disk.writing(_NAME):
                kept.parent.mkdir(exist_ok=True)
                with disk.replacing(kept) as partial:
                    shutil.copyfile(path, partial)

    def remove_unlisted_images(self) -> None:
        """Those of deleted lists, and whatever a killed upload left behind."""
        with self.writing() as database, disk.writing(_NAME):
            listed = {row[0] for row in database.execute("SELECT content FROM files")}
            for path in self.folder.glob("images/*"):
                if path.name not in listed:
                    path.unlink()

    def preference(self, owner: str, name: str) -> str:
        query = "SELECT value FROM preferences WHERE owner = ? AND name = ?"
        with self.reading() as database:
            return next((row[0] for row in database.execute(query, (owner, name))), "")

    def prefer(self, owner: str, name: str, value: str) -> None:
        with self.writing() as database:
            database.execute("REPLACE INTO preferences VALUES (?, ?, ?)", (owner, name, value))

    @functools.cached_property
    def _settled_folder(self) -> Path:
        """Its parents are made once, or a late thread would bring back a temporary folder."""
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        return self.folder

    @contextlib.contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with disk.writing(_NAME):
            self._settled_folder.mkdir(0o700, exist_ok=True)
        try:
            connection = sqlite3.connect(self.folder / DATABASE, 60, isolation_level=None)
            with contextlib.closing(connection) as database:
                _prepare(database)
                database.execute(begin)
                yield database
                database.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            raise disk.DiskError(f"{_NAME} can't be used: {error}.") from error


def _prepare(database: sqlite3.Connection) -> None:
    database.row_factory = sqlite3.Row
    # secure_delete overwrites a deleted list's names, which would otherwise stay in the file.
    for setting in ("foreign_keys = ON", "synchronous = EXTRA", "secure_delete = ON"):
        database.execute(f"PRAGMA {setting}")
    (found,) = database.execute("PRAGMA user_version").fetchone()
    if found > FORMAT:
        raise BreastCADError(f"{_NAME} is in format {found}, which needs a later BreastCAD.")
    if found == 0:
        schema = _SCHEMA.read_text("utf-8")
        database.executescript(f"BEGIN IMMEDIATE; {schema} PRAGMA user_version = {FORMAT}; COMMIT;")

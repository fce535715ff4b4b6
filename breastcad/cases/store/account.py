"""The key with which a browser proves that it is the account's that the store belongs to."""

import contextlib
import re
import secrets

from breastcad import disk
from breastcad.cases.store.connection import Store
from breastcad.cases.store.folder import KEY

OWNER = "account"  # of the lists that are made with the key, and with no login
_KEY = re.compile(r"[\w-]{32}", re.ASCII)


def key_of(store: Store) -> str:
    """It is made once, so that a link goes on working after a restart."""
    with store.writing() as database, disk.writing("The case store's key"):
        with contextlib.suppress(FileNotFoundError):
            key = (store.folder / KEY).read_text("ascii", "replace").strip()
            if _KEY.fullmatch(key):
                return key
        with disk.replacing(store.folder / KEY, private=True) as partial:
            key = secrets.token_urlsafe(24)
            partial.write_text(key)
        # The account starts where the last reader left off, and above all in their mode.
        database.execute(
            "INSERT OR IGNORE INTO preferences SELECT ?, name, value FROM preferences "
            "WHERE owner = (SELECT owner FROM lists ORDER BY used DESC)",
            (OWNER,),
        )
    return key

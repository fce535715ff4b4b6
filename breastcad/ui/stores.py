"""Where the app keeps its cases, and the sentence that tells a reader so."""

import sys
from dataclasses import dataclass
from pathlib import Path

from breastcad.cases.examples import Examples
from breastcad.cases.service import CaseService
from breastcad.cases.store import account
from breastcad.cases.store.connection import Store
from breastcad.errors import BreastCADError
from breastcad.settings import Settings
from breastcad.ui.server import scratch


@dataclass(frozen=True)
class Stores:
    single_cases: CaseService  # expires, and goes when the app stops
    worklists: CaseService  # the same one on a Space
    examples: Examples
    key: str | None = None  # to every worklist; a Space has none

    @classmethod
    def open(cls, temporary: Path, settings: Settings) -> "Stores":
        expiring = service_for(Store(temporary, 60 * settings.keep_minutes), settings)
        examples = Examples(settings, temporary.with_name("phantoms"))
        if settings.space:
            return cls(expiring, expiring, examples)
        lasting = service_for(Store(settings.store), settings)
        return cls(expiring, lasting, examples, _opened(lasting.store))


def service_for(store: Store, settings: Settings) -> CaseService:
    return CaseService(store, settings, scratch.remove_for)


def _opened(store: Store) -> str | None:
    """Returns its key. A store that can't be used costs the app only its worklists."""
    key = None
    try:
        key = account.key_of(store)
        store.tidy()
    except BreastCADError as error:
        print(error, file=sys.stderr)  # the worklist tab says the same
    return key


def what_is_kept(settings: Settings) -> str:
    expiry = f"deleted {settings.keep_minutes:g} minutes after last use"
    if settings.space:
        return f"Cases and worklists are {expiry}."
    return f"Worklists stay until deleted; other cases are {expiry}."

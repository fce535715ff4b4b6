"""Where the app keeps its cases, and the sentence that tells a reader so."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from breastcad.cases.service import CaseService
from breastcad.cases.store import Store
from breastcad.ui import scratch

FOLDER_VARIABLE = "BREASTCAD_STORE"


@dataclass(frozen=True)
class Stores:
    single_cases: CaseService  # expires, and goes when the app stops
    worklists: CaseService  # the same one on a Space

    @classmethod
    def open(cls, temporary: Path) -> "Stores":
        seconds = 60 * scratch.keep_minutes()
        expiring = service_for(Store(temporary, seconds))
        if on_a_space():
            return cls(expiring, expiring)
        usual = platformdirs.user_data_dir("breastcad", appauthor=False)
        return cls(expiring, service_for(Store(Path(os.environ.get(FOLDER_VARIABLE) or usual))))


def service_for(store: Store) -> CaseService:
    return CaseService(store, 60 * scratch.keep_minutes(), scratch.remove_for)


def on_a_space() -> bool:
    return bool(os.environ.get("SPACE_ID"))


def what_is_kept() -> str:
    expiry = f"deleted {scratch.keep_minutes():g} minutes after last use"
    if on_a_space():
        return f"Cases and worklists are {expiry}."
    return f"Worklists stay until deleted; other cases are {expiry}."

"""Where the app keeps its cases, and the sentence that tells a reader so."""

from dataclasses import dataclass
from pathlib import Path

from breastcad.cases.examples import Examples
from breastcad.cases.service import CaseService
from breastcad.cases.store import Store
from breastcad.settings import Settings
from breastcad.ui import scratch


@dataclass(frozen=True)
class Stores:
    single_cases: CaseService  # expires, and goes when the app stops
    worklists: CaseService  # the same one on a Space
    examples: Examples

    @classmethod
    def open(cls, temporary: Path, settings: Settings) -> "Stores":
        expiring = service_for(Store(temporary, 60 * settings.keep_minutes), settings)
        lasting = expiring if settings.space else service_for(Store(settings.store), settings)
        return cls(expiring, lasting, Examples(settings, temporary.with_name("phantoms")))


def service_for(store: Store, settings: Settings) -> CaseService:
    return CaseService(store, settings, scratch.remove_for)


def what_is_kept(settings: Settings) -> str:
    expiry = f"deleted {settings.keep_minutes:g} minutes after last use"
    if settings.space:
        return f"Cases and worklists are {expiry}."
    return f"Worklists stay until deleted; other cases are {expiry}."

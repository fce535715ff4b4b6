"""Which models and site calibration scored a case's rows, and whether they would today."""

import contextlib
import functools
from collections.abc import Iterable, Sequence

from breastcad.batch.output import Record
from breastcad.calibration.site import SiteCalibration, read_site_calibration
from breastcad.disk import digest_of
from breastcad.errors import ModelError
from breastcad.models import bundle
from breastcad.reading.record import READ
from breastcad.reading.result import Reading
from breastcad.settings import Settings

_CALIBRATED = "The probabilities use this site's calibration."  # as rows with no stamp word it


class Scorers:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._site = settings, read_site_calibration(settings.calibration)
        self._bundle = functools.cache(self._in_use_for)

    def stamp_of(self, readings: Iterable[Reading]) -> str:
        return self._stamp({each.model: each.site for each in readings if each.status == READ})

    def stamp_today(self, rows: Sequence[Record]) -> str:
        return self._stamp({title: self._site.get(title, {}) for title in _models(rows)})

    def still_hold(self, rows: Sequence[Record], stamp: str) -> bool:
        """Whether today's models and calibration are those that scored one case's rows."""
        titles = _models(rows)
        if any(self._bundle(title).title != title for title in titles):
            return False
        if stamp:
            return stamp == self.stamp_today(rows)
        # An earlier release's rows say that they were calibrated, but not how.
        calibrated = any(_CALIBRATED in row["warnings"] for row in rows)
        return not calibrated and titles.isdisjoint(self._site)

    def require(self, rows: Sequence[Record]) -> None:
        """Raises unless their cases can be read again, so that no row is dropped in vain."""
        for title in _models(rows):
            from breastcad.reading.loaded import load_model

            load_model(self._bundle(title).card["name"], self._settings)

    def _stamp(self, used: SiteCalibration) -> str:
        """The guard counts too, as it decides what is refused and what is deferred."""
        scorers = [(self._bundle(title).identity, repr(used[title])) for title in sorted(used)]
        return digest_of([self._bundle(bundle.GUARD).identity, scorers], 8)

    def _in_use_for(self, title: str) -> bundle.Bundle:
        """The bundle that does that model's job today."""
        name = title.partition(" ")[0]
        if name in (bundle.LOW_ENERGY, bundle.LOW_ENERGY_MARKS):
            name = bundle.LOW_ENERGY_MARKS
            with contextlib.suppress(ModelError):
                return bundle.open_bundle(bundle.LOW_ENERGY, self._settings.weights)
        return bundle.open_bundle(name, self._settings.weights)


def _models(rows: Sequence[Record]) -> set[str]:
    return {row["model"] for row in rows if row["status"] == READ}

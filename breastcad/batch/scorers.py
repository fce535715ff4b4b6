"""Which models and site calibration scored a case's rows, and whether they would today."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from breastcad.batch.output import Record
from breastcad.calibration.site import SiteCalibration, read_site_calibration
from breastcad.disk import digest_of
from breastcad.imaging.kinds import Kind
from breastcad.models.bundles import catalogue
from breastcad.models.bundles.bundle import Bundle
from breastcad.reading import inference
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.record import READ
from breastcad.settings import Settings

_CALIBRATED = "The probabilities use this site's calibration."  # as rows with no stamp word it


class Scorers:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._site = settings, read_site_calibration(settings.calibration)

    def stamp_of(self, readings: Iterable[Reading]) -> str:
        return self._stamp({each.model: each.site for each in readings if each.status == READ})

    def stamp_today(self, rows: Sequence[Record]) -> str:
        return self._stamp({title: self._site.get(title, {}) for title in _models(rows)})

    def still_hold(self, rows: Sequence[Record], stamp: str) -> bool:
        """Whether today's models and calibration are those that scored one case's rows."""
        titles = _models(rows)
        if not titles <= {each.title for each in self._in_use}:
            return False
        if stamp:
            return stamp == self.stamp_today(rows)
        # An earlier release's rows say that they were calibrated, but not how.
        calibrated = any(_CALIBRATED in row["warnings"] for row in rows)
        return not calibrated and not self._settings.model and titles.isdisjoint(self._site)

    def require(self, rows: Sequence[Record]) -> None:
        """Raises unless their cases can be read again, so that no row is dropped in vain."""
        modalities = {row["modality"] for row in rows if row["status"] == READ}
        for kind in (kind for kind in Kind if kind.modality in modalities):
            chosen = catalogue.chosen(self._settings).get(kind.modality)
            name = chosen[0] if chosen else catalogue.default_for(kind, self._settings)
            inference.load_any(name, self._settings)

    def _stamp(self, used: SiteCalibration) -> str:
        """Each bundle of the rows' modalities counts, and the guard, which refuses and defers."""
        read_by = (each for each in self._in_use if each.title in used)
        modalities = {each.kind.modality for each in read_by if each.kind}
        bundles = [
            each.identity
            for each in self._in_use
            if not (used and each.kind) or each.kind.modality in modalities
        ]
        return digest_of([bundles, [repr(used[title]) for title in sorted(used)]], 8)

    @cached_property
    def _in_use(self) -> list[Bundle]:
        return catalogue.in_use(self._settings)


def _models(rows: Sequence[Record]) -> set[str]:
    return {row["model"] for row in rows if row["status"] == READ}

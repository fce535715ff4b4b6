"""The readings of a labelled manifest, kept in a file so that `audit` and `calibrate` share them.

It holds the model's own scores, so it serves under any site calibration. It is only a cache: a
line that is torn, or from another release, model or image, is passed over and read again.
"""

import contextlib
import functools
import json
from dataclasses import dataclass, replace
from pathlib import Path

from breastcad import __version__, disk
from breastcad.calibration.site import read_site_calibration
from breastcad.errors import BreastCADError
from breastcad.imaging.gather.collect import Source
from breastcad.models.bundles import catalogue
from breastcad.reading.case import Case, read_case
from breastcad.reading.failure import PassingFailure
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.record import READ
from breastcad.reading.result.stored import reading_from_json, reading_to_json
from breastcad.reading.sorting.identifiers import identifiers_of
from breastcad.settings import Settings

FORMAT = 1


@dataclass(frozen=True)
class Scored:
    reading: Reading  # without its pictures
    tagged_patient: str | None


class SavedScores:
    def __init__(self, path: Path, settings: Settings) -> None:
        disk.check_file(path)
        self.path, self.reused, self._settings = path, 0, settings
        self._site = read_site_calibration(settings.calibration)
        self._lines: dict[str, list[list[str]]] = {}
        if path.exists():
            for line in path.read_bytes().splitlines():
                with contextlib.suppress(ValueError, KeyError, TypeError):
                    entry = json.loads(line)
                    if (entry["format"], entry["made by"]) == (FORMAT, self._made_by):
                        self._lines[entry["key"]] = entry["readings"]

    def read(self, case: Case, key: str) -> list[Scored]:
        """`key` stands for the case's files and all that is said of them."""
        with contextlib.suppress(KeyError, BreastCADError):
            saved = [Scored(self._calibrated(r), p) for r, p in self._lines[key]]
            self.reused += 1
            return saved
        readings = read_case(case, self._settings)
        for failure in (reading for reading in readings if isinstance(reading, PassingFailure)):
            raise disk.DiskError(f"{failure.case}: {failure.message} The rest so far are saved.")
        scored = [Scored(replace(r, pictures=()), _tagged_patient(r)) for r in readings]
        if all(reading.status == READ for reading in readings):
            rows = [(reading_to_json(each.reading), each.tagged_patient) for each in scored]
            entry = {"format": FORMAT, "made by": self._made_by, "key": key, "readings": rows}
            with disk.writing(self.path), self.path.open("ab") as file:
                file.write(b"\n" + json.dumps(entry).encode())  # never joins a torn line
        return scored

    @functools.cached_property
    def _made_by(self) -> list[str]:
        return [__version__, *(each.identity for each in catalogue.in_use(self._settings))]

    def _calibrated(self, stored: str) -> Reading:
        reading = reading_from_json(stored)
        return replace(reading, site=self._site.get(reading.model, {}))


def _tagged_patient(reading: Reading) -> str | None:
    known = (
        identifiers_of(Source(p.scan.path, p.scan.name), p.scan.tags) for p in reading.pictures
    )
    return next(filter(None, (each.tagged_patient for each in known)), None)

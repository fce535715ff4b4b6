"""Cases: the files that are sorted and read together, from a folder or from a manifest."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from breastcad.errors import ModelError
from breastcad.imaging.collect import Source
from breastcad.imaging.load import peek_tags
from breastcad.imaging.names import labels_from_name, residue
from breastcad.imaging.scan import Modality
from breastcad.reading.opinion import with_opinion
from breastcad.reading.pipeline import case_name, read_study
from breastcad.reading.record import READ
from breastcad.reading.result import Reading


@dataclass(frozen=True)
class Case:
    sources: tuple[Source, ...]
    name: str | None = None  # the user's; without one, each reading is named after its files
    facts: dict[str, dict[str, str]] = field(default_factory=dict)  # manifest cells, by file
    problem: str | None = None

    @property
    def key(self) -> str:
        """Tells a resumed batch whether this very case is done."""
        files = [(s.name, s.given, _size(s.path)) for s in self.sources]
        told = repr((self.name, files, self.facts, self.problem))
        return "k" + hashlib.sha256(told.encode(errors="replace")).hexdigest()[:12]

    def told(self, reading: Reading, column: str) -> list[str]:
        """What the manifest says in that column about the reading's files."""
        cells = (self.facts.get(p.scan.name, {}).get(column) for p in reading.pictures)
        return [cell for cell in cells if cell]


def read_case(case: Case) -> list[Reading]:
    if case.problem:
        return [Reading.refusal(case.name or "", case.problem)]
    try:
        found = read_study(case.sources, same_lesion=case.name is not None, heatmaps=False)
    except ModelError:
        raise  # no case could be read
    except Exception as error:  # one odd image must not stop the rest
        cause = f"BreastCAD failed on this case ({type(error).__name__})."
        found = [Reading.refusal(case_name(case.sources), cause)]
    readings = []
    for reading in found:
        if reading.status == READ and (categories := case.told(reading, "birads")):
            reading = with_opinion(reading, max(categories))
        readings.append(replace(reading, case=case.name) if case.name else reading)
    return readings


def cases_of_files(sources: Sequence[Source]) -> list[Case]:
    """Many patients' files: join those that their tags or names tie together, and no others."""
    groups = defaultdict(list)
    for source in sources:
        groups[_tie(source)].append(source)
    return [Case(tuple(group)) for group in groups.values()]


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except (OSError, ValueError):  # whatever is wrong with it is reported when it is loaded
        return None


def _tie(source: Source) -> Hashable:
    told = source.given.over(peek_tags(source.path))
    named = labels_from_name(source.name)
    if (told.modality or (named.kind and named.kind.modality)) is Modality.ULTRASOUND:
        return source
    if told.patient or told.study:
        return told.patient or told.study
    folder, stem = residue(source.name)
    return (folder, named.patient or stem) if told.view or named.view else source

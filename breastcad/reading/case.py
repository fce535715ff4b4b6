"""Cases: the files that are sorted and read together, from a folder or from a manifest."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

from breastcad.errors import ModelError
from breastcad.imaging.collect import Source
from breastcad.imaging.kinds import Modality
from breastcad.imaging.load import peek_tags
from breastcad.imaging.names import labels_from_name, residue
from breastcad.reading.failure import PassingFailure, refusal_for
from breastcad.reading.opinion import with_opinion
from breastcad.reading.pipeline import case_name, read_study
from breastcad.reading.record import READ
from breastcad.reading.result import Reading
from breastcad.settings import Settings

_ATTEMPTS = 2


@dataclass(frozen=True)
class Case:
    sources: tuple[Source, ...]
    name: str | None = None  # the user's; without one, each reading is named after its files
    facts: dict[str, dict[str, str]] = field(default_factory=dict)  # manifest cells, by file
    problem: str | None = None

    def told(self, reading: Reading, column: str) -> list[str]:
        """What the manifest says in that column about the reading's files."""
        cells = (self.facts.get(image.file, {}).get(column) for image in reading.images)
        return [cell for cell in cells if cell]


def read_case(case: Case, settings: Settings) -> list[Reading]:
    """Raises only if a model is unfit, as then no case could be read."""
    if case.problem:
        return [Reading.refusal(case.name or "", case.problem)]
    if stopped := next((source for source in case.sources if source.passing), None):
        return [PassingFailure.refusal(case.name or stopped.name, stopped.problem or "")]
    for _ in range(_ATTEMPTS):
        try:
            return _read(case, settings)
        except ModelError:
            raise
        except Exception as error:  # one odd image must not stop the rest
            failure = refusal_for(case.name or case_name(case.sources), error)
    return [failure]


def _read(case: Case, settings: Settings) -> list[Reading]:
    readings = []
    for reading in read_study(
        case.sources, settings, same_lesion=case.name is not None, heatmaps=False
    ):
        if reading.status == READ and (categories := case.told(reading, "birads")):
            reading = with_opinion(reading, max(categories))
        readings.append(replace(reading, case=case.name) if case.name else reading)
    return readings


def cases_of_files(sources: Sequence[Source]) -> list[Case]:
    """Many patients' files: join those that their tags or names tie together, and no others."""
    groups: dict[Hashable, list[Source]] = defaultdict(list)
    for source in sources:
        groups[_tie(source) or source].append(source)
    return [Case(tuple(group)) for group in groups.values()]


def tie_of(source: Source) -> str:
    """The same for the files that `cases_of_files` joins, if no two of them share a name."""
    return ascii(_tie(source) or ["alone", source.name])


def _tie(source: Source) -> Hashable:
    told = source.given.over(peek_tags(source.path))
    named = labels_from_name(source.name)
    if (told.modality or (named.kind and named.kind.modality)) is Modality.ULTRASOUND:
        return None
    if told.patient or told.study:
        return told.patient or told.study
    folder, stem = residue(source.name)
    return (folder, named.patient or stem) if told.view or named.view else None

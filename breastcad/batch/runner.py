"""Read cases into a .jsonl or .csv file, one case at a time, picking up where a run stopped."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from breastcad import disk
from breastcad.batch.keys import Keyed, keyed, origin_of
from breastcad.batch.output import Output, Record
from breastcad.batch.resume import resume
from breastcad.batch.scorers import Scorers
from breastcad.calibration.decisions import BALANCED
from breastcad.imaging.gather.collect import NoteTaker, no_note
from breastcad.reading.case import Case, read_case
from breastcad.reading.failure import Failure, PassingFailure
from breastcad.settings import Settings

UNFINISHED = "unfinished"  # counts the cases that have no row, because the machine failed


def run_batch(
    cases: Sequence[Case],
    out: Path,
    settings: Settings,
    operating_point: str = BALANCED,
    origin: Path | None = None,
    note: NoteTaker = no_note,
) -> Counter[str]:
    """Returns how many results have each status, those of an earlier run included.

    `origin` is the folder or zip that the cases' names are relative to.
    """
    output = Output(out)
    scorers = Scorers(settings)
    disk.check_file(out)
    with output.locked():
        todo: Iterable[Keyed] = keyed(cases, operating_point, origin)
        kept: list[Record] = []
        statuses: Counter[str] = Counter()
        left = len(cases)
        if earlier := output.whole_cases():
            todo = list(tqdm(todo, "Checking", len(cases), leave=False, disable=None))
            kept, own, todo = resume(earlier, todo, origin_of(origin), scorers, note)
            statuses = Counter(record["status"] for record in own)
            left = len(todo)
        output.rewrite(kept)
        failed = [
            item
            for item in tqdm(todo, "Cases", len(cases), initial=len(cases) - left, disable=None)
            if _finish(item, output, settings, scorers, operating_point, statuses)
        ]
        for item in failed:  # what was short or away may be back by now
            if failure := _finish(item, output, settings, scorers, operating_point, statuses):
                note(f"{failure.case} was not read. {failure.message}")
                statuses[UNFINISHED] += 1
    return statuses


def _finish(
    item: Keyed,
    output: Output,
    settings: Settings,
    scorers: Scorers,
    operating_point: str,
    statuses: Counter[str],
) -> PassingFailure | None:
    """Write the case's rows and count them, or return what prevents that for now."""
    readings = read_case(item.case, settings, operating_point)
    for reading in readings:
        if isinstance(reading, PassingFailure):
            return reading
    key = replace(item.key, scorer=scorers.stamp_of(readings))
    if any(isinstance(reading, Failure) for reading in readings):
        key = replace(key, case=f"{key.case}.failed")  # no case has it, so the next run retries
    output.append(readings, key)
    statuses.update(reading.status for reading in readings)
    return None

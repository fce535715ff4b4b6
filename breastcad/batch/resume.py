"""Decide which of an earlier run's rows still stand, and which cases are left to read."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from breastcad.batch.keys import Key, Keyed
from breastcad.batch.output import KEY, Record, file_names
from breastcad.batch.scorers import Scorers
from breastcad.export.table import as_text
from breastcad.imaging.gather.collect import NoteTaker
from breastcad.reading.result.record import READ


def resume(
    records: Sequence[Record],
    cases: Sequence[Keyed],
    origin: str,
    scorers: Scorers,
    note: NoteTaker,
) -> tuple[list[Record], list[Record], list[Keyed]]:
    """All the rows to keep; those of them that answer for these cases; and the cases to read."""
    earlier: dict[Key, list[Record]] = defaultdict(list)
    for record in records:
        earlier[Key.parse(record[KEY])].append(record)
    by_key = {item.key.case: item for item in cases}
    by_name: dict[str, list[Keyed]] = defaultdict(list)
    for item in cases:
        for name in _names(item):
            by_name[name].append(item)
    # Only a folder's files are known by content: a manifest may list one picture under two names.
    by_content = {item.key.content for item in cases if item.case.name is None}

    outdated = {key for key, rows in earlier.items() if not scorers.still_hold(rows, key.scorer)}
    standing = {
        key: by_key[key.case].key for key in earlier.keys() - outdated if key.case in by_key
    }
    done = set(standing.values())
    kept, own = [], []
    superseded = others = rescored = 0
    for key, rows in earlier.items():
        if key in standing:
            stamped = replace(standing[key], scorer=scorers.stamp_today(rows))
            rows = [row | {KEY: str(stamped)} for row in rows]
            kept += rows
            own += rows
            continue
        if key in outdated and key.case in by_key:
            scorers.require(rows)
            rescored += len(rows)
            continue
        rows_read = [row for row in rows if row["status"] == READ]
        if not rows_read:
            continue  # a refusal of input that has since changed or gone
        files = {_plain(name) for row in rows_read for name in file_names(row)}
        names = files | {_plain(row["case"]) for row in rows_read}
        here = key.origin in ("", origin)
        successors = [item for name in names if here for item in by_name.get(name, ())]
        # A file that is out of reach, as on a share that is not mounted, has not been corrected.
        if away := [i for i in successors if not i.readable and files <= _names(i)]:
            note(f"{rows[0]['case']} can't be opened now, so its earlier result was kept.")
            done.update(item.key for item in away)
            kept += rows
            own += rows
        elif successors or (here and key.content in by_content):
            superseded += len(rows)
        else:
            others += len(rows)
            kept += rows
    if superseded:
        note(f"Earlier rows dropped, because their files or labels have changed: {superseded}.")
    if rescored:
        note(f"Earlier rows read again, as another model or calibration scored them: {rescored}.")
    if stale := sum(Key.parse(row[KEY]) in outdated for row in kept):
        note(f"Kept rows that another model or calibration scored, and can't be read now: {stale}.")
    if others:
        note(f"Earlier rows kept, though their cases are not in this input: {others}.")
    return kept, own, [item for item in cases if item.key not in done]


def _names(item: Keyed) -> set[str]:
    names = [item.case.name, *(source.name for source in item.case.sources)]
    return {_plain(name) for name in names if name}


def _plain(name: str) -> str:
    """A name as it compares, whether or not it has been through a CSV cell."""
    return as_text(name.encode(errors="replace").decode()).lstrip("'")

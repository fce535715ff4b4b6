"""The `batch_key` of a row, which tells a resumed batch whether this very case is done."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from breastcad.disk import content_of, digest_of
from breastcad.imaging import limits
from breastcad.reading.case import Case

_LABELS = ("modality", "kind", "view", "side")


@dataclass(frozen=True)
class Key:
    """Written as `case-content-origin-scorer`. An earlier release's key has fewer parts."""

    case: str  # of the names, the contents and all that was said of them, then a repeat's number
    content: str = ""  # of the contents alone, so that a renamed file is known again
    origin: str = ""  # of where the input lay, since two folders' files can have the same names
    scorer: str = ""  # of the models and the calibration; known once the case has been read

    def __str__(self) -> str:
        return "-".join(filter(None, (self.case, self.content, self.origin, self.scorer)))

    @classmethod
    def parse(cls, text: str) -> "Key":
        if not re.fullmatch(r"[\w.]+(-\w+){0,3}", text):
            raise ValueError("not a batch's key")
        return cls(*text.split("-"))


@dataclass(frozen=True)
class Keyed:
    case: Case
    key: Key
    readable: bool  # every one of its files could be read just now


def keyed(cases: Iterable[Case], operating_point: str, origin: Path | None) -> Iterator[Keyed]:
    """Lazily, so that a new batch starts without first reading every file."""
    place = origin_of(origin)
    repeats: Counter[str] = Counter()

    for case in cases:
        contents = [_content(source.path) for source in case.sources]
        files = [
            [source.name, content, source.problem, source.given.patient]
            + [getattr(source.given, label) for label in _LABELS]
            + list(source.boxes)
            for source, content in zip(case.sources, contents, strict=True)
        ]
        # Other columns change no result, so correcting them costs no second reading.
        opinions = [cells.get("birads") for cells in case.facts.values()]
        said = [case.name, files, opinions, case.problem, operating_point]
        name = "c" + digest_of(said, 16)
        repeats[name] += 1
        key = Key(f"{name}.{repeats[name]}", digest_of(sorted(contents), 10), place)
        yield Keyed(case, key, all(contents))


def origin_of(folder: Path | None) -> str:
    return digest_of(folder and str(folder.resolve()), 6)


def _content(path: Path) -> str:
    """Empty for a file that can't be read; loading it says why."""
    with contextlib.suppress(OSError, ValueError):
        if path.is_file():
            if (size := path.stat().st_size) > limits.FILE_BYTES:
                return f"{size} bytes"
            return content_of(path)
    return ""

"""What a browser page remembers between events. It holds ids, and nothing of the store."""

from dataclasses import dataclass, field
from pathlib import Path

from breastcad.imaging.scan import View


@dataclass(frozen=True)
class Offer:
    """Files to download, which are withdrawn as soon as what they were made from changes."""

    made_from: object
    paths: tuple[Path, ...]

    def paths_for(self, now: object) -> tuple[Path, ...]:
        whole = self.made_from == now and all(path.exists() for path in self.paths)
        return self.paths if whole else ()


@dataclass(frozen=True, eq=False)
class Request:
    """Files that a single-case tab has yet to read."""

    paths: tuple[str, ...]
    adds: bool = False  # to the open case, rather than in its place
    view: View | None = None
    example: bool = False
    again: bool = False  # no new files: the open ones, by the model that has just been chosen


@dataclass
class Screen:
    """What one browser page remembers of one tab."""

    owner: str = ""  # whose last list was looked up; a page that is loading has no token yet
    list_id: str = ""
    case_id: str = ""
    selected: dict[str, str] = field(default_factory=dict)  # each case's finding
    requests: list[Request] = field(default_factory=list)  # no case is shown while any is left
    notice: str = ""  # why the last of them came to nothing
    answers: int = 0  # to uploads and frames; the page hides the old case until this changes
    sent: dict[str, object] = field(default_factory=dict)  # so that nothing is sent twice
    downloads: Offer | None = None
    exports: Offer | None = None
    asked: tuple[object, float] = ("", 0)  # a study's question, and when it was put
    skipped: set[str] = field(default_factory=set)  # a study's cases that are damaged

    def start_afresh(self) -> None:
        self.notice, self.answers = "", self.answers + 1

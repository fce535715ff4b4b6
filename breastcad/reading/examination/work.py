"""The reader's work: a log that is only ever added to. Undoing is an entry too.

An entry names images, and places in them. It never names a model's candidate, so it still means the
same after an added view, a correction or a new model.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Discriminator

from breastcad.disk import digest_of
from breastcad.reading.result.record import Finding, ImageFacts, Mark

Ruling = Literal["confirm", "unconfirm", "reject", "restore", "delete", "reset"]
CATEGORY = "category"  # the name under which a lesion's own BI-RADS category is described


@dataclass(frozen=True)
class Place:
    mark: Mark
    frame: int | None = None

    @cached_property
    def key(self) -> str:
        outline = [[float(x), float(y)] for x, y in self.mark.outline]
        return digest_of([self.mark.file, self.frame, self.mark.x, self.mark.y, outline], 12)


@dataclass(frozen=True)
class Prior:
    """A lesion in an earlier examination."""

    examination: str
    place: Place
    date: str = ""
    size_mm: float | None = None  # its longest diameter
    views: tuple[str, ...] = ()  # of a mammogram: those that show it at both visits


@dataclass(frozen=True)
class KeyImage:
    side: str
    number: int  # of its lesion
    image: ImageFacts
    mark: Mark
    clock: tuple[float, float] | None  # its hour, and its share of the way out from the nipple


@dataclass(frozen=True)
class Report:
    """All that a signature fixes. What it prints names no patient, file or date."""

    assessments: tuple[str, ...]
    sections: dict[str, tuple[str, ...]]
    key_images: tuple[KeyImage, ...]
    notes: tuple[str, ...]
    patient: tuple[str, ...] = ()  # what the reader has called her


@dataclass(frozen=True)
class Outlined:
    place: Place
    instead_of: Place | None = None
    confirms: bool = True  # False in work from a store of format 1, where it did not
    verb: Literal["outlined"] = "outlined"


@dataclass(frozen=True)
class Ruled:
    places: tuple[Place, ...]
    ruling: Ruling
    verb: Literal["ruled"] = "ruled"


@dataclass(frozen=True)
class Described:
    places: tuple[Place, ...]
    name: str
    term: str | None  # an empty one strikes the model's, and None hands the field back to it
    verb: Literal["described"] = "described"


@dataclass(frozen=True)
class Grouped:
    places: tuple[Place, ...]
    verb: Literal["grouped"] = "grouped"


@dataclass(frozen=True)
class Parted:
    """These marks leave their lesion, as one of their own."""

    places: tuple[Place, ...]
    verb: Literal["parted"] = "parted"


@dataclass(frozen=True)
class Linked:
    places: tuple[Place, ...]
    prior: Prior | None
    verb: Literal["linked"] = "linked"


@dataclass(frozen=True)
class Added:
    files: tuple[str, ...]
    places: tuple[Place, ...] = ()  # of the lesion that each one's main mark shows again
    verb: Literal["added"] = "added"


@dataclass(frozen=True)
class Removed:
    files: tuple[str, ...]
    verb: Literal["removed"] = "removed"


@dataclass(frozen=True)
class Corrected:
    files: tuple[str, ...]
    name: str  # kind, side, view, patient or frame
    value: str  # an empty one sets aside what the tags and the name say
    verb: Literal["corrected"] = "corrected"


@dataclass(frozen=True)
class Scaled:
    files: tuple[str, ...]
    millimetres: float | None  # of a pixel's side
    verb: Literal["scaled"] = "scaled"


@dataclass(frozen=True)
class Noted:
    """Of the breast that those images show, such as its density."""

    files: tuple[str, ...]
    name: str
    term: str | None  # as in Described
    verb: Literal["noted"] = "noted"


@dataclass(frozen=True)
class Moved:
    files: tuple[str, ...]
    source: str  # an examination's id
    target: str
    verb: Literal["moved"] = "moved"


@dataclass(frozen=True)
class Written:
    examination: str
    section: str
    text: str
    verb: Literal["written"] = "written"


@dataclass(frozen=True)
class Signed:
    examination: str
    report: Report
    verb: Literal["signed"] = "signed"


@dataclass(frozen=True)
class Undone:
    step: int
    redone: bool = False
    verb: Literal["undone"] = "undone"


OnMarks = Outlined | Ruled | Described | Grouped | Parted | Linked
OnImages = Added | Removed | Corrected | Scaled | Noted | Moved
Entry = Annotated[OnMarks | OnImages | Written | Signed | Undone, Discriminator("verb")]
# What a model made of a place that the reader gave, by the place's key and the model's title.
Judgements = Mapping[tuple[str, str], Finding]


@dataclass(frozen=True)
class Step:
    """One action, which is undone as a whole."""

    number: int
    entries: tuple[Entry, ...]
    reader: str = ""
    time: str = ""  # ISO 8601, in UTC


@dataclass(frozen=True)
class Work:
    steps: tuple[Step, ...] = ()
    judgements: Judgements = field(default_factory=dict)

    @cached_property
    def entries(self) -> list[Entry]:
        """Those that stand, in their order."""
        return [entry for step in self._stacks[0] for entry in step.entries]

    @property
    def to_undo(self) -> Step | None:
        return next(reversed(self._stacks[0]), None)

    @property
    def to_redo(self) -> Step | None:
        return next(reversed(self._stacks[1]), None)

    @cached_property
    def absent(self) -> set[str]:
        """The images that were removed, or whose adding was undone."""
        firsts: dict[str, Entry] = {}
        for entry in (entry for step in self.steps for entry in step.entries):
            if isinstance(entry, Added | Removed):
                firsts = dict.fromkeys(entry.files, entry) | firsts
        absent = {file for file, entry in firsts.items() if isinstance(entry, Added)}
        for entry in self.entries:
            if isinstance(entry, Added):
                absent -= set(entry.files)
            elif isinstance(entry, Removed):
                absent |= set(entry.files)
        return absent

    def corrections(self, file: str) -> dict[str, str]:
        return {
            x.name: x.value for x in self.entries if isinstance(x, Corrected) and file in x.files
        }

    def texts(self, examination: str) -> dict[str, str]:
        written = (
            x for x in self.entries if isinstance(x, Written) and x.examination == examination
        )
        return {
            section: text for section, text in {x.section: x.text for x in written}.items() if text
        }

    def signatures(self, examination: str) -> list[tuple[Step, Report]]:
        """The report's, and then each addendum's."""
        return [
            (step, entry.report)
            for step in self.steps
            for entry in step.entries
            if isinstance(entry, Signed) and entry.examination == examination
        ]

    def then(self, *entries: Entry, judgements: Judgements | None = None) -> "Work":
        step = Step(max((each.number for each in self.steps), default=0) + 1, entries)
        return Work((*self.steps, step), {**self.judgements, **(judgements or {})})

    @cached_property
    def _stacks(self) -> tuple[list[Step], list[Step]]:
        """The steps that stand, and those that can be redone. A signature is in neither."""
        done: list[Step] = []
        undone: list[Step] = []
        known = {step.number: step for step in self.steps}
        for step in self.steps:
            first = step.entries[0]
            if isinstance(first, Undone) and (target := known.get(first.step)):
                done, undone = ([x for x in each if x is not target] for each in (done, undone))
                (done if first.redone else undone).append(target)
                done.sort(key=lambda each: each.number)
            elif not isinstance(first, Signed | Undone):
                done, undone = [*done, step], []
        return done, undone


def places_in(entries: Iterable[Entry]) -> list[Place]:
    own = ((x.place,) if isinstance(x, Outlined) else getattr(x, "places", ()) for x in entries)
    return [place for places in own for place in places]


def files_in(entries: Sequence[Entry]) -> set[str]:
    """The images that the entries are anchored to."""
    named = {file for entry in entries for file in getattr(entry, "files", ())}
    return named | {place.mark.file for place in places_in(entries)}

"""The reader's work: a log that is only ever added to. Undoing is an entry too.

An entry names images, and places in them. It never names a model's candidate, so it still means the
same after an added view, a correction or a new model.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Discriminator

from breastcad.disk import digest_of
from breastcad.reading.result.record import Finding, Mark

Ruling = Literal["point", "confirm", "unconfirm", "reject", "restore", "reset"]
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
class SameLesion:
    """These images show one lesion, though nobody has said which of their marks it is."""

    files: tuple[str, ...]
    places: tuple[Place, ...] = ()  # of that lesion, if it is already known on other images
    verb: Literal["same lesion"] = "same lesion"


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
    verb: Literal["added"] = "added"


@dataclass(frozen=True)
class Removed:
    files: tuple[str, ...]
    verb: Literal["removed"] = "removed"


@dataclass(frozen=True)
class Corrected:
    files: tuple[str, ...]
    name: str  # kind, side, view or frame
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
class Written:
    section: str
    text: str
    verb: Literal["written"] = "written"


@dataclass(frozen=True)
class Refiled:
    """A move, or a new name or date. Undo does not cover those, and stops here to say so."""

    what: str = "a move"
    verb: Literal["moved"] = "moved"


@dataclass(frozen=True)
class Undone:
    step: int
    redone: bool = False
    verb: Literal["undone"] = "undone"


# These go wherever their images go.
OnMarks = Outlined | Ruled | Described | Grouped | SameLesion | Parted | Linked
OnImages = Added | Removed | Corrected | Scaled
# These stay with the examination.
OnExamination = Noted | Written | Refiled
Entry = Annotated[OnMarks | OnImages | OnExamination | Undone, Discriminator("verb")]
# What a model made of a place that the reader gave, by the place's key and the model's title.
Judgements = Mapping[tuple[str, str], Finding]


@dataclass(frozen=True)
class Author:
    """Who does something. Until they give their name, they are known by their browser."""

    name: str = ""
    browser: str = ""

    @property
    def key(self) -> str:
        return self.name or self.browser

    def made(self, step: "Step") -> bool:
        return step.author in (self.name, self.browser)


@dataclass(frozen=True)
class Step:
    """One action, which is undone as a whole."""

    number: int
    entries: tuple[Entry, ...]
    author: str = ""  # an Author's key
    examination: str = ""  # where it was done


@dataclass(frozen=True)
class Work:
    """What was done in one examination, and what was done to its images before they came to it."""

    steps: tuple[Step, ...] = ()
    judgements: Judgements = field(default_factory=dict)
    examination: str = ""

    @cached_property
    def standing(self) -> list[Step]:
        latest = {
            x.step: x.redone for step in self.steps if isinstance(x := step.entries[0], Undone)
        }
        edits = (step for step in self.steps if not isinstance(step.entries[0], Undone))
        return [step for step in edits if latest.get(step.number, True)]

    @cached_property
    def entries(self) -> list[Entry]:
        """Those that hold here, in their order."""
        return [
            entry
            for step in self.standing
            for entry in step.entries
            if step.examination == self.examination or not isinstance(entry, OnExamination)
        ]

    def to_undo(self, author: Author, files: Collection[str]) -> Step | None:
        """`files` are the examination's. An edit to an image that has left is out of reach."""
        return next((x for x in reversed(self.standing) if self._may_undo(x, author, files)), None)

    def to_redo(self, author: Author, files: Collection[str]) -> Step | None:
        """The last that they undid, unless they have done something new since."""
        redone = set()
        for step in reversed(self.steps):
            if not author.made(step) or step.examination != self.examination:
                continue
            entry = step.entries[0]
            if not isinstance(entry, Undone):
                return None
            if entry.redone:
                redone.add(entry.step)
            elif entry.step not in redone:
                target = next((x for x in self.steps if x.number == entry.step), None)
                is_edit = target and not isinstance(target.entries[0], Refiled)
                if target and is_edit and self._may_undo(target, author, files):
                    return target
        return None

    def _may_undo(self, step: Step, author: Author, files: Collection[str]) -> bool:
        is_own = author.made(step) and step.examination == self.examination
        return is_own and all(file in files for file in files_in(step.entries))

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

    @cached_property
    def corrections(self) -> Mapping[str, dict[str, str]]:
        """By file."""
        said: dict[str, dict[str, str]] = defaultdict(dict)
        for entry in (entry for entry in self.entries if isinstance(entry, Corrected)):
            for file in entry.files:
                said[file][entry.name] = entry.value
        return dict(said)

    @cached_property
    def written_before_a_move(self) -> list[str]:
        """The sections whose text may speak of images that have gone, or miss some that came."""
        since: dict[str, bool] = {}
        for entry in self.entries:
            if isinstance(entry, Written):
                since[entry.section] = False
            elif entry == Refiled():
                since = dict.fromkeys(since, True)
        return [section for section, moved in since.items() if moved and self.texts.get(section)]

    @cached_property
    def texts(self) -> dict[str, str]:
        """By the report's section."""
        latest = {x.section: x.text for x in self.entries if isinstance(x, Written)}
        return {section: text for section, text in latest.items() if text}

    def then(self, *entries: Entry, judgements: Judgements | None = None) -> "Work":
        number = self.steps[-1].number + 1 if self.steps else 1
        steps = (*self.steps, Step(number, entries, examination=self.examination))
        return Work(steps, {**self.judgements, **(judgements or {})}, self.examination)


def places_in(entries: Iterable[Entry]) -> list[Place]:
    own = ((x.place,) if isinstance(x, Outlined) else getattr(x, "places", ()) for x in entries)
    return [place for places in own for place in places]


def files_in(entries: Sequence[Entry]) -> set[str]:
    """The images that the entries name."""
    named = {file for entry in entries for file in getattr(entry, "files", ())}
    return named | {place.mark.file for place in places_in(entries)}

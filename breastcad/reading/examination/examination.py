"""An examination's result: a pure function of the evidence, the work and the opinions.

Every way in builds one, and every output is made from one.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from breastcad.birads import most_pressing
from breastcad.imaging.kinds import Modality
from breastcad.imaging.scan import Side
from breastcad.notes import Note, Why
from breastcad.reading.examination import growth
from breastcad.reading.examination.assembly import BreastBuilder
from breastcad.reading.examination.breast import Breast
from breastcad.reading.examination.lesions import Lesion
from breastcad.reading.examination.opinions import Recorded, holds_for
from breastcad.reading.examination.replay import Replay
from breastcad.reading.examination.signed import Version
from breastcad.reading.examination.work import Noted, Place, Scaled, Work
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.record import READ

_SIDES = (Side.RIGHT, Side.LEFT, None)  # as they hang


@dataclass(frozen=True)
class Facts:
    """What is known of an examination besides its readings, the work and the opinions."""

    id: str = ""
    date: str = ""  # ISO 8601
    files: Collection[str] = ()  # its images, whether or not they could be read
    removed: Collection[str] = ()
    priors: Mapping[str, "Examination"] = field(default_factory=dict)  # that are linked, by id
    doubted: bool = False  # its files' names may be several patients', and nobody has said
    conflict: str = ""  # what in its images' tags says that they are another patient's
    versions: tuple[Version, ...] = ()  # of its report, all signed
    amending: bool = False
    category_moved_away: str | None = None  # the reader's, on images that are all elsewhere now


@dataclass(frozen=True, eq=False)
class Examination:
    facts: Facts
    readings: tuple[Reading, ...]  # one for each piece of evidence, with the reader's work
    breasts: tuple[Breast, ...]
    work: Work
    unjudged: tuple[tuple[int, Place], ...] = ()  # places that those readings' models should judge
    other_frames: tuple[tuple[str, int], ...] = ()  # of clips, on which the reader has worked

    @property
    def id(self) -> str:
        return self.facts.id

    @property
    def date(self) -> str:
        return self.facts.date

    @property
    def signed(self) -> Version | None:
        """The report that locks it."""
        return self.facts.versions[-1] if self.facts.versions and not self.facts.amending else None

    @cached_property
    def lesions(self) -> list[Lesion]:
        return [lesion for breast in self.breasts for lesion in breast.lesions]

    @property
    def category(self) -> str | None:
        """The reader's overall assessment, once every breast has theirs."""
        if any(breast.unanswered for breast in self.breasts):
            return None
        return most_pressing(breast.category for breast in self.breasts)

    @cached_property
    def recommendation(self) -> tuple[str, ...]:
        """The reader's words replace ours, but not for a lesion that they have yet to assess."""
        if self.signed:
            return self.signed.report.sections["Recommendation"]
        if written := self.written("Recommendation"):
            return (
                *written,
                *(f"{x.title}: {x.models_advice}" for x in self.breasts if x.models_advice),
            )
        return tuple(f"{breast.title}: {breast.recommendation}" for breast in self.breasts)

    @cached_property
    def results(self) -> list[Reading]:
        """What JSON, CSV and Python give, in the order of the files. Refusals come last."""
        place = {image.file: n for n, each in enumerate(self.readings) for image in each.images}
        advice = " ".join(self.recommendation)
        read = (replace(x, recommendation=advice) for each in self.breasts for x in each.results)
        refused = (reading for reading in self.readings if reading.status != READ)
        return [*sorted(read, key=lambda result: place[result.images[0].file]), *refused]

    @property
    def unread(self) -> list[str]:
        return [file for file in self.facts.files if self.breast_of(file) is None]

    def written(self, section: str) -> tuple[str, ...]:
        return tuple(filter(str.strip, self.work.texts.get(section, "").splitlines()))

    def breast_of(self, file: str) -> Breast | None:
        return next((breast for breast in self.breasts if file in breast.files), None)


def examine(
    evidence: Sequence[Reading],
    work: Work | None = None,
    opinions: Sequence[Recorded] = (),
    facts: Facts | None = None,
) -> Examination:
    work, facts = work or Work(), facts or Facts()
    said = [entry for entry in work.entries if isinstance(entry, Noted | Scaled)]
    evidence = [_with_readers_word(reading, work, said) for reading in evidence]
    replay = Replay(evidence, work)
    readings = [_with_why_alone(reading, evidence, replay) for reading in evidence]
    read = {image.file for reading in evidence for image in reading.images}
    unread, groups, breasts = {*facts.files, *facts.removed} - read, replay.lesions(), []
    for side in _SIDES:
        own = {n: x for n, x in enumerate(readings) if x.status == READ and x.side is side}
        files = {image.file for reading in own.values() for image in reading.images}
        held = tuple(each for each in opinions if holds_for(each, files, unread))
        earlier = tuple(x for x in opinions if x not in held and not files.isdisjoint(x.files))
        if own:
            spots = [group for group in groups if group[0].reading in own]
            breast = _compared(BreastBuilder(own, spots, held, replay.shown_together), facts)
            breasts.append(replace(breast, earlier=earlier))
            for number, reading in zip(own, breast.readings, strict=True):
                readings[number] = reading
    left = (tuple(replay.unjudged), tuple(sorted(replay.other_frames)))
    return Examination(facts, tuple(readings), tuple(breasts), work, *left)


def _with_readers_word(reading: Reading, work: Work, said: Iterable[Noted | Scaled]) -> Reading:
    """On its side, its scale and its breast."""
    files = {image.file for image in reading.images}
    sides, side = {work.corrections.get(file, {}).get("side") for file in files}, reading.side
    fields: dict[str, str | None] = {}
    scales: dict[str, float | None] = {}
    if len(sides) == 1 and (corrected := sides.pop()):
        side = Side(corrected)
        fields["side"] = side.name.lower()
    for entry in (entry for entry in said if not files.isdisjoint(entry.files)):
        if isinstance(entry, Noted):
            fields[entry.name] = entry.term
        else:
            marked = map(reading.marked_image, files.intersection(entry.files))
            scales |= dict.fromkeys(marked, entry.millimetres)
    return replace(
        reading,
        side=side,
        reader_fields={name: term for name, term in fields.items() if term is not None},
        reader_scales={file: scale for file, scale in scales.items() if scale},
    )


def _with_why_alone(reading: Reading, every: Sequence[Reading], replay: Replay) -> Reading:
    """With why it was not read with another view, or not joined to a lesion."""
    views, notes = {image.view for image in reading.images}, []
    for note in (note for note in reading.notes if note.why is not Why.OTHER_BREAST):
        if note.why is Why.ONE_VIEW:
            others = [
                Note(Why.OTHER_BREAST, files=(other.images[0].file,))
                for other in every
                if other.images and other.modality is Modality.CESM and other.side != reading.side
                if views.isdisjoint(image.view for image in other.images)
            ]
            notes += others[:1]
        notes.append(note)
    notes += (note for image in reading.images for note in replay.why_not_joined(image.file))
    return replace(reading, notes=tuple(notes))


def _compared(builder: BreastBuilder, facts: Facts) -> Breast:
    """With its priors. Growth takes category 3 away, so a breast that shows any is judged again."""
    breast = builder.build()
    comparisons = {
        lesion.number: growth.compare(lesion, breast, facts.date, prior)
        for lesion in breast.lesions
        if lesion.link and (prior := facts.priors.get(lesion.link.examination))
    }
    if grown := {number for number, each in comparisons.items() if each and each.grew}:
        breast = builder.build(grown)
    lesions = (replace(x, comparison=comparisons.get(x.number)) for x in breast.lesions)
    return replace(breast, lesions=tuple(lesions))

"""The call on a whole examination: a pure function of the evidence, the work and the opinions."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from breastcad.birads import most_pressing
from breastcad.imaging.kinds import Modality
from breastcad.imaging.scan import Side
from breastcad.notes import Note, Why
from breastcad.reading.examination.lesions import DISAGREE, Lesion, Sighting, fused, together
from breastcad.reading.examination.opinions import Recorded, holds_for, with_opinions
from breastcad.reading.examination.replay import Replay, Spot
from breastcad.reading.examination.work import CATEGORY, Noted, Place, Scaled, Work
from breastcad.reading.result.marks import at_scale
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.record import READ, Finding

_SIDES = (Side.RIGHT, Side.LEFT, None)  # as they hang


@dataclass(frozen=True, eq=False)
class Breast:
    side: Side | None  # None gathers the ultrasound images that give none
    readings: tuple[Reading, ...]
    # One for each mammogram's reading, and one for all the ultrasound images that one model read.
    # Their findings are numbered as the lesions are.
    summaries: tuple[Reading, ...]
    lesions: tuple[Lesion, ...]
    opinions: tuple[Recorded, ...] = ()
    earlier: tuple[Recorded, ...] = ()  # on some of its images, when they were sorted otherwise

    @property
    def title(self) -> str:
        return f"{self.side.name.capitalize()} breast" if self.side else "Breast of unstated side"

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(image.file for reading in self.readings for image in reading.images)

    @property
    def category(self) -> str | None:
        """The reader's."""
        return most_pressing(each.final_opinion or each.first_opinion for each in self.readings)

    @property
    def suggestion(self) -> str | None:
        """The model's."""
        return most_pressing(each.category for each in self.summaries)

    @property
    def unanswered(self) -> bool:
        """Whether it has an image that no opinion has seen."""
        return bool(set(self.files).difference(*(opinion.files for opinion in self.opinions)))

    @property
    def for_comparison(self) -> bool:
        """Whether a paper's model read any of it, and so hides the findings there."""
        return any(reading.classification for reading in self.readings)

    @property
    def suspicion(self) -> float:
        return max(each.suspicion for each in self.summaries)

    @property
    def suggested_fields(self) -> dict[str, str]:
        return {k: v for each in self.readings for k, v in each.suggested_fields.items()}

    @property
    def reader_fields(self) -> dict[str, str]:
        return {
            k: v for each in self.readings for k, v in each.reader_fields.items() if k != "side"
        }


@dataclass(frozen=True, eq=False)
class Examination:
    id: str
    readings: tuple[Reading, ...]  # one for each piece of evidence, with the reader's work
    breasts: tuple[Breast, ...]
    work: Work
    unjudged: tuple[tuple[int, Place], ...] = ()  # places that those readings' models should judge
    other_frames: tuple[tuple[str, int], ...] = ()  # of clips, on which the reader has worked
    conflict: str = ""  # what says that its images are of different patients

    @cached_property
    def lesions(self) -> list[Lesion]:
        return [lesion for breast in self.breasts for lesion in breast.lesions]

    def breast_of(self, file: str) -> Breast | None:
        return next((breast for breast in self.breasts if file in breast.files), None)


def examine(
    evidence: Sequence[Reading],
    work: Work | None = None,
    opinions: Sequence[Recorded] = (),
    files: Collection[str] = (),
) -> Examination:
    """`files` are all the examination's images, even those that are removed or not read."""
    work = work or Work()
    evidence = [_with_readers_word(reading, work) for reading in evidence]
    replay = Replay(evidence, work)
    groups = replay.lesions([reading.side for reading in evidence])
    readings = [_with_findings(reading, n, groups) for n, reading in enumerate(evidence)]
    unread = set(files) - {image.file for reading in evidence for image in reading.images}
    breasts = []
    for side in _SIDES:
        numbers = [n for n, r in enumerate(readings) if r.status == READ and r.side is side]
        own = {image.file for n in numbers for image in readings[n].images}
        held = tuple(each for each in opinions if holds_for(each, own, unread))
        for n in numbers:
            readings[n] = with_opinions(readings[n], held)
        if numbers:
            breast = _breast(side, {n: readings[n] for n in numbers}, groups, held)
            earlier = (x for x in opinions if x not in held and not own.isdisjoint(x.files))
            breasts.append(replace(breast, earlier=tuple(earlier)))
    own_id = next((reading.examination for reading in evidence), "")
    left = (tuple(replay.unjudged), tuple(sorted(replay.other_frames)))
    return Examination(own_id, tuple(readings), tuple(breasts), work, *left)


def _with_readers_word(reading: Reading, work: Work) -> Reading:
    """On its side, its scale and its breast."""
    files = {image.file for image in reading.images}
    sides, side = {work.corrections(file).get("side") for file in files}, reading.side
    fields: dict[str, str | None] = {}
    scales: dict[str, float | None] = {}
    if len(sides) == 1 and (corrected := sides.pop()):
        fields["side"] = (side := Side(corrected)).name.lower()
    for entry in work.entries:
        if isinstance(entry, Noted) and not files.isdisjoint(entry.files):
            fields[entry.name] = entry.term
        elif isinstance(entry, Scaled):
            marked = map(reading.marked_image, files.intersection(entry.files))
            scales |= dict.fromkeys(marked, entry.millimetres)
    return replace(
        reading,
        side=side,
        reader_fields={name: term for name, term in fields.items() if term is not None},
        reader_scales={file: scale for file, scale in scales.items() if scale},
    )


def _with_findings(reading: Reading, number: int, groups: Sequence[list[Spot]]) -> Reading:
    shown = {id(listed.finding) for listed in reading.call.findings}
    findings = [_finding(reading, number, x) for x in groups if any(s.reading == number for s in x)]
    unshown = (each for each in reading.candidates if id(each) not in shown)
    return replace(reading, candidates=(*findings, *unshown))


def _finding(reading: Reading, number: int, group: Sequence[Spot]) -> Finding:
    """A lesion as one reading has it."""
    across = len({spot.reading for spot in group}) > 1  # which says that it is a lesion
    category = next(filter(None, (spot.terms.get(CATEGORY) for spot in group)), None)
    own = []
    for spot in (spot for spot in group if spot.reading == number):
        scale = reading.reader_scales.get(reading.marked_image(spot.place.mark.file))
        own.append(
            replace(
                spot.finding,
                marks=(at_scale(spot.place.mark, scale),),
                confirmed=spot.confirmed or spot.finding.confirmed or across,
                joined=across,
                rejected=spot.rejected,
                regrouped=spot.regrouped or spot.finding.regrouped,
                reader_terms={k: v for k, v in spot.terms.items() if k != CATEGORY},
                category=category,
            )
        )
    lead = max(own, key=lambda x: (not x.non_enhancing, not x.pointed, x.importance))
    return together(own, lead)


def _breast(
    side: Side | None,
    readings: dict[int, Reading],
    every: Sequence[list[Spot]],
    opinions: tuple[Recorded, ...],
) -> Breast:
    groups = [group for group in every if group[0].reading in readings]
    sightings: list[list[Sighting]] = [[] for _ in groups]
    for n, reading in readings.items():
        shown = (
            own for own, x in zip(sightings, groups, strict=True) if any(s.reading == n for s in x)
        )
        for own, listed in zip(shown, reading.call.findings, strict=True):
            own.append((reading, listed))
    alike = defaultdict(list)
    for n, reading in readings.items():
        by_finding = reading.modality is Modality.ULTRASOUND and reading.rules
        alike[(reading.model, repr(reading.site)) if by_finding else n].append(reading)
    summaries = [with_opinions(_summary(own, sightings), opinions) for own in alike.values()]
    summaries.sort(key=lambda each: each.modality is Modality.ULTRASOUND)
    lesions = (
        Lesion(
            group[0].keys[0],
            side,
            number,
            tuple(spot.place for spot in group),
            tuple(spot.original[0].mark for spot in group if spot.original),
            tuple(seen),
            tuple((r, x) for r in summaries for x in r.call.findings if x.number == number),
            group[0].deleted,
            next(filter(None, (spot.prior for spot in group)), None),
        )
        for number, (group, seen) in enumerate(zip(groups, sightings, strict=True), 1)
    )
    return Breast(side, tuple(readings.values()), tuple(summaries), tuple(lesions), opinions)


def _summary(readings: Sequence[Reading], sightings: Sequence[list[Sighting]]) -> Reading:
    """The readings as one, with a finding for each lesion, from which `make_call` judges it."""
    findings, notes = [], [note for reading in readings for note in reading.notes]
    for number, seen in enumerate(sightings, 1):
        if own := [listed for reading, listed in seen if reading in readings]:
            findings.append(replace(fused([listed.finding for listed in own]), number=number))
            scored = sorted(
                (x.probability, x.finding.marks[0].file)
                for x in own
                if x.stands and x.probability is not None
            )
            if scored and scored[-1][0] - scored[0][0] >= DISAGREE:
                notes.append(Note(Why.IMAGES_DISAGREE, files=(scored[-1][1], scored[0][1])))
    unshown = (x for r in readings for x in r.candidates[len(r.call.findings) :])
    return replace(
        readings[0],
        images=tuple(image for reading in readings for image in reading.images),
        notes=tuple(notes),
        candidates=(*findings, *unshown),
        pictures=tuple(picture for reading in readings for picture in reading.pictures),
    )

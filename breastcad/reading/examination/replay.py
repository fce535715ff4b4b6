"""Lay the reader's work over the evidence, mark by mark.

A mark carries its own evidence wherever it is grouped, so no score can pass to another.
"""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from breastcad.notes import Note, Why
from breastcad.reading.examination import work as log
from breastcad.reading.examination.work import Place, Prior, Work
from breastcad.reading.result.marks import overlap, same_place
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.record import Finding, Mark

_OVER = 0.3  # of the smaller of two outlines, which a redrawn one must share with the model's


@dataclass(eq=False)
class Spot:
    """One mark on one image, and all that has been said of it."""

    reading: int  # which of the evidence it is in
    key: str  # of its first outline
    place: Place
    finding: Finding  # the evidence for this mark alone
    group: int
    original: "tuple[Place, Finding, int] | None" = None  # as the model had it
    possible: bool = False  # in the model's eyes
    pointed_at: bool = False
    confirmed: bool = False
    rejected: bool = False
    regrouped: bool = False
    terms: dict[str, str] = field(default_factory=dict)
    prior: Prior | None = None

    @property
    def is_lesion(self) -> bool:
        return not self.rejected and (self.confirmed or not self.possible)


def is_over(one: Mark, other: Mark) -> bool:
    return not other.outline or overlap(one, other)[1] >= _OVER


class Replay:
    def __init__(self, evidence: Sequence[Reading], work: Work) -> None:
        self._evidence, self._judgements = evidence, work.judgements
        self._groups = itertools.count()
        self._images = {i.file: (n, i) for n, each in enumerate(evidence) for i in each.images}
        self.unjudged: list[tuple[int, Place]] = []  # what a reading's model has yet to judge
        self.other_frames: set[tuple[str, int]] = set()  # where the reader's marks are out of sight
        self.spots = [spot for n in range(len(evidence)) for spot in self._models_spots(n)]
        self.shown_together: list[set[str]] = []  # files that were given as one lesion's
        self._known = {spot.key: spot for spot in self.spots}  # by every outline that it has had
        self._not_joined: dict[str, str] = {}  # why, by file
        for entry in work.entries:
            self._apply(entry)

    def _models_spots(self, number: int) -> list[Spot]:
        reading, spots = self._evidence[number], []
        for listed in reading.call.findings:
            group = next(self._groups)
            top = max(mark.score for mark in listed.finding.marks)
            for mark in listed.finding.marks:
                own = replace(listed.finding, marks=(mark,))
                if reading.breast and reading.rules and mark.score < top:
                    # The breast's score rests on its strongest mark, and not on its partner.
                    weaker = own.importance * (mark.score / top) ** 2
                    least = min(reading.rules.mark_from, own.importance)
                    own = replace(own, importance=max(weaker, least))
                place = Place(mark, self._images[mark.file][1].frame)
                original = (place, own, group)
                spots.append(Spot(number, place.key, *original, original, listed.possible))
        return spots

    def _apply(self, entry: log.Entry) -> None:
        match entry:
            case log.Outlined():
                self._outline(entry)
            case log.Ruled(places, ruling):
                for spot in self._at(places, make=ruling in ("point", "confirm")):
                    self._rule(spot, ruling)
            case log.Described(places, name, term):
                for spot in self._at(places, make=bool(term)):
                    spot.terms.pop(name, None)
                    spot.terms |= {} if term is None else {name: term}
            case log.Linked(places, prior):
                for spot in self._at(places, make=bool(prior)):
                    spot.prior = prior
            case log.Grouped(places):
                self._group(self._at(places, make=True))
            case log.SameLesion(files, places):
                self._same_lesion([file for file in files if file in self._images], places)
            case log.Parted(places):
                self._part(self._at(places))

    def _outline(self, entry: log.Outlined) -> None:
        if (number := self._reading_of(entry.place)) is None:
            return
        old = self._find(entry.instead_of or entry.place)
        if old and old.original and not is_over(entry.place.mark, old.original[0].mark):
            old = None  # a new model's mark, which this outline is not of
        if (spot := old or self._made(entry.place)) is None:
            return
        is_mammogram = self._evidence[number].images[0].kind.is_mammogram
        if old and (entry.instead_of or not is_mammogram):
            own = old.finding
            mark = replace(entry.place.mark, file=old.place.mark.file, score=old.place.mark.score)
            if not is_mammogram and (judged := self._judged(number, entry.place)):
                own = replace(own, probabilities=judged.probabilities, terms=judged.terms)
            spot.place = Place(mark, entry.place.frame)
            spot.finding = replace(own, marks=(mark,))
        self._known |= {entry.place.key: spot, spot.place.key: spot}
        spot.confirmed, spot.rejected = entry.confirms, False
        spot.pointed_at |= entry.confirms and not entry.place.mark.redrawn

    def _rule(self, spot: Spot, ruling: log.Ruling) -> None:
        if ruling == "reset" and spot.original is None:
            self.spots.remove(spot)
            self._known = {key: other for key, other in self._known.items() if other is not spot}
        elif ruling == "reset" and spot.original:
            fresh = Spot(spot.reading, spot.key, *spot.original, spot.original, spot.possible)
            vars(spot).update(vars(fresh))
        elif ruling in ("point", "confirm"):
            spot.confirmed, spot.rejected = True, False
            spot.pointed_at |= ruling == "point"
        elif ruling == "unconfirm":
            spot.confirmed, spot.pointed_at = spot.original is None, False
        else:
            spot.rejected = ruling == "reject"

    def _same_lesion(self, files: Sequence[str], places: Sequence[Place]) -> None:
        """Join the images' lesions, wherever there is no doubt about which one is meant."""
        known = self._at(places, make=True)
        known_files = {spot.place.mark.file for spot in known}
        if (places and not known) or len({*files, *known_files}) < 2:
            return
        self.shown_together.append({*files, *known_files})
        joined = list(known)
        for file in files:
            lesions = self._lesions_on({file})
            lesions = [spot for spot in lesions if spot.pointed_at] or lesions
            if cause := self._why_not_joined(file, lesions, known):
                self._not_joined[file] = cause
            else:
                joined += lesions
        self._group(joined)

    def _why_not_joined(self, file: str, lesions: Sequence[Spot], known: Sequence[Spot]) -> str:
        side = self._evidence[self._images[file][0]].side
        if any(self._evidence[spot.reading].side is not side for spot in known):
            return "it is of the other breast"
        if not lesions:
            is_marked = any(x.place.mark.file == file and not x.rejected for x in self.spots)
            return "its mark is only possible" if is_marked else "nothing is marked on it"
        if len(lesions) > 1:
            return "it shows several lesions"
        if not all(spot.is_lesion for spot in known):
            return "the selected finding is only possible"
        if set(self._lesions_on({spot.place.mark.file for spot in known})) - set(known):
            return "the first image shows several lesions"
        return ""

    def _lesions_on(self, files: set[str]) -> list[Spot]:
        return [spot for spot in self.spots if spot.place.mark.file in files and spot.is_lesion]

    def why_not_joined(self, file: str) -> list[Note]:
        """Until the reader has joined one of its marks by hand."""
        groups = {spot.group for spot in self.spots if spot.place.mark.file == file}
        is_joined = any(x.group in groups and x.place.mark.file != file for x in self.spots)
        if is_joined or file not in self._not_joined:
            return []
        return [Note(Why.VIEW_NOT_JOINED, (self._not_joined[file],), (file,))]

    def _group(self, spots: Sequence[Spot]) -> None:
        groups = {spot.group for spot in spots}
        if len(groups) > 1:
            for spot in self.spots:
                if spot.group in groups:
                    spot.group, spot.regrouped = min(groups), True

    def _part(self, spots: Sequence[Spot]) -> None:
        groups = {spot.group for spot in spots}
        new = next(self._groups)
        together = [spot for spot in self.spots if spot.group in groups]
        if len(together) > len(spots):
            for spot in together:
                spot.regrouped = True
                if spot in spots:
                    spot.group, spot.prior = new, None

    def _at(self, places: Sequence[Place], make: bool = False) -> list[Spot]:
        """With `make`, a place that the model no longer marks becomes the reader's own."""
        found = (self._find(place) or (self._made(place) if make else None) for place in places)
        return list(dict.fromkeys(filter(None, found)))

    def _find(self, place: Place) -> Spot | None:
        if (number := self._reading_of(place)) is None:
            return None
        if known := self._known.get(place.key):
            return known
        own = [spot for spot in self.spots if spot.reading == number]
        files = (place.mark.file, self._evidence[number].marked_image(place.mark.file))
        marks = [replace(place.mark, file=file) for file in files]
        alike = [spot for spot in own if any(same_place(spot.place.mark, x) for x in marks)]
        found = max(alike, key=lambda x: overlap(x.place.mark, place.mark), default=None)
        if found:
            self._known[place.key] = found
        return found

    def _made(self, place: Place) -> Spot | None:
        if (number := self._reading_of(place)) is None:
            return None
        mark = replace(place.mark, file=self._evidence[number].marked_image(place.mark.file))
        judged = self._judged(number, place) or Finding((), 0)
        finding = replace(judged, marks=(mark,), pointed=True, confirmed=False)
        own = Place(mark, place.frame)
        spot = Spot(number, place.key, own, finding, next(self._groups), confirmed=True)
        self._known |= {place.key: spot, own.key: spot}
        self.spots.append(spot)
        return spot

    def _judged(self, number: int, place: Place) -> Finding | None:
        judged = self._judgements.get((place.key, self._evidence[number].model))
        if judged is None and place.mark.outline:
            self.unjudged.append((number, place))
        return judged

    def _reading_of(self, place: Place) -> int | None:
        """None while its image or its frame is not shown, or a paper's model reads it."""
        number, image = self._images.get(place.mark.file, (None, None))
        if number is None or image is None or self._evidence[number].classification:
            return None
        if image.frame != place.frame and place.frame:
            self.other_frames.add((place.mark.file, place.frame))
        return number if image.frame == place.frame else None

    def lesions(self) -> list[list[Spot]]:
        """The marks in their groups. None spans two breasts, and no rejection spreads in one."""
        groups = defaultdict(list)
        for spot in sorted(self.spots, key=lambda spot: spot.group):
            groups[spot.group, self._evidence[spot.reading].side, spot.rejected].append(spot)
        return list(groups.values())

"""Lay the reader's work over the evidence, mark by mark.

A mark carries its own evidence wherever it is grouped, so no score can pass to another.
"""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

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
    place: Place
    finding: Finding  # the evidence for this mark alone
    group: int
    original: "tuple[Place, Finding, int] | None" = None  # as the model had it
    keys: list[str] = field(default_factory=list)  # of every outline that it has had
    confirmed: bool = False
    rejected: bool = False
    deleted: bool = False
    regrouped: bool = False
    terms: dict[str, str] = field(default_factory=dict)
    prior: Prior | None = None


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
        for entry in work.entries:
            self._apply(entry)

    def _models_spots(self, number: int) -> list[Spot]:
        reading, spots = self._evidence[number], []
        for listed in reading.call.findings:
            group, top = next(self._groups), max(mark.score for mark in listed.finding.marks)
            for mark in listed.finding.marks:
                own = replace(listed.finding, marks=(mark,))
                if reading.breast and reading.rules and mark.score < top:
                    # The breast's score rests on its strongest mark, and not on its partner.
                    weaker = own.importance * (mark.score / top) ** 2
                    least = min(reading.rules.mark_from, own.importance)
                    own = replace(own, importance=max(weaker, least))
                place = Place(mark, self._images[mark.file][1].frame)
                spots.append(Spot(number, place, own, group, (place, own, group), [place.key]))
        return spots

    def _apply(self, entry: log.Entry) -> None:
        match entry:
            case log.Outlined():
                self._outline(entry)
            case log.Ruled(places, ruling):
                for spot in self._at(places, make=ruling == "confirm"):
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
            case log.Added(files, places) if places:
                mains = (self._main_spot(file) for file in files)
                self._group([*self._at(places, make=True), *filter(None, mains)])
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
            spot.place, spot.finding = Place(mark, entry.place.frame), replace(own, marks=(mark,))
        spot.keys += [entry.place.key, spot.place.key]
        spot.confirmed, spot.rejected, spot.deleted = entry.confirms, False, False

    def _rule(self, spot: Spot, ruling: log.Ruling) -> None:
        if ruling in ("delete", "reset") and spot.original is None:
            self.spots.remove(spot)
        elif ruling == "reset" and spot.original:
            fresh = Spot(spot.reading, *spot.original, spot.original, spot.keys)
            self.spots[self.spots.index(spot)] = fresh
        elif ruling in ("confirm", "unconfirm"):
            spot.confirmed = ruling == "confirm" or spot.original is None
            spot.rejected, spot.deleted = (
                x and not spot.confirmed for x in (spot.rejected, spot.deleted)
            )
        else:
            spot.rejected, spot.deleted = ruling != "restore", ruling == "delete"

    def _group(self, spots: Sequence[Spot]) -> None:
        groups = {spot.group for spot in spots}
        for spot in self.spots if len(groups) > 1 else ():
            if spot.group in groups:
                spot.group, spot.regrouped = min(groups), True

    def _part(self, spots: Sequence[Spot]) -> None:
        groups, new = {spot.group for spot in spots}, next(self._groups)
        together = [spot for spot in self.spots if spot.group in groups]
        for spot in together if len(together) > len(spots) else ():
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
        own = [spot for spot in self.spots if spot.reading == number]
        if known := next((spot for spot in reversed(own) if place.key in spot.keys), None):
            return known
        files = (place.mark.file, self._evidence[number].marked_image(place.mark.file))
        marks = [replace(place.mark, file=file) for file in files]
        alike = [spot for spot in own if any(same_place(spot.place.mark, x) for x in marks)]
        found = max(alike, key=lambda x: overlap(x.place.mark, place.mark), default=None)
        if found:
            found.keys.append(place.key)
        return found

    def _made(self, place: Place) -> Spot | None:
        if (number := self._reading_of(place)) is None:
            return None
        mark = replace(place.mark, file=self._evidence[number].marked_image(place.mark.file))
        judged = self._judged(number, place) or Finding((), 0)
        finding = replace(judged, marks=(mark,), pointed=True, confirmed=False)
        own = Place(mark, place.frame)
        spot = Spot(number, own, finding, next(self._groups), keys=[place.key, own.key])
        spot.confirmed = True
        self.spots.append(spot)
        return spot

    def _judged(self, number: int, place: Place) -> Finding | None:
        judged = self._judgements.get((place.key, self._evidence[number].model))
        if judged is None and place.mark.outline:
            self.unjudged.append((number, place))
        return judged

    def _main_spot(self, file: str) -> Spot | None:
        own = (x for x in self.spots if x.place.mark.file == file and not x.rejected)
        return next(own, None)

    def _reading_of(self, place: Place) -> int | None:
        """None while its image or its frame is not shown, or a paper's model reads it."""
        number, image = self._images.get(place.mark.file, (None, None))
        if number is None or image is None or self._evidence[number].classification:
            return None
        if image.frame != place.frame and place.frame:
            self.other_frames.add((place.mark.file, place.frame))
        return number if image.frame == place.frame else None

    def lesions(self, sides: Sequence[object]) -> list[list[Spot]]:
        """The marks in their groups. None spans two breasts, and no rejection spreads in one."""
        groups = defaultdict(list)
        for spot in sorted(self.spots, key=lambda spot: spot.group):
            groups[spot.group, sides[spot.reading], spot.rejected, spot.deleted].append(spot)
        return list(groups.values())

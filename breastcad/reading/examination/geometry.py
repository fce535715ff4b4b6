"""The report's terms that an outline's shape and place, and an image's lettering, give."""

import math
from collections import defaultdict
from collections.abc import Sequence

from breastcad.birads import clock_position
from breastcad.imaging.scan import View
from breastcad.reading.result.record import ImageFacts, Mark

POSITION = ("clock position", "location", "distance from the nipple")  # the fields that give it
_CENTRAL = 0.08  # of the breast's depth, on either side of the line back from the nipple
_MLO_SLOPE = math.tan(math.radians(20))  # in MLO that line climbs, to meet the muscle squarely
_THIRDS = ("anterior third", "middle third", "posterior third")


def terms_from(marks: Sequence[tuple[Mark, ImageFacts]]) -> dict[str, str]:
    """Of one lesion's marks in one modality."""
    if marks[0][1].kind.is_mammogram:
        return _location(
            [(i.view if i.oriented else None, m.from_nipple) for m, i in marks if m.from_nipple]
        )
    boxes = [(mark.box, image.stretch) for mark, image in marks if mark.outline]
    taller = [(y1 - y0) * stretch >= x1 - x0 for (x0, y0, x1, y1), stretch in boxes]
    terms = lettered_terms([image for _, image in marks])
    if taller:  # a mass that is taller than wide in any plane is not parallel
        terms["orientation"] = "not parallel" if any(taller) else "parallel"
    return terms


def lettered_terms(images: Sequence[ImageFacts]) -> dict[str, str]:
    """The position that is written on a lesion's images. Nothing that they differ on is given."""
    return {name: terms.pop() for name, terms in written_on(images).items() if len(terms) == 1}


def written_on(images: Sequence[ImageFacts]) -> dict[str, set[str]]:
    """Every term that the lettering gives, by its field."""
    written = defaultdict(set)
    for words in (image.lettering for image in images if image.lettering):
        if words.clock:
            written["clock position"].add(clock_position(words.clock))
        if words.quadrant or words.axilla:
            written["location"].add(words.quadrant or "axilla")
        if words.distance:
            written["distance from the nipple"].add(f"{words.distance:g} cm")
        if words.plane:
            written["plane"].add(words.plane)
    return written


def _location(places: Sequence[tuple[View | None, tuple[float, float]]]) -> dict[str, str]:
    """CC is hung with the outer half at the top."""
    if not places:
        return {}
    offsets = {
        view: above - behind * _MLO_SLOPE if view is View.MLO else above
        for view, (behind, above) in places
    }
    halves = {View.MLO: ("lower", "upper"), View.CC: ("inner", "outer")}
    words = [halves[v][offsets[v] > 0] for v in halves if abs(offsets.get(v, 0)) > _CENTRAL]
    depth = sum(behind for _, (behind, _) in places) / len(places)
    terms = {"depth": _THIRDS[min(max(int(3 * depth), 0), 2)]}
    if len(words) == 2:
        return terms | {"location": f"{words[0]} {words[1]} quadrant"}
    if words:
        return terms | {"location": words[0]}
    if offsets.keys() == halves.keys():
        return terms | {"location": "retroareolar" if depth < 1 / 3 else "central"}
    return terms

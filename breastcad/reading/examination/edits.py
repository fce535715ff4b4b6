"""The reader's edits as entries for the log. One that can't be right is refused, with the cause."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np

from breastcad.birads import BREAST_FIELDS, FINDING_FIELDS, parse_category
from breastcad.errors import RefusedError
from breastcad.imaging.kinds import Modality
from breastcad.imaging.scan import Scan
from breastcad.reading.examination import work
from breastcad.reading.examination.breast import Breast
from breastcad.reading.examination.geometry import POSITION
from breastcad.reading.examination.lesions import Lesion
from breastcad.reading.examination.replay import is_over
from breastcad.reading.examination.work import Entry, Place, Ruling
from breastcad.reading.result.marks import measured_mark
from breastcad.reading.result.record import Point

UNITS = {"size": "mm", "distance from the nipple": "cm"}  # of numbers that are typed without one
_SAYS_THE_SAME = {"clock position": "location", "location": "clock position"}
_SMALLEST_OUTLINE = 16  # square pixels
_SLIP = 0.03  # an outline with less of the old one's area is a slip of the mouse
_FINEST_MM, _COARSEST_MM = 0.005, 2  # a pixel's side


def rule(lesion: Lesion, ruling: Ruling) -> Entry:
    if ruling == "unconfirm" and lesion.pointed:
        raise RefusedError(f"You added finding {lesion.number}, so reject it instead.")
    return work.Ruled(lesion.places, ruling)


def redraw(lesion: Lesion, scan: Scan, outline: Sequence[Point]) -> work.Outlined:
    """`scan` is the image that has the mark."""
    old = next((place for place in lesion.places if place.mark.file == scan.name), None)
    if old is None:
        raise RefusedError(f"Finding {lesion.number} is not on that image.")
    drawn = np.array(outline, np.float32).reshape(-1, 2).clip(0, scan.pixels.shape[::-1])
    drawn = drawn.astype(np.float32)
    before = cv2.contourArea(np.array(old.mark.outline, np.float32)) if old.mark.outline else 0
    if len(drawn) < 3 or not cv2.contourArea(drawn) >= max(_SMALLEST_OUTLINE, _SLIP * before):
        raise RefusedError("That outline encloses nothing. Draw all the way round the finding.")
    points = cv2.approxPolyDP(drawn, 0.5, closed=True)[:, 0].astype(float)
    x, y = points.mean(0).astype(int).tolist()
    measured = measured_mark(scan, points, (x, y))
    kept = {name: getattr(old.mark, name) for name in ("score", "found_at", "from_nipple")}
    new = replace(measured, redrawn=True, prompted=True, **kept)
    first = next((mark for mark in lesion.originals if mark.file == scan.name), old.mark)
    if not is_over(new, first):
        raise RefusedError(
            f"That outline lies away from finding {lesion.number}. To add a finding there, click "
            "it or shift-drag a box round it."
        )
    return work.Outlined(Place(new, old.frame), old)


def describe(lesion: Lesion, modality: Modality, name: str, term: str) -> list[Entry]:
    """An empty term strikes the suggested one, and the suggested one hands the field back.

    The reader's clock position strikes a quadrant that was read from the image, and the reverse, as
    the two might contradict each other.
    """
    term = _checked(FINDING_FIELDS[modality], name, term)
    if name in UNITS and re.fullmatch(r"[\d.,x×*\s-]*\d", term):
        term += f" {UNITS[name]}"
    suggested, places = lesion.suggested(modality), lesion.places_in(modality)
    if term == suggested.get(name, ""):
        return [work.Described(places, name, None)]
    entries: list[Entry] = [work.Described(places, name, term)]
    other = _SAYS_THE_SAME.get(name, "")
    if term and other in suggested and lesion.terms(modality).get(other) == suggested[other]:
        entries.append(work.Described(places, other, ""))
    return entries


def categorise(lesion: Lesion, category: str) -> Entry:
    given = parse_category(category) if category else None
    return work.Described(lesion.places, work.CATEGORY, given)


def note(breast: Breast, name: str, term: str) -> Entry:
    """A field about the whole breast, such as its density."""
    term = _checked({k: v for own in BREAST_FIELDS.values() for k, v in own.items()}, name, term)
    own = breast.suggested_fields.get(name, "")
    return work.Noted(breast.files, name, None if term == own else term)


def scale(scan: Scan, pixels: float, millimetres: float) -> Entry:
    """From a line of known length, on an image whose file gives no scale."""
    if scan.has_scale:
        raise RefusedError(f"{scan.name} has a scale of its own.")
    if not (pixels > 0 and _FINEST_MM <= (each := millimetres / pixels) <= _COARSEST_MM):
        raise RefusedError(
            f"A line of {pixels:.0f} pixels can't be {millimetres:g} mm long. Draw it along the "
            "image's ruler, and give its length in millimetres."
        )
    return work.Scaled((scan.name,), round(each, 6))


def group(*lesions: Lesion) -> Entry:
    if cause := why_not_one(*lesions):
        raise RefusedError(cause)
    return work.Grouped(tuple(place for lesion in lesions for place in lesion.places))


def why_not_one(*lesions: Lesion) -> str:
    files = [place.mark.file for lesion in lesions for place in lesion.places]
    mammograms = (x for each in lesions for r, x in each.summaries if r.modality is Modality.CESM)
    if {lesion.side for lesion in lesions} > {None}:
        return "Give both images their side first, so that no two breasts are joined."
    if len({lesion.side for lesion in lesions}) > 1:
        return "Those findings are in different breasts. If they are not, correct the side first."
    if len(set(files)) < len(files):
        return "Only findings on different images can be one lesion."
    if len({listed.finding.non_enhancing for listed in mammograms}) > 1:
        return "A mass that does not enhance can't be joined with one that does."
    if any(lesion.rejected for lesion in lesions):
        return "Restore the rejected finding before you join it."
    return ""


def likely_one(breast: Breast) -> list[Lesion]:
    """The ultrasound lesions that may be offered as one, for the reader to join in one click.

    Their side must be known, each must be alone on its images, and none may be placed elsewhere.
    Where several are flagged, the others are left out of the offer.
    """
    lesions = [x for x in breast.lesions if x.is_lesion and x.places_in(Modality.ULTRASOUND)]
    files = [place.mark.file for lesion in lesions for place in lesion.places]
    by_place: dict[tuple[str, ...], list[Lesion]] = {}
    for lesion in lesions:
        if all(files.count(place.mark.file) == 1 for place in lesion.places):
            terms = lesion.terms(Modality.ULTRASOUND)
            by_place.setdefault(tuple(terms.get(name, "") for name in POSITION), []).append(lesion)
    offered = (own for own in by_place.values() if len(own) > 1 and not why_not_one(*own))
    alike = next(offered, []) if breast.side else []
    flagged = [lesion for lesion in alike if lesion.flagged]
    return flagged if len(flagged) > 1 else alike


def part(lesion: Lesion, file: str) -> Entry:
    """Its mark on that image becomes the breast's last finding."""
    places = tuple(place for place in lesion.places if place.mark.file == file)
    if not 0 < len(places) < len(lesion.places):
        raise RefusedError(f"Finding {lesion.number} is not on that image and another.")
    return work.Parted(places)


def _checked(fields: Mapping[str, tuple[str, ...]], name: str, term: str) -> str:
    term = " ".join(term.split())
    if name not in fields:
        raise RefusedError(f"The report has no field '{name}'.")
    if term and fields[name] and term not in fields[name]:
        raise RefusedError(f"'{term}' is not a {name} ({', '.join(fields[name])}).")
    return term

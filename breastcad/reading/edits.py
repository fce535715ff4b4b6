"""What a reader can change in a reading. Each edit returns a new one, and runs no model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np

from breastcad.errors import RefusedError
from breastcad.imaging.kinds import Modality
from breastcad.reading.call import Listed
from breastcad.reading.lexicon import CASE_FIELDS, FINDING_FIELDS
from breastcad.reading.marks import at_readers_scales, measured_mark
from breastcad.reading.record import Finding, Point
from breastcad.reading.result import Reading

_SMALLEST_OUTLINE = 16  # square pixels
_FINEST_MM, _COARSEST_MM = 0.005, 2  # a pixel's side


def listed_as(reading: Reading, number: int) -> Listed:
    if not 1 <= number <= len(reading.call.findings):
        raise RefusedError(f"There is no finding {number}.")
    return reading.call.findings[number - 1]


def reject(reading: Reading, number: int, rejected: bool = True) -> Reading:
    """The finding keeps its number, so that it can be restored."""
    listed = listed_as(reading, number)
    return with_finding(reading, listed, replace(listed.finding, rejected=rejected))


def confirm(reading: Reading, number: int, confirmed: bool = True) -> Reading:
    """Say that a finding is a lesion, or leave that question to the model again."""
    listed = listed_as(reading, number)
    if not confirmed and listed.finding.pointed:
        raise RefusedError(f"You added finding {number}, so it can only be rejected.")
    return with_finding(reading, listed, replace(listed.finding, confirmed=confirmed))


def redraw(reading: Reading, number: int, file: str, outline: Sequence[Point]) -> Reading:
    """The finding is confirmed, and sized by the new outline. `pointer.redraw` judges it too."""
    listed = listed_as(reading, number)
    old = next((mark for mark in listed.finding.marks if reading.shows(mark, file)), None)
    if old is None:
        raise RefusedError(f"Finding {number} is not on that image.")
    scan = next(picture.scan for picture in reading.pictures if picture.scan.name == old.file)
    drawn = np.array(outline, np.float32).reshape(-1, 2).clip(0, scan.pixels.shape[::-1])
    drawn = drawn.astype(np.float32)
    if len(drawn) < 3 or not cv2.contourArea(drawn) >= _SMALLEST_OUTLINE:
        raise RefusedError("That outline encloses nothing. Draw all the way round the finding.")
    points = cv2.approxPolyDP(drawn, 0.5, closed=True)[:, 0].astype(float)
    x, y = points.mean(0).astype(int).tolist()
    new = measured_mark(scan, points, (x, y))
    new = replace(new, score=old.score, redrawn=True, found_at=old.found_at)
    marks = tuple(new if mark is old else mark for mark in listed.finding.marks)
    redrawn = replace(listed.finding, marks=marks, confirmed=True)
    return at_readers_scales(with_finding(reading, listed, redrawn))


def set_scale(reading: Reading, file: str, pixels: float, millimetres: float) -> Reading:
    """From a line of known length, on an image whose file gives no scale."""
    file = reading.marked_image(file)
    scan = next(picture.scan for picture in reading.pictures if picture.scan.name == file)
    if scan.has_scale:
        raise RefusedError(f"{file} has a scale of its own.")
    if not (pixels > 0 and _FINEST_MM <= (scale := millimetres / pixels) <= _COARSEST_MM):
        raise RefusedError(
            f"A line of {pixels:.0f} pixels can't be {millimetres:g} mm long. Draw it along the "
            "image's ruler, and give its length in millimetres."
        )
    scales = reading.reader_scales | {file: round(scale, 6)}
    return at_readers_scales(replace(reading, reader_scales=scales))


def set_term(reading: Reading, number: int, name: str, term: str) -> Reading:
    """An empty term strikes the model's, and the model's own term hands the field back to it."""
    listed = listed_as(reading, number)
    own = listed.finding.terms.get(name, "") if listed.seen or listed.finding.is_given else ""
    terms = _edited(listed.finding.reader_terms, FINDING_FIELDS, reading, name, term, own)
    return with_finding(reading, listed, replace(listed.finding, reader_terms=terms))


def set_field(reading: Reading, name: str, term: str) -> Reading:
    """A field about the whole case, such as its side."""
    own = reading.suggested_fields.get(name, "")
    own = reading.side.name.lower() if name == "side" and reading.side else own
    fields = _edited(reading.reader_fields, CASE_FIELDS, reading, name, term, own)
    return replace(reading, reader_fields=fields)


def split(reading: Reading, number: int) -> Reading:
    """Part a CESM finding's two views. The second becomes the last finding."""
    listed = listed_as(reading, number)
    if reading.modality is not Modality.CESM or len(listed.finding.marks) < 2:
        raise RefusedError(f"Finding {number} is not on two mammographic views.")
    first, second = (
        replace(listed.finding, marks=(mark,), regrouped=True) for mark in listed.finding.marks
    )
    reading = with_finding(reading, listed, first)
    return replace(reading, candidates=(*reading.candidates, second))


def join(reading: Reading, number: int, other: int) -> Reading:
    """Make one CESM finding of two on different views. It takes the lower number."""
    first, second = (listed_as(reading, each) for each in sorted((number, other)))
    marks = (*first.finding.marks, *second.finding.marks)
    if reading.modality is not Modality.CESM or len({mark.file for mark in marks}) < len(marks):
        raise RefusedError("Only findings on different mammographic views can be joined.")
    if first.finding.non_enhancing != second.finding.non_enhancing:
        raise RefusedError("A mass that does not enhance can't be joined with one that does.")
    if first.finding.rejected or second.finding.rejected:
        raise RefusedError("Restore the rejected finding before you join it.")
    joined = replace(
        first.finding,
        marks=marks,
        importance=max(first.finding.importance, second.finding.importance),
        regrouped=True,
        confirmed=first.finding.confirmed or second.finding.confirmed,
        reader_terms=second.finding.reader_terms | first.finding.reader_terms,
    )
    kept = with_finding(reading, first, joined).candidates
    return replace(reading, candidates=(*kept[: second.index], *kept[second.index + 1 :]))


def with_finding(reading: Reading, listed: Listed, finding: Finding) -> Reading:
    before, after = reading.candidates[: listed.index], reading.candidates[listed.index + 1 :]
    return replace(reading, candidates=(*before, finding, *after))


def _edited(
    edits: dict[str, str],
    fields: Mapping[Modality, Mapping[str, tuple[str, ...]]],
    reading: Reading,
    name: str,
    term: str,
    own: str,
) -> dict[str, str]:
    term, known = " ".join(term.split()), fields[reading.modality] if reading.modality else {}
    if name not in known:
        raise RefusedError(f"The report has no field '{name}'.")
    if term and known[name] and term not in known[name]:
        raise RefusedError(f"'{term}' is not a {name} ({', '.join(known[name])}).")
    others = {key: value for key, value in edits.items() if key != name}
    return others if term == own else others | {name: term}

"""Go back to a reading's features: to judge a place that a reader gives, or to explain a finding.

Whatever a reader clicks, boxes or outlines is a lesion. It is always outlined and judged.
"""

from collections.abc import Sequence
from dataclasses import replace

from breastcad.errors import RefusedError
from breastcad.explainability.evidence import evidence_map
from breastcad.imaging.collect import Source
from breastcad.imaging.scan import Corners, Floats
from breastcad.models.lock import MODELS
from breastcad.reading import assemble, edits
from breastcad.reading.call import Listed
from breastcad.reading.cesm import judge_region
from breastcad.reading.marks import at_readers_scales
from breastcad.reading.places import as_pointed, is_under, region_in, region_of, same_place
from breastcad.reading.record import Finding, Point
from breastcad.reading.result import Picture, Reading
from breastcad.reading.ultrasound import as_one_lesion, judge_regions


@MODELS.held()
def point_at(reading: Reading, file: str, box: Corners) -> tuple[Reading, int]:
    """The reading with a confirmed finding there, and that finding's number.

    `box` is in the original's pixels, and of no size for a click. A finding that is listed there
    already is confirmed, and in ultrasound a box outlines it afresh.
    """
    picture = _read_picture(reading, file)
    model, file, clicked = picture.model, picture.scan.name, box[:2] == box[2:]
    assert model is not None
    marks = [
        (x, mark) for x in reading.call.findings for mark in x.finding.marks if mark.file == file
    ]
    marks.sort(key=lambda pair: pair[0].finding.rejected)
    if clicked and (under := next((x for x, mark in marks if is_under(mark, *box[:2])), None)):
        return _confirmed(reading, under, under.finding), under.number
    if again := next((x for x, mark in marks if mark.found_at == box), None):
        return _confirmed(reading, again, again.finding), again.number

    region = region_in(picture, box)
    new = assemble.mark_of(region, picture, 0)
    for listed, old in marks:
        if same_place(old, new):
            finding = listed.finding
            if not (clicked or old.redrawn or picture.kind.is_mammogram):
                new = replace(new, score=old.score, found_at=old.found_at if new.prompted else box)
                outlined = tuple(new if mark is old else mark for mark in finding.marks)
                finding = _judged_anew(reading, replace(finding, marks=outlined))
            return _confirmed(reading, listed, finding), listed.number

    if picture.kind.is_mammogram:
        finding = judge_region(model, picture, region)
    else:
        finding = judge_regions(model, picture, [region])[0].finding
    reading = replace(reading, candidates=(*reading.candidates, as_pointed(finding, box)))
    return at_readers_scales(reading), reading.call.findings[-1].number


def with_boxes_on_breast(reading: Reading, sources: Sequence[Source]) -> Reading:
    """Each boxed mark comes first, as a pointed one does, even if the model had found it."""
    for file, box in ((source.name, box) for source in sources for box in source.boxes):
        reading, number = point_at(reading, file, box)
        listed = edits.listed_as(reading, number)
        own = reading.marked_image(file)
        marks = tuple(replace(m, score=1) if m.file == own else m for m in listed.finding.marks)
        reading = edits.with_finding(reading, listed, replace(listed.finding, marks=marks))
    return reading


@MODELS.held()
def redraw(reading: Reading, number: int, file: str, outline: Sequence[Point]) -> Reading:
    """An ultrasound finding is judged by its new outline, if its own model is still at hand."""
    reading = edits.redraw(reading, number, file, outline)
    listed = edits.listed_as(reading, number)
    if listed.finding.chances is None or not all(picture.located for picture in reading.pictures):
        return reading
    marks = tuple(replace(m, prompted=m.prompted or m.file == file) for m in listed.finding.marks)
    return _confirmed(reading, listed, _judged_anew(reading, replace(listed.finding, marks=marks)))


@MODELS.held()
def evidence_of(reading: Reading, number: int) -> dict[str, Floats]:
    """For each file, the finding's map over the model's square: -1 against malignancy, 1 for it."""
    listed, maps = edits.listed_as(reading, number), {}
    if reading.rules is None or not listed.stands or not any(p.located for p in reading.pictures):
        return {}
    for mark in listed.finding.marks:
        picture = _read_picture(reading, mark.file)
        assert picture.located is not None and picture.model is not None
        ensemble, region = picture.model.ensemble, region_of(picture, mark)
        if picture.kind.is_mammogram:
            examined = ensemble.examine_mark(picture.located, region)
        else:
            (examined,) = ensemble.examine_lesions(picture.located, [region], picture.framing)
        maps[mark.file] = evidence_map(ensemble.heads, examined)
    return maps | {i.file: maps[i.marks_of] for i in reading.images if i.marks_of in maps}


def _judged_anew(reading: Reading, finding: Finding) -> Finding:
    """It keeps its importance, so that it stays listed whatever the model makes of it now."""
    views, model = [], reading.pictures[0].model
    assert model is not None
    for mark in finding.marks:
        picture = _read_picture(reading, mark.file)
        views += judge_regions(model, picture, [region_of(picture, mark)])
    judged = as_one_lesion(model, views)
    return replace(finding, chances=judged.chances, terms=judged.terms)


def _confirmed(reading: Reading, listed: Listed, finding: Finding) -> Reading:
    finding = replace(finding, confirmed=True, rejected=False)
    if finding == listed.finding:
        return reading
    return at_readers_scales(edits.with_finding(reading, listed, finding))


def _read_picture(reading: Reading, file: str) -> Picture:
    file = reading.marked_image(file)
    picture = next((p for p in reading.pictures if p.scan.name == file), None)
    if picture is None or reading.rules is None:
        raise RefusedError("Pointing needs a model that judges lesions, and one of its images.")
    if picture.model is None or picture.model.bundle.title != reading.model:
        raise RefusedError("Another version of the model read this case, so this one adds nothing.")
    if picture.located is None:
        raise RefusedError(f"Point on the {reading.images[0].kind} image, which gives the score.")
    return picture

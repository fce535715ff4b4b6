"""Go back to a reading's features: to add a finding that a reader points at, or to explain one."""

from dataclasses import replace

import cv2
import numpy as np

from breastcad.errors import RefusedError
from breastcad.explainability.evidence import evidence_map
from breastcad.explainability.regions import Region, region_at
from breastcad.imaging.scan import Floats
from breastcad.models.lock import MODELS
from breastcad.reading.cesm import judge_region
from breastcad.reading.edits import listed_as
from breastcad.reading.marks import at_readers_scales
from breastcad.reading.record import Corners, Mark
from breastcad.reading.result import Picture, Reading
from breastcad.reading.ultrasound import judge_regions


@MODELS.held()
def point_at(reading: Reading, file: str, box: Corners) -> tuple[Reading, int]:
    """The reading with a finding there, and that finding's number. Nothing else in it changes.

    `box` is in the original's pixels, and of no size for a click.
    """
    picture = _read_picture(reading, file)
    x, y, clicked = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, box[:2] == box[2:]
    if clicked and (number := _finding_under(reading, picture.scan.name, x, y)):
        return reading, number
    for listed in reading.call.findings:  # the same box twice is one finding
        if any((m.file, m.found_at) == (picture.scan.name, box) for m in listed.finding.marks):
            return reading, listed.number
    region, model = _region(picture, box), picture.model
    assert model is not None
    if picture.kind.is_mammogram:
        finding = judge_region(model, picture, region)
    else:
        finding = judge_regions(model, picture, [region])[0].finding
    mark = replace(finding.marks[0], found_at=box)
    if reading.rules and not reading.rules.shows(finding.importance):
        column, row = int(x), int(y)  # the model sees nothing, so there is nothing to outline
        mark = Mark(mark.file, column, row, (column, row, column + 1, row + 1), 0, (), found_at=box)
    elif number := _finding_under(reading, mark.file, mark.x, mark.y):
        return reading, number  # the lesion is listed already
    added = replace(finding, marks=(mark,), pointed=True)
    reading = at_readers_scales(replace(reading, candidates=(*reading.candidates, added)))
    return reading, reading.call.findings[-1].number


@MODELS.held()
def evidence_of(reading: Reading, number: int) -> dict[str, Floats]:
    """For each file, the finding's map over the model's square: -1 against malignancy, 1 for it."""
    listed, maps = listed_as(reading, number), {}
    if reading.rules is None or not listed.seen or not any(p.located for p in reading.pictures):
        return {}
    for mark in listed.finding.marks:
        picture = _read_picture(reading, mark.file)
        assert picture.located is not None and picture.model is not None
        ensemble, region = picture.model.ensemble, _region(picture, mark.found_at)
        if picture.kind.is_mammogram:
            examined = ensemble.examine_mark(picture.located, region)
        else:
            (examined,) = ensemble.examine_lesions(picture.located, [region], picture.framing)
        maps[mark.file] = evidence_map(ensemble.heads, examined)
    return maps | {i.file: maps[i.marks_of] for i in reading.images if i.marks_of in maps}


def _read_picture(reading: Reading, file: str) -> Picture:
    file = reading.marked_image(file)
    picture = next((p for p in reading.pictures if p.scan.name == file), None)
    if picture is None or reading.rules is None:
        raise RefusedError("Pointing needs a reading with a probability, and one of its images.")
    if picture.model is None or picture.model.bundle.title != reading.model:
        raise RefusedError("Another version of the model read this case, so this one adds nothing.")
    if picture.located is None:
        raise RefusedError("Point on the recombined image: the model reads that one.")
    return picture


def _region(picture: Picture, box: Corners) -> Region:
    assert picture.located is not None
    (u0, v0), (u1, v1) = (picture.framing.point_to_square(*box[i : i + 2]) for i in (0, 2))
    (u0, u1), (v0, v1) = sorted((u0, u1)), sorted((v0, v1))
    if not (u1 >= 0 and v1 >= 0 and u0 <= 1 and v0 <= 1):
        raise RefusedError("That spot is outside the part of the image that the model reads.")
    return region_at(picture.located.logits.numpy(), (u0, v0, u1, v1))


def _finding_under(reading: Reading, file: str, x: float, y: float) -> int | None:
    """A rejected finding counts too, so that it is restored rather than listed twice."""
    for listed in reading.call.findings:
        for mark in (each for each in listed.finding.marks if each.file == file):
            outline = np.array(mark.outline or [(mark.x, mark.y)], np.float32)
            if cv2.pointPolygonTest(outline, (float(x), float(y)), measureDist=True) >= -3:
                return listed.number
    return None

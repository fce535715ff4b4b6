"""Go back to a reading's features, to judge a place that a reader gives or to explain a finding."""

from dataclasses import replace

from breastcad.errors import RefusedError
from breastcad.explainability.evidence import evidence_map
from breastcad.explainability.regions import Region
from breastcad.imaging.scan import Corners, Floats
from breastcad.models import scoring
from breastcad.models.lock import MODELS
from breastcad.reading.inference.cesm import judge_region
from breastcad.reading.inference.places import region_in, region_of
from breastcad.reading.inference.ultrasound import judge_regions
from breastcad.reading.result.call import ShownFinding
from breastcad.reading.result.reading import Picture, Reading
from breastcad.reading.result.record import Finding, Mark


@MODELS.held()
def judge_place(reading: Reading, file: str, box: Corners) -> Finding:
    """Outline and judge what a box encloses, or what a box of no size lands on."""
    picture = _read_picture(reading, file)
    return _judged(picture, region_in(picture, box))


@MODELS.held()
def judge_outline(reading: Reading, mark: Mark) -> Finding:
    picture = _read_picture(reading, mark.file)
    return _judged(picture, region_of(picture, replace(mark, prompted=True)))


@MODELS.held()
def evidence_of(reading: Reading, listed: ShownFinding) -> dict[str, Floats]:
    """For each file, the finding's map over the model's square: -1 against malignancy, 1 for it."""
    maps = {}
    if reading.rules is None or not listed.stands or not any(p.located for p in reading.pictures):
        return {}
    for mark in listed.finding.marks:
        picture = _read_picture(reading, mark.file)
        assert picture.located is not None and picture.model is not None
        ensemble, region = picture.model.ensemble, region_of(picture, mark)
        if picture.kind.is_mammogram:
            examined = ensemble.examine_mark(picture.located, region)
        else:
            place = scoring.Place(picture.located, region, picture.framing.aspect)
            (examined,) = scoring.examine_lesions([place], ensemble.close_up)
        maps[mark.file] = evidence_map(ensemble.heads, examined)
    return maps | {i.file: maps[i.marks_of] for i in reading.images if i.marks_of in maps}


def _judged(picture: Picture, region: Region) -> Finding:
    assert picture.model is not None
    if picture.kind.is_mammogram:
        return judge_region(picture.model, picture, region)
    return judge_regions(picture.model, picture, [region])[0].finding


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

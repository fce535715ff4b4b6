"""The Secondary Capture: a copy of the image with the result drawn on, for any viewer."""

import cv2
import highdicom as hd
from pydicom import Dataset

from breastcad.export.dicom.source import SourceImage
from breastcad.export.dicom.uids import Uids
from breastcad.export.overlay import OUTLINE, draw_overlay
from breastcad.export.text import score, sentence
from breastcad.imaging.dicom.tags import OWN_MANUFACTURER
from breastcad.imaging.scan import Pixels
from breastcad.reading.result.headline import CONSPICUOUS, DEFERRED, NOTHING_MARKED
from breastcad.reading.result.reading import NOTICE, Reading

_LARGEST = 2560  # pixels. The capture only points at the original, which keeps its detail.


def legend(reading: Reading) -> tuple[str, str]:
    """The two lines that go on an image."""
    result = CONSPICUOUS.capitalize()
    if not reading.only_marks:
        unscored = NOTHING_MARKED
        if reading.call.standing:
            unscored = "The model has no score for what is marked."
        elif reading.call.non_enhancing:
            unscored = "A mass that may not enhance."
        result = sentence(score(reading)) or unscored
        if reading.defer:
            result += f" {DEFERRED}"
    return result, f"BreastCAD: {NOTICE}"


def capture(reading: Reading, source: SourceImage, number: int, uids: Uids) -> Dataset:
    scale = 1.0
    while scale * max(source.picture.scan.pixels.shape) > _LARGEST:
        scale /= 2
    pixels = draw_overlay(reading, source.picture, scale=scale)
    for row, words in enumerate(reversed(legend(reading)), 1):
        _write_from_bottom(pixels, row, words)
    image = hd.sc.SCImage.from_ref_dataset(
        source.header,
        pixels,
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        series_instance_uid=uids("overlay series"),
        series_number=9002,
        sop_instance_uid=uids(f"overlay {number}"),
        instance_number=number,
        manufacturer=OWN_MANUFACTURER,
        patient_orientation=("L", "F"),
        series_description="BreastCAD overlay (research use only)",
    )
    image.copy_patient_and_study_information(source.header)  # the issuer of the ID among it
    # highdicom insists on an orientation. The source's is true unless the picture was turned.
    stated = source.header.get("PatientOrientation")
    image.add_new("PatientOrientation", "CS", stated if source.is_upright else None)
    image.BodyPartExamined, image.Laterality = "BREAST", str(reading.side or "")
    image.BurnedInAnnotation = "YES"  # any text in the source's pixels is still there
    return image


def _write_from_bottom(pixels: Pixels, row: int, words: str) -> None:
    scale, font = pixels.shape[1] / 900, cv2.FONT_HERSHEY_SIMPLEX
    place = (round(12 * scale), pixels.shape[0] - round((30 * row - 16) * scale))
    size = min(0.7, 870 / cv2.getTextSize(words, font, 1, 2)[0][0]) * scale
    for colour, weight in (((0, 0, 0), 5), (OUTLINE, 1.5)):
        thickness = max(1, round(weight * scale))
        cv2.putText(pixels, words, place, font, size, colour, thickness, cv2.LINE_AA)

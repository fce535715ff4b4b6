from dataclasses import astuple

import cv2
import numpy as np
import pytest

from breastcad.imaging.kinds import Modality
from breastcad.imaging.load import load_scan
from breastcad.imaging.phantoms import ultrasound_phantom
from breastcad.preprocessing.calipers import measured_boxes
from breastcad.preprocessing.prepare import prepare
from breastcad.training.datasets.ultrasound import load_breast, load_bus_uclm

PLUS, CROSS = cv2.MARKER_CROSS, cv2.MARKER_TILTED_CROSS


def boxes_from(*crosses, size=13):
    pixels = ultrasound_phantom(False) // 2
    for x, y, style in crosses:
        cv2.drawMarker(pixels, (x, y), (255,), style, size)
    return [astuple(box) for box in measured_boxes(pixels)]


@pytest.mark.parametrize("size", [9, 13, 25])
def test_two_diameters_give_one_box_a_little_larger_than_they_are(size):
    ends = (200, 180, PLUS), (400, 200, PLUS), (300, 140, CROSS), (310, 240, CROSS)
    assert boxes_from(*ends, size=size) == [(180, 130, 420, 250)]


def test_two_lesions_with_a_diameter_each_stay_apart():
    ends = (60, 300, PLUS), (160, 300, PLUS), (400, 320, CROSS), (500, 320, CROSS)
    assert sorted(boxes_from(*ends)) == [(50, 258, 170, 342), (390, 278, 510, 362)]


def test_a_cursor_lettering_and_a_doppler_box_measure_nothing():
    assert boxes_from((200, 180, PLUS)) == []
    pixels = ultrasound_phantom(False)
    cv2.rectangle(pixels, (100, 60), (480, 330), (255,))
    for row, words in enumerate(("RT AXILLA", "LT BREAST 2:00 4 CM FN")):
        cv2.putText(pixels, words, (30, 390 + 30 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,))
    assert measured_boxes(pixels) == []


def test_real_calipers_are_found_round_their_lesions_and_none_is_imagined(data):
    def centres(sample):
        pixels = load_scan(sample.path).pixels
        crop = prepare(pixels, sample.kind.modality).framing.box
        boxes = [box.moved_into(crop) for box in measured_boxes(pixels[crop.slices])]
        mask = sample.mask(pixels.shape)
        return [bool(mask[(b.y0 + b.y1) // 2, (b.x0 + b.x1) // 2]) for b in boxes]

    # The set's flag is also on images whose only marks are an arrow or a Doppler box.
    marked = [s for s in load_bus_uclm(data) if s.facts["calipers"] and s.label != "normal"]
    assert np.mean([any(centres(sample)) for sample in marked[::2]]) > 0.65
    assert not any(centres(sample) for sample in load_breast(data)[::10])


def test_a_real_doppler_box_is_no_pair_of_calipers_but_those_inside_it_are_found(data):
    def count(name):
        pixels = load_scan(next(data.rglob(f"images/{name}.*"))).pixels
        return len(measured_boxes(pixels[prepare(pixels, Modality.ULTRASOUND).framing.box.slices]))

    assert not any(map(count, ("HUBL_006", "FUHI_004", "FUHI_009", "KIFO_008", "MENE_004")))
    assert [count(name) for name in ("COPE_016", "DAPA_029", "FLKA_005")] == [1, 1, 1]

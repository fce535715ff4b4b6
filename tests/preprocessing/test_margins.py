import cv2
import numpy as np
import pytest

from breastcad.imaging.kinds import Kind, Modality
from breastcad.imaging.phantoms import cesm_phantom, ultrasound_phantom
from breastcad.imaging.scan import Box, View
from breastcad.preprocessing.margins import inside_margins
from breastcad.preprocessing.prepare import prepare

PICTURES = {
    Modality.ULTRASOUND: ultrasound_phantom(),
    Modality.CESM: cesm_phantom(Kind.RECOMBINED, View.MLO)[::2, ::-2].copy(),
}


def pad(picture, widths, level):
    return np.pad(picture, widths, constant_values=level)


def with_title(picture, level):
    titled = pad(picture, ((43, 0), (0, 0)), level)
    return cv2.putText(titled, "GENERAL HOSPITAL 12345", (8, 30), 0, 0.7, 255 * (level < 128), 2)


SURROUNDS = {
    "page": lambda p, level: pad(p, ((200, 300), (150, 90)), level),
    "thin frame": lambda p, level: pad(p, 1, level),
    "strip on the left": lambda p, level: pad(p, ((0, 0), (20, 0)), level),
    "strip on the right": lambda p, level: pad(p, ((0, 0), (0, 20)), level),
    "title bar": with_title,
    "two strips": lambda p, level: pad(pad(p, ((0, 30), (0, 0)), level), ((0, 0), (25, 0)), 170),
    "frame on black on a page": lambda p, level: pad(pad(pad(p, 12, level), 30, 0), 20, 255),
}


@pytest.mark.parametrize("modality", PICTURES)
@pytest.mark.parametrize("surround", SURROUNDS)
def test_a_margin_of_any_brightness_changes_nothing(surround, modality):
    plain = prepare(PICTURES[modality], modality)
    for level in (12, 62, 128, 255):
        framed = prepare(SURROUNDS[surround](PICTURES[modality], level), modality)
        assert framed.framing.mirrored == plain.framing.mirrored, level
        assert np.array_equal(framed.square, plain.square), level


@pytest.mark.parametrize("level", [30, 128, 255])
def test_a_margin_is_found_through_compression(level):
    picture = PICTURES[Modality.CESM]
    stream = cv2.imencode(".jpg", pad(picture, 37, level), [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    found = inside_margins(cv2.imdecode(stream, cv2.IMREAD_GRAYSCALE))
    assert found == Box(37, 37, 37 + picture.shape[1], 37 + picture.shape[0])


def test_a_grey_background_is_no_margin_to_cut_a_breast_by():
    picture = np.maximum(PICTURES[Modality.CESM], 30)
    assert inside_margins(picture) == Box(0, 0, *picture.shape[::-1])


@pytest.mark.parametrize(
    "stem", ["case005", "bus_0620-l", "bus_1001-r", "bus_1064-l", "DAPA_010", "P4_L_CM_MLO"]
)
def test_bright_skin_and_plain_deep_tissue_are_no_margin(stem, real_pixels):
    picture = real_pixels(stem)
    assert inside_margins(picture) == Box(0, 0, *picture.shape[::-1])

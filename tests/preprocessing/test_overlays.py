import cv2
import numpy as np
import pytest

from breastcad.imaging.kinds import Modality
from breastcad.imaging.phantoms import ultrasound_phantom
from breastcad.preprocessing.overlays import without_overlays
from breastcad.preprocessing.prepare import CLEANED_FIELD, prepare, square_for
from breastcad.training import burn_in
from breastcad.training.datasets.ultrasound import BREAST, load_ultrasound

PLAIN = ultrasound_phantom()
LESION = cv2.ellipse(np.zeros_like(PLAIN), (290, 185), (95, 52), 0, 0, 360, 255, -1)
MEASURED = burn_in.burn(PLAIN, LESION, burn_in.BurnIn(burn_in.Calipers()))


def apart(one, other):
    return cv2.absdiff(one, other).sum()


@pytest.mark.parametrize("quality", [100, 85])
def test_calipers_are_painted_out_of_a_jpeg_too(quality):
    plain, measured = (
        cv2.imdecode(cv2.imencode(".jpg", each, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 0)
        for each in (PLAIN, MEASURED)
    )
    ink = MEASURED != PLAIN
    assert apart(without_overlays(measured)[ink], plain[ink]) < apart(measured, plain) / 5


def test_tissue_and_a_calcification_are_left_alone():
    speck = np.zeros(PLAIN.shape, np.float32)
    speck[185, 290] = 1
    speck = cv2.GaussianBlur(speck, (0, 0), sigmaX=2.5, sigmaY=1)
    calcified = cv2.add(PLAIN, (140 * speck / speck.max()).astype(np.uint8))
    assert np.array_equal(without_overlays(calcified), calcified)


def test_no_pixel_of_a_real_unmeasured_lesion_is_touched(data):
    lesions = [s for s in load_ultrasound(data) if s.source == BREAST and s.label != "normal"]
    assert len(lesions) > 200
    for sample in lesions:
        pixels = sample.pixels()
        inside = sample.mask(pixels.shape) > 0
        assert np.array_equal(without_overlays(pixels)[inside], pixels[inside]), sample.name


def test_a_bundle_that_learnt_with_overlays_still_gets_them():
    both = (PLAIN, MEASURED)
    as_it_is, cleaned = (
        cv2.absdiff(*(square_for(name, x, prepare(x, Modality.ULTRASOUND)) for x in both)).max()
        for name in ("ultrasound-field-1", CLEANED_FIELD)
    )
    assert as_it_is > 150 > cleaned


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (3000, 4000)])
def test_any_size_will_do(shape):
    assert without_overlays(cv2.resize(MEASURED, shape[::-1])).shape == shape

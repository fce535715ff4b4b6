import cv2
import numpy as np
import pytest
from PIL import Image

from breastcad.errors import RefusedError
from breastcad.imaging.kinds import Kind
from breastcad.imaging.load import load_scan
from breastcad.imaging.phantoms import cesm_phantom, ultrasound_phantom
from breastcad.imaging.scan import View
from tests.forms import deep, dicom, on_detector, on_scanner_screen, save
from tests.misleading import MISLEADING, WINDOW, narrow

SCAN = ultrasound_phantom()[:300, 130:450].copy()
BREAST = cesm_phantom(Kind.RECOMBINED, View.MLO)[::2, ::2].copy()


def png(pixels, folder):
    Image.fromarray(pixels).save(folder / "a.png", compress_level=1)
    return folder / "a.png"


@pytest.mark.parametrize("form", MISLEADING)
def test_a_misleading_header_gives_the_same_pixels(form, tmp_path):
    for picture in (SCAN, BREAST):
        MISLEADING[form](picture, tmp_path / "a")
        scan = load_scan(tmp_path / "a")
        error = abs(scan.pixels.astype(int) - picture)[4:]  # one form has text in its corner
        lossy = "JPEG tagged" in form
        assert error.mean() < 1 if lossy else error.max() <= 1
        assert not scan.cautions


def test_a_window_that_is_set_aside_is_noted(tmp_path):
    (note,) = map(str, load_scan(save(dicom(SCAN, **WINDOW), tmp_path / "a")).notes)
    assert note.startswith("The image has a window") and note.endswith("read without it.")


def test_a_window_that_only_adds_contrast_is_kept(tmp_path):
    scan = load_scan(save(dicom(SCAN, WindowCenter=100.5, WindowWidth=129), tmp_path / "a"))
    assert abs(scan.pixels - np.clip((SCAN - 36.0) * 255 / 128, 0, 255)).max() <= 1
    assert not scan.notes


def test_a_window_may_hide_the_noise_beside_a_small_breast(tmp_path):
    plate = on_detector(BREAST)[0]
    air = np.random.default_rng(0).integers(1760, 1780, plate.shape)
    stored = np.where(plate > 0, narrow(plate), air).astype(np.uint16)
    scan = load_scan(save(dicom(stored, bits=12, **WINDOW), tmp_path / "a"))
    assert abs(scan.pixels.astype(int) - plate).max() <= 1 and not scan.notes


def test_values_in_a_sliver_of_their_range_are_stretched_with_a_caution(tmp_path):
    stretched = (SCAN - SCAN.min()) * (255 / np.ptp(SCAN))
    for path in (save(dicom(narrow(SCAN), bits=12), tmp_path / "a"), png(narrow(SCAN), tmp_path)):
        scan = load_scan(path)
        assert abs(scan.pixels - stretched).max() < 1.5 and "sliver" in str(scan.cautions[0])


def test_a_sliver_is_found_above_a_black_background(tmp_path):
    scan = load_scan(save(dicom(narrow(BREAST) * (BREAST > 0), bits=12), tmp_path / "a"))
    assert scan.pixels.max() == 255 and "sliver" in str(scan.cautions[0])


def test_white_text_does_not_darken_a_12_bit_png(tmp_path):
    stored = deep(SCAN, 12)
    stored[:20, :90] = 65535
    assert np.array_equal(load_scan(png(stored, tmp_path)).pixels[20:], SCAN[20:])


def with_label(picture):
    plate = np.pad(picture, ((60, 20), (0, 120)))
    return cv2.putText(plate, "R MLO", (20, 40), 0, 1, 255, 2)


@pytest.mark.parametrize("picture", [SCAN, BREAST], ids=["ultrasound", "mammogram"])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda p: p // 16, "nearly black"),
        (lambda p: with_label(p // 16), "nearly black"),
        (lambda p: np.pad(p // 16, 40, constant_values=255), "nearly black"),
        (lambda p: 255 - p // 16, "nearly white"),
        (lambda p: cv2.convertScaleAbs(p, alpha=4.2), "saturated|white"),
        (lambda p: cv2.convertScaleAbs(p, alpha=16), "saturated|white|grey levels"),
        (lambda p: p // 32 * 32, "few grey levels"),
        (lambda p: with_label(p // 64 * 64), "few grey levels"),
        (lambda p: np.where(p > 64, 255, 0).astype(np.uint8), "few grey levels"),
        (lambda p: p * 0 + 90, "blank"),
    ],
)
def test_a_picture_that_has_lost_its_greys_is_refused(picture, spoil, cause, tmp_path):
    with pytest.raises(RefusedError, match=rf"^a\.png: .*({cause})"):
        load_scan(png(spoil(picture), tmp_path))


@pytest.mark.parametrize(
    "picture",
    [
        SCAN // 3,
        on_scanner_screen(SCAN)[0],
        np.pad(SCAN, 400, constant_values=255),
        np.pad(BREAST, 500),
    ],
    ids=["dim", "screenshot", "on a page", "small breast"],
)
def test_a_dim_picture_or_a_wide_margin_is_not_refused(picture, tmp_path):
    assert np.array_equal(load_scan(png(picture, tmp_path)).pixels, picture)

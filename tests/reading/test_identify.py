"""What is refused, and what is read with a warning."""

from pathlib import Path

import cv2
import numpy as np
import pydicom
import pytest
from PIL import Image
from skimage import data as pictures

import breastcad
from breastcad.imaging.collect import Source, collect
from breastcad.reading.identify import identify
from breastcad.reading.pipeline import read_study
from tests.forms import mammogram, rgb

WRONG = {
    "photograph": pictures.astronaut(),
    "greyscale photograph": pictures.camera(),
    "document": pictures.page(),
    "noise": np.random.default_rng(0).integers(0, 256, (400, 400), np.uint8),
    "black": np.zeros((400, 400), np.uint8),
    "grey": np.full((400, 400), 130, np.uint8),
}


def png(pixels, folder, name="a.png"):
    Image.fromarray(pixels).save(folder / name)
    return folder / name


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_picture_gets_no_number(name, tmp_path):
    path = png(WRONG[name], tmp_path)
    for reading in (breastcad.read_ultrasound(path), breastcad.read_cesm(path)):
        assert reading.status == "refused" and reading.message.startswith("a.png: ")
        assert reading.probabilities is None and not reading.marks


def test_the_other_tabs_image_is_refused(real):
    assert "looks like a mammogram" in breastcad.read_ultrasound(real("P3_L_CM_CC")).message
    assert "looks like ultrasound" in breastcad.read_cesm(real("case005")).message


def test_the_real_dicoms_and_full_size_mammograms(data, tmp_path):
    readings = {
        r.case: r for r in read_study(collect([data / "samples"], tmp_path), heatmaps=False)
    }
    assert "an MR image" in readings.pop("dicom/breast-mr.dcm").message
    assert len(readings) == 7
    for name, reading in readings.items():
        assert reading.status == "read" and not any("wasn't trained" in w for w in reading.warnings)
        assert bool(reading.probabilities) == ("breast-us" in name)
        assert reading.side == name[-12] if "DM" in name else True


def test_doppler_and_split_screens_defer(real_pixels, tmp_path):
    grey = real_pixels("case005")
    doppler = rgb(grey)
    cv2.circle(doppler, (200, 150), 12, (220, 30, 20), -1)
    cv2.circle(doppler, (260, 190), 10, (20, 60, 230), -1)
    split = np.hstack([grey, np.zeros((len(grey), 8), np.uint8), grey])
    for pixels, words in ((doppler, "Doppler"), (split, "split screen")):
        reading = breastcad.read_ultrasound(png(pixels, tmp_path))
        assert reading.defer and any(words in warning for warning in reading.warnings)


def test_another_organs_ultrasound_is_never_relied_on():
    for name in ("examples_palette.dcm", "examples_rgb_color.dcm", "examples_ybr_color.dcm"):
        assert breastcad.read_ultrasound(
            Path(pydicom.__file__).parent / "data/test_files" / name
        ).defer


@pytest.mark.parametrize("kind", ["", "GENERATED_2D"])
def test_an_ordinary_mammogram_is_read_as_low_energy_with_a_warning(kind, real_pixels, tmp_path):
    reading = breastcad.read_cesm(mammogram(real_pixels("P3_L_DM_CC"), tmp_path / "a", kind=kind))
    assert reading.probabilities is None and any(
        "ordinary mammogram" in w for w in reading.warnings
    )


def test_tags_come_before_names_and_names_before_pixels(real_pixels, tmp_path):
    pixels = real_pixels("P3_L_CM_CC")

    def found(path):
        image = identify(Source(path, path.name))
        return image.kind, image.side, image.view

    assert found(png(pixels, tmp_path)) == ("recombined", "L", "CC")
    assert found(png(pixels, tmp_path, "R_MLO.png")) == ("recombined", "R", "MLO")
    assert found(mammogram(pixels, tmp_path / "R_MLO.dcm")) == ("recombined", "L", "CC")
    misnamed = breastcad.read_cesm(png(real_pixels("P3_L_DM_CC"), tmp_path, "L_CM_CC.png"))
    assert "its name says recombined" in misnamed.message

import numpy as np
import pytest
from PIL import Image

from breastcad.imaging.kinds import Kind
from breastcad.imaging.load import load_scan, peek_tags
from breastcad.imaging.phantoms import cesm_phantom, ultrasound_phantom
from breastcad.imaging.scan import Side, View
from breastcad.notes import Note, Why
from tests.forms import dicom, item, mammogram, region, save
from tests.misleading import with_commas

SCAN = ultrasound_phantom()
LEFT = cesm_phantom(Kind.RECOMBINED, View.MLO)[::2, ::2].copy()
OPPOSITE = str.maketrans("APHFLR", "PAFHRL")
POINTS = np.array([[30.5, 200.5], [140.5, 181.5], [100.5, 300.5]])


def at(pixels, points):
    return pixels[points[:, 1].astype(int), points[:, 0].astype(int)].tolist()


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize(
    ("side", "view", "directions"),
    [("L", "MLO", "A FR"), ("R", "MLO", "P FL"), ("L", "CC", "A R"), ("R", "CC", "P L")],
)
def test_a_mammogram_is_stood_upright(side, view, directions, quarters, mirrored, tmp_path):
    upright = stored = LEFT if side == "L" else LEFT[:, ::-1]
    across, down = directions.split()
    if mirrored:
        stored, across = stored[:, ::-1], across.translate(OPPOSITE)
    for _ in range(quarters):
        stored, across, down = np.rot90(stored), down, across.translate(OPPOSITE)
    tags = {"PatientOrientation": [across, down]}
    scan = load_scan(mammogram(np.ascontiguousarray(stored), tmp_path / "a", view, side, **tags))
    assert np.array_equal(scan.pixels, upright if quarters else stored) and not scan.cautions
    assert at(stored, scan.to_stored(POINTS)) == at(scan.pixels, POINTS)
    assert scan.spacing_at(9, 9) == ((0.4, 0.3) if quarters % 2 else (0.3, 0.4))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns_map_back_too(orientation, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(SCAN).save(tmp_path / "a.png", exif=exif, compress_level=1)
    scan = load_scan(tmp_path / "a.png")
    assert at(SCAN, scan.to_stored(POINTS)) == at(scan.pixels, POINTS)


@pytest.mark.parametrize("directions", [["FR", "P"], ["P", "HL"]])
def test_an_orientation_that_the_pixels_contradict_defers(directions, tmp_path):
    scan = load_scan(mammogram(LEFT, tmp_path / "a", "MLO", PatientOrientation=directions))
    assert np.array_equal(scan.pixels, LEFT) and "tagged as turned" in str(scan.cautions[0])


@pytest.mark.parametrize(
    ("down", "view", "side"), [("FR", View.MLO, Side.LEFT), ("R", View.CC, None), ("F", None, None)]
)
def test_orientation_may_be_the_only_sign_of_the_view(down, view, side, tmp_path):
    path = save(dicom(LEFT, "MG", PatientOrientation=["A", down]), tmp_path / "a")
    scan = load_scan(path)
    assert (scan.tags.view, scan.tags.side) == (view, side) and peek_tags(path) == scan.tags
    assert scan.cautions == (() if view else (Note(Why.OTHER_VIEW),))


MAGNIFIED = {"EstimatedRadiographicMagnificationFactor": 1.25}


@pytest.mark.parametrize(
    ("tags", "mm"),
    [
        ({"ImagerPixelSpacing": [0.5, 0.5], **MAGNIFIED}, 0.4),
        ({"ImagerPixelSpacing": [0.5, 0.5], "PixelSpacing": [0.5, 0.5], **MAGNIFIED}, 0.4),
        ({"ImagerPixelSpacing": [0.5, 0.5], "PixelSpacing": [0.45, 0.45], **MAGNIFIED}, 0.45),
        ({"ImagerPixelSpacing": [0.5, 0.5], "EstimatedRadiographicMagnificationFactor": 0}, 0.5),
        ({"ImagerPixelSpacing": [0.5, 0.5], "EstimatedRadiographicMagnificationFactor": 50}, None),
        ({"ImagerPixelSpacing": [0.5, 0.5], "PixelSpacing": [1, 1]}, 0.5),
        ({"ImagerPixelSpacing": [1, 1], **MAGNIFIED}, None),
        ({"PixelSpacing": [0, 0]}, None),
        ({"PixelSpacing": [0.0001, 0.0001]}, None),
        ({"PixelSpacing": [70, 70]}, None),
        ({"PixelSpacing": [0.5, 0.01]}, None),
        (
            {
                "SharedFunctionalGroupsSequence": [
                    item(PixelMeasuresSequence=[item(PixelSpacing=[0.3, 0.3])])
                ]
            },
            0.3,
        ),
    ],
)
def test_a_mammograms_spacing(tags, mm, tmp_path):
    scan = load_scan(save(dicom(LEFT, "MG", **tags), tmp_path / "a"))
    assert scan.spacing_at(50, 200) == (mm and pytest.approx((mm, mm)))


def test_a_spacing_with_decimal_commas(tmp_path):
    path = mammogram(LEFT, tmp_path / "a", ImagerPixelSpacing=["0.375", "0.250"])
    with_commas(path, b"0.375\\0.250")
    assert load_scan(path).spacing == (0.25, 0.375)


@pytest.mark.parametrize("order", [1, -1])
def test_a_point_is_measured_by_the_region_that_holds_it(order, tmp_path):
    inset = region(400, 10, 500, 110, PhysicalDeltaX=0.04, PhysicalDeltaY=0.04)
    unscaled = region(0, 400, 200, 460, PhysicalDeltaX=1, PhysicalDeltaY=1)
    regions = [inset, region(0, 0, 520, 400), unscaled][::order]
    scan = load_scan(save(dicom(SCAN, "US", SequenceOfUltrasoundRegions=regions), tmp_path / "a"))
    assert scan.spacing == scan.spacing_at(200, 200) == (0.1, 0.1)
    assert scan.spacing_at(450, 50) == (0.4, 0.4)
    assert scan.spacing_at(100, 430) is None and scan.spacing_at(560, 200) is None

import pytest

import breastcad
from breastcad.imaging.collect import Source
from breastcad.imaging.load import load_scan
from breastcad.imaging.phantoms import save_phantom
from breastcad.imaging.scan import Kind
from breastcad.reading.pipeline import identify_all
from breastcad.reading.sorting import sort_images
from tests.forms import mammogram


def groups(sources, same_lesion=False):
    images, refusals = identify_all(sources)
    assert not refusals
    return [
        [sources.index(image.source) for image in group]
        for group in sort_images(images, same_lesion)
    ]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["L_CC", "R_MLO", "R_CC", "L_MLO"], [[0, 3], [1, 2]]),
        (["P1_L_CC", "P2_L_MLO"], [[0], [1]]),
        (["first/L_CC", "second/L_MLO"], [[0], [1]]),
        (["CC/P1_L", "MLO/P1_L_MLO"], [[0, 1]]),
        (["P1_L_CC", "P1_L_MLO", "P1_L_CC_2"], [[0, 1], [2]]),
        (["x_L_CC", "y_L_CC", "x_L_MLO", "y_L_MLO"], [[0, 2], [1, 3]]),
        (["one", "two"], [[0, 1]]),
    ],
)
def test_mammograms_sort_by_their_names(names, expected, phantoms):
    assert groups([Source(phantoms["CM_CC"], f"{name}.png") for name in names]) == expected


def test_ultrasound_is_joined_only_when_asked_and_never_across_sides(phantoms):
    sources = [Source(phantoms["oval"], name) for name in ("left 1.png", "left 2.png", "right.png")]
    assert groups(sources) == [[0], [1], [2]]
    assert groups(sources, same_lesion=True) == [[0, 1], [2]]


def test_dicom_sorts_by_patient_and_side(real_pixels, tmp_path):
    files = [("CC", "L", "a"), ("MLO", "L", "b"), ("MLO", "R", "a"), ("MLO", "L", "a")]
    paths = [
        mammogram(
            real_pixels(f"P3_{side}_CM_{view}"), tmp_path / f"IM{n}", view, side, PatientID=who
        )
        for n, (view, side, who) in enumerate(files)
    ]
    assert groups([Source(path, path.name) for path in paths]) == [[0, 3], [1], [2]]
    assert "different patients" in breastcad.read_cesm(paths[0], paths[1]).message
    assert "different sides" in breastcad.read_cesm(paths[0], paths[2]).message


def test_sides_that_only_the_pixels_show_are_not_fused(phantoms, tmp_path):
    mirrored = load_scan(phantoms["CM_MLO"]).pixels[:, ::-1]
    right = save_phantom(mirrored, tmp_path / "other.png", Kind.RECOMBINED)
    assert "different sides" in breastcad.read_cesm(phantoms["CM_CC"], right).message

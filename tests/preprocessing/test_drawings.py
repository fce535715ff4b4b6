import cv2
import numpy as np
import pytest

import breastcad
from breastcad.imaging.formats.raster import split_colour
from breastcad.imaging.kinds import Kind, Modality
from breastcad.imaging.phantoms import cesm_phantom, ultrasound_phantom
from breastcad.imaging.scan import View
from breastcad.preprocessing.drawings import BOX, SHAPE, undrawn
from breastcad.preprocessing.prepare import prepare
from breastcad.training import annotate, burn_in
from breastcad.training.annotate import TOOLS, Pen, annotated
from breastcad.training.datasets.ultrasound import load_ultrasound
from breastcad.training.recipe import read_recipe

GREEN, WHITE = (0, 255, 0), (255, 255, 255)
SCAN, BREAST = ultrasound_phantom(), cesm_phantom(Kind.RECOMBINED, View.CC)
PICTURES = {
    Modality.ULTRASOUND: (SCAN, cv2.ellipse(SCAN * 0, (290, 185), (95, 52), 0, 0, 360, 255, -1)),
    Modality.CESM: (BREAST, cv2.circle(BREAST * 0, (250, 360), 45, 255, -1)),
}


def cleaned(shown, modality=Modality.ULTRASOUND):
    pixels, colour = split_colour(shown)
    return undrawn(pixels, colour, prepare(pixels, modality), modality)


@pytest.mark.parametrize("modality", Modality)
@pytest.mark.parametrize("tool", [tool for tool in TOOLS if tool not in ("label", "redaction")])
@pytest.mark.parametrize(
    "look", [(GREEN, 1, True, None), (GREEN, 4, False, 85), (WHITE, 2, True, 90), (WHITE, 6, 0, 0)]
)
def test_a_line_is_named_and_painted_out(modality, tool, look, monkeypatch):
    plain, lesion = PICTURES[modality]
    monkeypatch.setattr(annotate, "_LABELLED", 0)  # white lettering is for `overlays` to paint out
    shown = annotated(plain, lesion, Pen(tool, *look), np.random.default_rng(0))
    copy, ink = cleaned(shown, modality), shown.max(2).astype(int) - plain > 60
    assert copy.drawings and ink.any()
    before, after = (each[ink].mean() - plain[ink].mean() for each in (shown.max(2), copy.pixels))
    assert abs(after) < before / 4


def test_a_white_block_arrow_is_painted_out_and_a_white_echo_is_not():
    corners = np.array([(0, 8), (26, 8), (26, 0), (44, 14), (26, 28), (26, 20), (0, 20)])
    arrow = cv2.fillPoly(SCAN.copy(), [corners], 255, offset=(130, 170))
    copy = cleaned(arrow)
    assert copy.drawings and copy.pixels[arrow != SCAN].max() < 200
    assert SHAPE in cleaned(cv2.circle(SCAN.copy(), (150, 184), 11, 255, -1)).drawings
    echo = cv2.GaussianBlur(
        cv2.ellipse(SCAN * 0.0, (150, 184), (25, 12), 0, 0, 360, 300, -1), (0, 0), 6
    )
    assert not cleaned((SCAN + echo).clip(0, 255).astype(np.uint8)).drawings


@pytest.mark.parametrize("ink", [WHITE, (90, 20, 120)])
@pytest.mark.parametrize(("top", "hides"), [(150, True), (400, False)])
def test_a_solid_box_hides_tissue_only_where_lesions_lie(ink, top, hides):
    shown = cv2.cvtColor(SCAN, cv2.COLOR_GRAY2RGB)
    copy = cleaned(cv2.rectangle(shown, (60, top), (170, top + 30), ink, -1))
    assert (copy.drawings, copy.hides_tissue) == ((BOX,), hides)


@pytest.mark.parametrize(
    "shown",
    [
        SCAN,
        burn_in.burn(*PICTURES[Modality.ULTRASOUND], burn_in.BurnIn(burn_in.Calipers())),
        (SCAN[..., None] * (1, 0.85, 0.6)).astype(np.uint8),
    ],
    ids=["plain", "calipers", "tinted"],
)
def test_a_picture_that_nobody_drew_on_is_left_as_it_is(shown):
    copy = cleaned(shown)
    assert not copy.drawings and np.array_equal(copy.pixels, split_colour(shown)[0])


def test_held_out_cancers_read_alike_inside_a_viewers_ellipse(data, tmp_path):
    names, moved = read_recipe("ultrasound").held_out, []
    for sample in (s for s in load_ultrasound(data) if s.name in names and s.label == "malignant"):
        scan, pen = sample.scan(), Pen("ellipse", GREEN, 2, True, None)
        shown = annotated(scan.shown, sample.mask(scan.pixels.shape), pen, np.random.default_rng(0))
        cv2.imwrite(path := tmp_path / "drawn.png", shown[..., ::-1])
        clean, drawn = breastcad.read_ultrasound(sample.path), breastcad.read_ultrasound(path)
        assert "drawn_on" in drawn.to_dict()["warning_kinds"]
        moved.append(drawn.probabilities["malignant"] - clean.probabilities["malignant"])
    assert len(moved) == 12 and np.mean(np.abs(moved) <= 0.1) >= 0.75

"""Whatever a reader points at, or a sonographer measured, is outlined and judged."""

import json
from unittest import mock

import numpy as np
import pytest

import breastcad
from breastcad.cli import main
from breastcad.errors import RefusedError
from breastcad.imaging.kinds import Kind
from breastcad.imaging.load import load_scan
from breastcad.imaging.phantoms import save_phantom
from breastcad.models.ensemble import Ensemble
from breastcad.reading import edits
from breastcad.reading.boxes import parse_box
from breastcad.reading.pointer import evidence_of, point_at, redraw
from breastcad.reading.stored import reading_from_json, reading_to_json
from breastcad.training import burn_in

TISSUE = (30, 340, 130, 420)  # of the ultrasound phantoms, far from the mass
OVAL = (195, 133, 385, 237)  # the oval phantom's own bounds
ROUND_THE_MASS = (160, 95, 420, 275)


def is_inside(inner, outer, slack=0):
    return (np.subtract(inner, outer) * (1, 1, -1, -1) >= -slack).all()


@pytest.mark.parametrize("box", [TISSUE, (80, 380, 80, 380), (30, 380, 130, 380.5)])
def test_a_place_where_the_model_sees_nothing_is_outlined_and_judged(two, box):
    with mock.patch.object(Ensemble, "locate", side_effect=AssertionError):
        pointed, number = point_at(two, "two.png", box)
    *others, added = pointed.to_dict()["findings"]
    assert number == added["number"] == 3 and added["by_reader"] == ["pointed"]
    assert (added["seen"], added["lesion"], added["possible"]) == (False, 1, False)
    assert 0 < added["probability"] == added["malignant_if_lesion"] < 1
    assert pointed.marks[0].to_dict() == added["marks"][0] and pointed.marks[0].outline
    assert pointed.probabilities == {
        "abnormal": 1,
        "malignant": max(added["probability"], two.probabilities["malignant"]),
    }
    assert [x["probability"] for x in others] == [x.probability for x in two.call.findings]
    assert point_at(pointed, "two.png", box)[1] == number and evidence_of(pointed, number)
    assert reading_from_json(reading_to_json(pointed)).to_dict() == pointed.to_dict()
    assert edits.reject(pointed, number).probabilities == two.probabilities


@pytest.mark.parametrize("box", [(20, 530, 70, 590), (40, 560, 40, 560)])
def test_in_cesm_a_pointed_place_is_outlined_and_ranked(breast, box):
    pointed, number = point_at(breast, breast.images[0].file, box)
    added = pointed.to_dict()["findings"][-1]
    assert (number, added["rank"], added["lesion"], added["probability"]) == (2, 2, 1, None)
    assert is_inside(added["marks"][0]["box"], (20, 530, 70, 590), 12)
    assert len(added["marks"][0]["outline"]) > 4


def test_pointing_at_a_listed_finding_confirms_it_and_adds_none(two):
    clicked, number = point_at(edits.reject(two, 2), "two.png", (170, 185, 170, 185))
    assert number == 2 and clicked.to_dict() == edits.confirm(two, 2).to_dict()
    boxed, number = point_at(two, "two.png", (400, 70, 620, 300))
    assert (number, len(boxed.call.findings), boxed.call.findings[0].lesion) == (1, 2, 1)
    assert boxed.call.findings[0].finding.marks != two.call.findings[0].finding.marks
    with pytest.raises(RefusedError, match="outside"):
        point_at(two, "two.png", (-50, 0, -50, 0))


def test_a_redrawn_outline_is_judged_anew_and_no_box_replaces_it(two):
    irregular, oval = two.call.findings
    moved = redraw(two, 2, "two.png", irregular.finding.marks[0].outline)
    assert moved.call.findings[1].lesion == 1
    assert moved.call.findings[1].probability == pytest.approx(irregular.probability, abs=0.12)
    assert oval.probability < irregular.probability - 0.3
    assert not np.array_equal(*(evidence_of(each, 2)["two.png"] for each in (two, moved)))
    own = redraw(two, 2, "two.png", oval.finding.marks[0].outline[::2])
    assert point_at(own, "two.png", (50, 110, 290, 260)) == (own, 2)
    with pytest.raises(RefusedError, match="outside"):
        point_at(own, "two.png", (900, 900, 950, 950))


def test_a_loose_box_gives_the_lesions_own_outline(phantoms):
    (mark,) = breastcad.read_ultrasound(phantoms["oval"], box=ROUND_THE_MASS).marks
    assert mark.box == pytest.approx(OVAL, abs=10)


def test_every_way_in_takes_a_box_and_puts_its_mark_first(phantoms, tmp_path, capsys):
    expected = breastcad.read_ultrasound(phantoms["irregular"], box=np.array(TISSUE)).to_dict()
    assert is_inside(expected["marks"][0]["box"], TISSUE, 10) and len(expected["marks"]) == 2
    assert expected["findings"][0]["by_reader"] == ["pointed"]

    assert main(["read", str(phantoms["irregular"]), "--json", "--box", "30 340 130 420"]) == 0
    assert json.loads(capsys.readouterr().out)["findings"] == expected["findings"]
    manifest, out = tmp_path / "cases.csv", tmp_path / "out.jsonl"
    (tmp_path / "irregular.png").write_bytes(phantoms["irregular"].read_bytes())
    for cell, marks in (("", 1), ('"30, 340, 130, 420"', 2)):  # a new box is a new reading
        manifest.write_text(f"file,Box\nirregular.png,{cell}\n")
        assert main(["batch", str(manifest), "--out", str(out)]) == 0
        assert len(json.loads(out.read_text("utf-8"))["marks"]) == marks
    assert json.loads(out.read_text("utf-8"))["findings"] == expected["findings"]

    breast = breastcad.read_cesm(
        phantoms["CM_CC"], phantoms["CM_MLO"], box=[None, (20, 530, 70, 590)]
    )
    assert (breast.marks[0].file, breast.marks[0].y) == (
        phantoms["CM_MLO"].name,
        pytest.approx(560, abs=20),
    )


def test_a_box_on_each_image_makes_one_lesion(phantoms):
    both = breastcad.read_ultrasound(phantoms["oval"], phantoms["irregular"], box=[TISSUE, TISSUE])
    first, *models = both.call.findings
    assert first.finding.pointed and len(first.finding.marks) == 2 and len(models) == 2


@pytest.mark.parametrize(
    "text",
    ["10 20 30.5 40", "10,20,30.5,40", " [10, 20, 30.5, 40] ", "10;20;30,5;40", "(10 20 30,5 40)"],
)
def test_a_box_is_read_as_people_type_it(text):
    assert parse_box(text) == (10, 20, 30.5, 40)


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ("10 20 30", "not four numbers"),
        ("10 20 nan 40", "not four numbers"),
        (7, "not four numbers"),
        ((200, 150, 80, 60), "not a width and a height"),
        ((0.2, 0.2, 0.6, 0.6), "in pixels"),
        ((400, 300, 900, 700), "580 pixels wide"),
    ],
)
def test_a_box_that_cannot_be_right_is_refused_with_its_cause(box, cause, phantoms):
    reading = breastcad.read_ultrasound(phantoms["oval"], box=box)
    assert reading.status == "refused" and cause in reading.message


def test_one_box_for_two_images_is_refused(phantoms):
    reading = breastcad.read_ultrasound(phantoms["oval"], phantoms["irregular"], box=TISSUE)
    assert "give a box for each" in reading.message


def with_calipers(source, box, path):
    pixels = load_scan(source).pixels
    mask, (x0, y0, x1, y1) = np.zeros_like(pixels), box
    mask[y0:y1, x0:x1] = 255
    drawn = burn_in.burn(pixels, mask, burn_in.BurnIn(burn_in.Calipers()))
    return breastcad.read_ultrasound(save_phantom(drawn, path, Kind.ULTRASOUND)).to_dict()


def test_a_measured_place_is_shown_and_judged(phantoms, tmp_path):
    measured, mass = with_calipers(phantoms["oval"], TISSUE, tmp_path / "a.png")["findings"]
    assert (measured["measured"], measured["lesion"], measured["by_reader"]) == (True, 1, [])
    assert is_inside(measured["marks"][0]["box"], TISSUE, 20) and measured["probability"] > 0
    assert not mass["measured"]
    (mass,) = with_calipers(phantoms["oval"], OVAL, tmp_path / "b.png")["findings"]
    assert mass["measured"] and mass["marks"][0]["box"] == pytest.approx(OVAL, abs=12)

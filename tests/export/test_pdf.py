import re
import subprocess
from datetime import date

import numpy as np
import pytest

from breastcad.export.names import file_stem
from breastcad.export.overlay import AGAINST, FOR, draw_overlay, evidence_layer
from breastcad.export.pdf import write_patient_pdf, write_pdf
from breastcad.export.typeset import REGULAR, Type
from breastcad.imaging.scan import Box
from breastcad.preprocessing.framing import Framing
from breastcad.reading import edits
from breastcad.reading.result import Reading
from tests.export.made_up import bare_spot, lesion, ultrasound


@pytest.fixture
def printed(tool, tmp_path):
    def text_of(readings, reader="", options=()):
        write_pdf(readings, tmp_path / "r.pdf", reader)
        command = [tool("pdftotext"), *options, tmp_path / "r.pdf", "-"]
        return subprocess.check_output(command, text=True)

    return text_of


def test_it_has_the_date_the_reader_and_the_screens_numbers(printed):
    reading = ultrasound(lesion(0.6), lesion(0.5, x=120), bare_spot(), case="Ελένη.png")
    before = date.today()
    text = printed([edits.reject(reading, 1)], "Др. Иванова", ["-raw"])
    assert "Reader: Др. Иванова" in text and "Ελένη.png" in text
    assert f"Date: {before}" in text or f"Date: {date.today()}" in text
    assert re.findall(r"^\d$", text, re.MULTILINE) == ["2", "3"]
    assert text.count("Research use only") == 1


def test_a_patients_results_are_on_the_first_page_above_the_pictures(tool, tmp_path):
    readings = [ultrasound(lesion(p), case=f"{p}.png") for p in (0.6, 0.2, 0.01)]
    write_patient_pdf("P1", readings, tmp_path / "r.pdf", "")
    command = [tool("pdftotext"), "-l", "1", "-raw", tmp_path / "r.pdf", "-"]
    first = " ".join(subprocess.check_output(command, text=True).split())
    assert all(f"Model: {reading.summary}" in first for reading in readings)
    assert "60% malignant" in first and "20% malignant" in first


def test_a_long_report_runs_on_at_full_size(printed):
    reading = ultrasound(*(lesion(0.6, x=20 + n) for n in range(60)), case="長" * 40 + "x" * 200)
    boxes = printed([reading, Reading.refusal("b", "It is empty.")], options=["-bbox"])
    words = np.array(re.findall(r'yMin="(.+?)" xMax="(.+?)" yMax="(.+?)"', boxes), float)
    assert boxes.count("<page") >= 3 and ">60:<" in boxes and ">empty.<" in boxes
    assert (words[:, 2] - words[:, 0]).min() > 7.5
    assert words[:, 1].max() < 556 and words[:, 2].max() < 806


@pytest.mark.parametrize(
    ("name", "font", "drawn"),
    [
        ("张伟", "STSong-Light", "张伟"),
        ("陳美麗", "STSong-Light", "陳美麗"),
        ("山田さくら", "HeiseiKakuGo-W5", "山田さくら"),
        ("김민준", "HYGothic-Medium", "김민준"),
        ("שרה", REGULAR, "הרש"),
        ("مريم", REGULAR, "\ufee2\ufef3\ufeae\ufee3"),  # joined, and from the left
    ],
)
def test_each_script_gets_a_font_that_has_it(name, font, drawn):
    assert Type(10).runs(name) == [(font, drawn)]


@pytest.mark.parametrize(
    ("case", "stem"),
    [
        ("case005.png", "case005-reading"),
        ("../day 1/P3_L", "day_1_P3_L-reading"),
        ('<b>:"Иванова"?.DCM', "b_Иванова-reading"),
        ("CON", "CON-reading"),
        ("???", "reading"),
        ("乳" * 300 + "7", "乳" * 47 + "7-reading"),
    ],
)
def test_downloads_are_named_after_the_case(case, stem):
    assert file_stem(case) == stem


def test_an_overlay_numbers_what_stands_and_leaves_out_what_was_rejected():
    reading = ultrasound(lesion(0.6))
    (picture,) = reading.pictures
    outlined = draw_overlay(reading, picture, numbered=False)
    assert np.ptp(outlined[40, 50]) > 100 and (draw_overlay(reading, picture) != outlined).any()
    assert np.ptp(draw_overlay(edits.reject(reading, 1), picture)) == 0


def test_the_signed_map_follows_a_mirrored_breast():
    layer = evidence_layer(np.float32([[1, 0, -0.5]]), Framing(Box(0, 0, 3, 1), mirrored=True))
    assert layer[0, 0].tolist() == [*AGAINST, 127] and layer[0, 2].tolist() == [*FOR, 255]
    assert layer[0, 1, 3] == 0

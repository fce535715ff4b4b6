import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from breastcad.cli import main
from breastcad.export.key_images import key_pixels
from breastcad.export.names import file_stem
from breastcad.export.overlay import AGAINST, FOR, draw_overlay, evidence_layer
from breastcad.export.pdf import Document, write_pdf
from breastcad.export.report import SECTIONS, report_of
from breastcad.export.signing import versions_of
from breastcad.export.typeset import REGULAR, Type
from breastcad.imaging.load import load_scan
from breastcad.imaging.scan import Box, Side
from breastcad.preprocessing.framing import Framing
from breastcad.reading.examination.work import Written
from tests.desk import desk, ruled
from tests.export.made_up import cesm, lesion, mark, ultrasound
from tests.forms import mammogram


@pytest.fixture
def printed(tool, tmp_path):
    def text_of(worked, patient="", options=("-raw",)):
        pictures = {p.scan.name: p for reading in worked.evidence for p in reading.pictures}
        document = Document(
            versions_of(worked.call, patient), "7", lambda key: pictures[key.image.file], True
        )
        write_pdf([document], tmp_path / "r.pdf")
        command = [tool("pdftotext"), *options, tmp_path / "r.pdf", "-"]
        return subprocess.check_output(command, text=True)

    return text_of


def pictures_in(tool, path):
    return len(subprocess.check_output([tool("pdfimages"), "-list", path]).splitlines()) - 2


def test_thirteen_images_of_one_lesion_make_one_page_with_one_picture(printed, tool, tmp_path):
    shown = [ultrasound(lesion(0.6), file=f"secret {n}.png") for n in range(5)]
    normal = [ultrasound(file=f"secret normal {n}.png") for n in range(8)]
    text = printed(desk(*shown, *normal).join(1, 2, 3, 4, 5).answer("4c"), "Ελένη · 52 years")
    assert text.count("\f") == 1 and pictures_in(tool, tmp_path / "r.pdf") == 1
    order = [text.index(words) for words in ("BI-RADS 4c", *(f"\n{x}\n" for x in SECTIONS[3:]))]
    assert order == sorted(order) and "Ελένη · 52 years" in text and "5th edition" in text
    assert "secret" not in text and " px" not in text and text.count("Finding 1.") == 1


def test_a_long_report_loses_no_word(printed):
    worked = desk(*(ultrasound(lesion(0.6), file=f"{n}.png") for n in range(40)))
    for section in SECTIONS:
        worked = worked.then(Written(section, "長" * 40 + "x" * 200 + " word" * 190 + " last"))
    boxes = printed(worked, options=["-bbox"])
    words = np.array(re.findall(r'xMax="(.+?)" yMax="(.+?)"', boxes), float)
    assert ">40.<" in boxes and boxes.count(">last<") == 6
    assert words[:, 0].max() < 556 and words[:, 1].max() < 806


def test_a_key_image_faces_as_the_viewer_hangs_it():
    left, right = (replace(cesm((mark("CC"),)), side=side) for side in Side)
    drawn = [
        key_pixels(report_of(desk(x).call).key_images[0], x.pictures[0]) for x in (left, right)
    ]
    assert np.array_equal(drawn[0], drawn[1][:, ::-1]) and not np.array_equal(*drawn)


def test_the_command_names_the_patient_only_when_asked(phantoms, tool, tmp_path):
    tags = {"PatientName": "Test^One", "PatientBirthDate": "19700315", "StudyDate": "20250301"}
    path = mammogram(load_scan(phantoms["CM_CC"]).pixels, tmp_path / "IM1", "CC", "L", **tags)
    for flags in ([], ["--with-patient"]):
        assert main(["read", str(path), "--pdf", str(tmp_path / "r.pdf"), *flags]) == 0
        text = subprocess.check_output([tool("pdftotext"), tmp_path / "r.pdf", "-"], text=True)
        assert [x in text for x in ("Test One", "54 years", "2025-03-01")] == [bool(flags)] * 3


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
    assert np.ptp(draw_overlay(ruled(reading, 1), picture)) == 0
    halved = draw_overlay(reading, picture, numbered=False, scale=0.5)
    assert 2 * len(halved) == len(outlined) and np.ptp(halved[20, 25]) > 100


def test_the_signed_map_follows_a_mirrored_breast():
    layer = evidence_layer(np.float32([[1, 0, -0.5]]), Framing(Box(0, 0, 3, 1), mirrored=True))
    assert layer[0, 0].tolist() == [*AGAINST, 127] and layer[0, 2].tolist() == [*FOR, 255]
    assert layer[0, 1, 3] == 0

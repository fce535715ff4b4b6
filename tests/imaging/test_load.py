import struct
import subprocess
import sys
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from breastcad.errors import RefusedError
from breastcad.imaging import limits
from breastcad.imaging.isolation import isolated
from breastcad.imaging.kinds import Kind
from breastcad.imaging.load import load_scan
from breastcad.imaging.phantoms import ultrasound_phantom
from breastcad.imaging.scan import Box, Side, View
from tests.forms import FORMS, LOSSY, dicom, item, mammogram, region, save

PICTURE = ultrasound_phantom()
PICTURE[:20, :20] = 0
BUNDLED = Path(pydicom.__file__).parent / "data" / "test_files"


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_pixels(form, tmp_path):
    FORMS[form](PICTURE, path := tmp_path / "IM0001")
    error = abs(load_scan(path).pixels.astype(int) - PICTURE)
    assert error.mean() < 1 if form in LOSSY else error.max() <= 1


@given(
    st.sampled_from(sorted(set(FORMS) - LOSSY)),
    st.integers(64, 140),
    st.integers(64, 140),
    st.integers(0),
)
def test_any_picture_survives_any_lossless_form(tmp_path_factory, form, height, width, seed):
    # Compressible, as pydicom's JPEG-LS encoder overruns its buffer on pure noise.
    coarse = np.random.default_rng(seed).integers(0, 256, (35, 35), np.uint8)
    picture = np.ascontiguousarray(coarse.repeat(4, 0).repeat(4, 1)[:height, :width])
    FORMS[form](picture, path := tmp_path_factory.mktemp("form") / "PICTURE.DCM")
    assert abs(load_scan(path).pixels.astype(int) - picture).max() <= 1


@given(
    st.sampled_from(["plain DICOM", "RLE", "JPEG baseline", "alpha", "CMYK", "BMP"]),
    st.floats(0, 0.95),
)
def test_a_truncated_file_is_refused_by_name(tmp_path_factory, form, share):
    FORMS[form](PICTURE, path := tmp_path_factory.mktemp("cut") / "scan 7")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(RefusedError, match=r"^scan 7: .*(truncated|empty|not a DICOM)"):
        load_scan(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"%PDF-1.7", "PDF"),
        (b"Dear colleague", "not a DICOM"),
        (None, "no such file"),
    ],
)
def test_a_file_that_is_no_image_is_refused_with_the_cause(content, cause, tmp_path):
    if content is not None:
        (tmp_path / "x.png").write_bytes(content)
    with pytest.raises(RefusedError, match=f"x.png: .*{cause}"):
        load_scan(tmp_path / "x.png")


def test_pydicoms_bundled_files_load_or_are_refused():
    loaded = set()
    for path in BUNDLED.glob("*.dcm"):
        try:
            scan = load_scan(path)
        except RefusedError as error:
            assert str(error).startswith(path.name)
        else:
            assert scan.pixels.dtype == np.uint8 and scan.pixels.ndim == 2
            loaded.add(path.name)
    assert {"examples_palette.dcm", "examples_ybr_color.dcm", "examples_jpeg2k.dcm"} <= loaded
    assert not {"CT_small.dcm", "MR_small.dcm"} & loaded


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({"Modality": "MR"}, "an MR image"),
        ({"Modality": "CT"}, "a CT image"),
        ({"PresentationIntentType": "FOR PROCESSING"}, "FOR PROCESSING"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "HIGH_ENERGY"]}, "high-energy"),
        ({"ImageType": ["DERIVED", "PRIMARY", "TOMOSYNTHESIS", "NONE"]}, "tomosynthesis"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "TOMO_PROJ"]}, "tomosynthesis"),
        ({"ImageType": ["DERIVED", "PRIMARY", "PRE_CONTRAST", "SUBTRACTION"]}, "before contrast"),
        ({"ImageType": ["DERIVED", "PRIMARY", "STEREO_MINUS", "RECOMBINED"]}, "biopsy"),
        ({"ImageType": ["DERIVED", "PRIMARY", "POSTFIRE_PLUS"]}, "biopsy"),
        ({"Rows": 20000, "Columns": 20000}, "megapixels"),
        ({"NumberOfFrames": 60000}, "frames"),
    ],
)
def test_tags_that_refuse(tags, cause, tmp_path):
    with pytest.raises(RefusedError, match=cause):
        load_scan(mammogram(PICTURE, tmp_path / "a", **tags))


def test_oversized_files_are_refused_from_the_header(tmp_path):
    Image.fromarray(PICTURE).save(path := tmp_path / "huge.png")
    png = bytearray(path.read_bytes())
    for side in (11_000, 60_000):
        png[16:24] = struct.pack(">II", side, side)
        png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
        path.write_bytes(png)
        with pytest.raises(RefusedError, match="megapixels"):
            load_scan(path)
    with path.open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(RefusedError, match="500 MB"):
        load_scan(path)


def test_a_cine_decodes_one_frame_and_says_which(tmp_path):
    frames = np.stack([np.roll(PICTURE, shift, 1) for shift in range(200)])
    path = save(dicom(frames, "US"), tmp_path / "cine")
    assert "frame 100 of 200" in str(load_scan(path).notes[0])
    isolated(tracemalloc.start)
    scan = load_scan(path, frame=7)
    peak = isolated(tracemalloc.get_traced_memory)[1]
    isolated(tracemalloc.stop)
    assert np.array_equal(scan.pixels, frames[6]) and 0 < peak < frames.nbytes / 10
    with pytest.raises(RefusedError, match="frames 1 to 200"):
        load_scan(path, frame=201)


def test_mammography_tags(tmp_path):
    scan = load_scan(
        mammogram(PICTURE, tmp_path / "a", "MLO", "R", "LOW_ENERGY", ViewPosition="CC")
    )
    assert (scan.tags.kind, scan.tags.view, scan.tags.side) == (
        Kind.LOW_ENERGY,
        View.MLO,
        Side.RIGHT,
    )
    assert (
        scan.spacing == (0.3, 0.4) and not scan.cautions and "SECRET" not in repr(vars(scan.tags))
    )
    lateral = load_scan(mammogram(PICTURE, tmp_path / "b", "ML"))
    assert lateral.tags.view is None and "other than CC or MLO" in str(lateral.cautions[0])
    spot = [item(CodeValue="399162004", ViewModifierCodeSequence=[item(CodeValue="399055006")])]
    assert "spot" in str(
        load_scan(mammogram(PICTURE, tmp_path / "c", ViewCodeSequence=spot)).cautions[0]
    )


@pytest.mark.parametrize(
    ("tags", "caution"),
    [
        ({"BreastImplantPresent": "YES"}, "with an implant"),
        ({"ViewModifierCodeSequence": [item(CodeValue="R-102D5")]}, "implant-displaced"),
        ({"ViewModifierCodeSequence": [item(CodeValue="399197002")]}, "rolled"),
        ({"EstimatedRadiographicMagnificationFactor": 1.8}, "magnification"),
    ],
)
def test_a_mammogram_outside_the_training_data_has_a_caution(tags, caution, tmp_path):
    (found,) = map(str, load_scan(mammogram(PICTURE, tmp_path / "a", **tags)).cautions)
    assert caution in found


def test_a_synthetic_2d_image_is_not_taken_for_a_slice(tmp_path):
    kind = ["DERIVED", "PRIMARY", "TOMOSYNTHESIS", "GENERATED_2D"]
    assert load_scan(mammogram(PICTURE, tmp_path / "a", ImageType=kind)).plain_mammogram


@pytest.mark.parametrize(
    ("tags", "box", "caution"),
    [
        ({"SequenceOfUltrasoundRegions": [region(10, 20, 500, 400)]}, Box(10, 20, 500, 400), None),
        ({"SequenceOfUltrasoundRegions": [region(10, 20, 900, 400)]}, None, None),
        (
            {"SequenceOfUltrasoundRegions": [region(0, 0, 280, 400), region(290, 0, 570, 400)]},
            None,
            "split",
        ),
        (
            {"SequenceOfUltrasoundRegions": [region(0, 0, 280, 400, RegionDataType=2)]},
            None,
            "Doppler",
        ),
        ({"BodyPartExamined": "THYROID"}, None, "body part"),
        ({"SeriesDescription": "Strain elasto"}, None, "elastography"),
    ],
)
def test_ultrasound_tags(tags, box, caution, tmp_path):
    scan = load_scan(save(dicom(PICTURE, "US", **tags), tmp_path / "a"))
    assert scan.region == box
    assert caution in str(scan.cautions[0]) if caution else not scan.cautions


def test_a_malformed_header_value_reaches_no_log(tmp_path):
    path = save(dicom(PICTURE, "US"), tmp_path / "a")
    path.write_bytes(
        path.read_bytes().replace(b"1.2.826.0.1.3680043.8.498.1\0", b"SECRET".ljust(28, b"X"))
    )
    code = "import logging, sys; logging.basicConfig(level=20)\n"
    code += "import breastcad.imaging.load as m; m.load_scan(sys.argv[1])"
    done = subprocess.run([sys.executable, "-c", code, path], capture_output=True, check=True)
    assert b"SECRET" not in done.stderr + done.stdout

import os
import re
import struct
import zlib

import cv2
import numpy as np
import pytest
from pydicom import encaps, uid

from breastcad.errors import RefusedError
from breastcad.imaging.load import load_scan, peek_tags
from breastcad.imaging.phantoms import ultrasound_phantom
from tests.forms import dicom, rgb, save, video
from tests.misleading import EVERY_FORM, compressed, jpeg, retagged, with_stream

PICTURE = ultrasound_phantom()[130:226, 150:262].copy()
ROUNDS = int(os.environ.get("BREASTCAD_FUZZ_ROUNDS", "4"))


def mutated(content, rng):
    data = bytearray(content)
    for _ in range(rng.integers(1, 4)):
        # Headers come first, and hold most of what a decoder trusts.
        at = int(rng.integers(min(len(data), 1000) if rng.random() < 0.8 else len(data)))
        length = int(rng.choice([1, 1, 2, 4, 30]))
        filling = [rng.bytes(length), b"\xff" * length, bytes(length), b"", data[at : at + 60]]
        data[at : at + length] = filling[rng.integers(len(filling))]
    return data


def test_a_mutated_file_is_read_or_refused_in_plain_words(tmp_path, monkeypatch):
    uids = (f"2.25.{number}" for number in range(10**6))
    for module in ("pydicom.uid", "pydicom.pixels.utils"):  # the same bytes in every run
        monkeypatch.setattr(f"{module}.generate_uid", lambda: uid.UID(next(uids)))
    path, refusals, read = tmp_path / "scan", set(), 0
    for form, write in EVERY_FORM.items():
        write(PICTURE, path)
        sound, rng = path.read_bytes(), np.random.default_rng(zlib.crc32(form.encode()))
        for _ in range(ROUNDS):
            path.write_bytes(mutated(sound, rng))
            peek_tags(path)
            try:
                scan = load_scan(path)
            except RefusedError as error:
                refusals.add(str(error))
            else:
                assert scan.pixels.dtype == np.uint8 and scan.pixels.ndim == 2, form
                read += 1
    assert read and len(refusals) > 5
    for message in refusals:
        assert message.startswith("scan: ") and not re.search(
            "Error|Exception|(?i:secret)", message
        )


@pytest.mark.parametrize("marker", [b"\xff\xdb", b"\xff\xc0", b"\xff\xc4", b"\xff\xda"])
def test_one_wrong_byte_in_a_jpeg_costs_only_that_file(marker, tmp_path):
    stream = jpeg(PICTURE).replace(marker, b"\x7f" + marker[1:], 1)
    with pytest.raises(RefusedError, match="damaged"):
        load_scan(save(with_stream(dicom(PICTURE), stream), tmp_path / "a"))
    assert np.array_equal(load_scan(save(dicom(PICTURE), tmp_path / "b")).pixels, PICTURE)


@pytest.mark.parametrize("harm", [b"", bytes(range(200)) * 2], ids=["bytes lost", "bytes added"])
def test_damage_that_a_decoder_would_paint_over_is_refused(harm, tmp_path):
    sound = jpeg(PICTURE)
    stream = sound[:2000] + harm + sound[2000 if harm else 2400 :]
    (tmp_path / "a.jpg").write_bytes(stream)
    for path in (tmp_path / "a.jpg", save(with_stream(dicom(PICTURE), stream), tmp_path / "a")):
        with pytest.raises(RefusedError, match="damaged"):
            load_scan(path)


def test_a_jpeg_that_is_only_padded_is_read(tmp_path):
    (tmp_path / "a.jpg").write_bytes(jpeg(PICTURE)[:-2] + bytes(500) + b"\xff\xd9")
    assert abs(load_scan(tmp_path / "a.jpg").pixels.astype(int) - PICTURE).mean() < 1


@pytest.mark.parametrize(
    "syntax", [uid.JPEGBaseline8Bit, uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.RLELossless]
)
def test_a_stream_larger_than_its_header_is_refused(syntax, tmp_path):
    if syntax == uid.JPEGBaseline8Bit:
        stream = jpeg(PICTURE)
    else:
        stream = encaps.get_frame(compressed(dicom(PICTURE), syntax).PixelData, 0)
    path = save(with_stream(dicom(PICTURE[:64, :64].copy()), stream, syntax), tmp_path / "a")
    with pytest.raises(RefusedError, match="larger than its header says"):
        load_scan(path)


@pytest.mark.parametrize(
    ("tags", "cause"),
    [({"Columns": 111}, "more"), ({"Rows": 97}, "fewer"), ({"BitsAllocated": 8}, "more")],
)
def test_a_size_that_does_not_match_the_pixels_is_refused(tags, cause, tmp_path):
    path = save(retagged(dicom(PICTURE.astype(np.uint16)), **tags), tmp_path / "a")
    with pytest.raises(RefusedError, match=f"{cause} pixels than its header says"):
        load_scan(path)


@pytest.mark.parametrize(
    ("kind", "limit"),
    [
        (np.dstack([PICTURE] * 4), "50 megapixels a frame in 8-bit colour"),
        (rgb(PICTURE).astype(np.uint16), "25 megapixels a frame in 16-bit colour"),
    ],
)
def test_colour_has_a_lower_limit_which_is_named(kind, limit, tmp_path):
    png = bytearray(cv2.imencode(".png", kind)[1])
    png[16:24] = struct.pack(">II", 10_000, 10_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a").write_bytes(png)
    with pytest.raises(RefusedError, match=limit):
        load_scan(tmp_path / "a")


def test_a_sound_clip_of_another_kind_is_refused_as_a_video(tmp_path):
    with pytest.raises(RefusedError, match="it is a video"):
        load_scan(video([PICTURE], tmp_path / "a.mkv"))

import numpy as np
import pytest
import tifffile
from PIL import Image

from breastcad.errors import RefusedError
from breastcad.imaging.load import load_scan
from breastcad.imaging.phantoms import ultrasound_phantom
from breastcad.notes import Why
from tests.forms import deep, rgb

PICTURE = ultrasound_phantom()[:200, :260]
PICTURE[:20, :20], PICTURE[-20:, :20] = 0, 255
PREVIEW = PICTURE[::2, ::2]
REDUCED, MASK = tifffile.FILETYPE.REDUCEDIMAGE, tifffile.FILETYPE.MASK


def reads_as(path, picture=PICTURE):
    scan = load_scan(path)
    return abs(scan.pixels.astype(int) - picture).max() <= 1 and not scan.notes + scan.cautions


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("cell", "white", "black"),
    [
        ("u1", 0, 255),
        ("u2", 0, 255),
        ("u2", 0, 1023),
        ("u2", 0, 4095),
        ("u2", 0, 65535),
        ("u2", 65535 - 4095, 65535),
        ("i2", 0, 4095),
        ("i2", -32768, 32767),
        ("u4", 0, 65535),
        ("u4", 0, 2**32 - 1),
        ("i4", 0, 65535),
        ("f2", 0, 1),
        ("f4", 0, 1),
        ("f4", 0, 255),
        ("f8", 0, 1),
    ],
)
def test_white_may_be_zero_at_any_depth(cell, white, black, order, tmp_path):
    stored = (black - PICTURE / 255 * (black - white)).round(0 if black > 1 else 6).astype(cell)
    tifffile.imwrite(path := tmp_path / "a", stored, photometric="miniswhite", byteorder=order)
    assert reads_as(path)


@pytest.mark.parametrize(
    "layout",
    [{"compression": "zlib", "predictor": True}, {"tile": (64, 64)}, {"bigtiff": True}],
    ids=str,
)
def test_white_may_be_zero_in_any_layout(layout, tmp_path):
    tifffile.imwrite(path := tmp_path / "a", ~deep(PICTURE, 16), photometric="miniswhite", **layout)
    assert reads_as(path)


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "packbits", "zstd"])
@pytest.mark.parametrize("stored", [~PICTURE, ~deep(PICTURE, 16), 1 - np.float32(PICTURE) / 255])
def test_a_turned_picture_whose_zero_is_white(stored, compression, tmp_path):
    turned = Image.fromarray(np.rot90(stored))
    turned.save(path := tmp_path / "a", "TIFF", compression=compression, tiffinfo={274: 6})
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages.first.tags["PhotometricInterpretation"].overwrite(0)
    assert reads_as(path) and load_scan(path).turn.transposed


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("stored", [~PICTURE, ~deep(PICTURE, 16)], ids=["8 bits", "16 bits"])
def test_what_is_transparent_is_black_even_where_zero_is_white(stored, planar, tmp_path):
    alpha = np.full_like(stored, np.iinfo(stored.dtype).max)
    alpha[:, :30] = 0
    tifffile.imwrite(
        path := tmp_path / "a",
        np.stack([stored, alpha], 0 if planar else -1),
        photometric="miniswhite",
        planarconfig="separate" if planar else "contig",
        extrasamples=["unassalpha"],
    )
    assert reads_as(path, PICTURE * (alpha > 0))


def write(path, *pages, **options):
    with tifffile.TiffWriter(path, **options) as file:
        for pixels, tags in pages:
            file.write(pixels, metadata=None, **tags)
    return path


@pytest.mark.parametrize("options", [{}, {"byteorder": ">"}, {"bigtiff": True}], ids=str)
@pytest.mark.parametrize(
    "full",
    [
        (PICTURE, {}),
        (PICTURE, {"compression": "zlib"}),
        (rgb(deep(PICTURE, 12)), {}),
        (~deep(PICTURE, 16), {"photometric": "miniswhite"}),
    ],
    ids=["grey", "compressed", "deep colour", "white is zero"],
)
def test_reduced_pages_are_passed_over(full, options, tmp_path):
    preview = (rgb(PREVIEW), {"subfiletype": REDUCED})
    for pages in (
        (preview, full),
        (full, preview),
        ((PREVIEW[:30, :40], {"subfiletype": REDUCED}), preview, full, preview),
        ((PREVIEW, {"extratags": [(255, "H", 1, 2)]}), full),  # the older flag
        ((PREVIEW, {"subfiletype": REDUCED, "subifds": 1}), full),
        (full, (PICTURE > 0, {"subfiletype": MASK, "photometric": "mask"})),
    ):
        assert reads_as(write(tmp_path / "a", *pages, **options))


def test_only_full_pages_count_as_several(tmp_path):
    pages = (PREVIEW, {"subfiletype": REDUCED}), (PICTURE, {}), (PICTURE[::-1], {})
    scan = load_scan(write(tmp_path / "a", *pages))
    assert np.array_equal(scan.pixels, PICTURE)
    assert [note.why for note in scan.notes] == [Why.FIRST_OF_SEVERAL]


def test_where_every_page_is_reduced_the_largest_is_read(tmp_path):
    pages = ((pixels, {"subfiletype": REDUCED}) for pixels in (PREVIEW, PICTURE))
    assert reads_as(write(tmp_path / "a", *pages))


@pytest.mark.parametrize("under", [{}, {"subifds": 1}], ids=["after", "under"])
@pytest.mark.parametrize("kept", [0, 20, 5000])
def test_a_preview_does_not_stand_in_for_a_picture_that_was_cut_off(kept, under, tmp_path):
    path = write(
        tmp_path / "a", (PREVIEW, {"subfiletype": REDUCED, **under}), (deep(PICTURE, 16), {})
    )
    with tifffile.TiffFile(path) as file:
        end = (file.pages.first.pages[0] if under else file.pages[1]).offset + kept
    path.write_bytes(path.read_bytes()[:end])
    with pytest.raises(RefusedError, match="truncated or damaged"):
        load_scan(path)

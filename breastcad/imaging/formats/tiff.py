"""TIFF files: which page is the picture, and grey of any depth, with either end as white.

Pillow takes the first page, preview or not. Above 8 bits it knows few layouts, and shows one
whose zero is white as a negative.
"""

import io
import struct
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import cast

import numpy as np
from PIL import ExifTags
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PREDICTOR, TiffFile, TiffPage

from breastcad.errors import RefusedError
from breastcad.imaging import depth, limits
from breastcad.imaging.exposure import check_exposure
from breastcad.imaging.formats import raster
from breastcad.imaging.page import without_page
from breastcad.imaging.scan import Scan, Turn
from breastcad.notes import Note, Why

_GREYS = (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK)
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_OWN_COMPRESSIONS = (
    COMPRESSION.NONE,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.DEFLATE,
    COMPRESSION.LZMA,
)


def load(path: Path, name: str, _frame: int | None) -> Scan:
    with TiffFile(path, is_lsm=False, is_ndpi=False, is_scanimage=False) as file:
        page, *others = _pictures(file)
        # Without the tag, tifffile would say that white is zero.
        stated = page.tags.valueof(ExifTags.Base.PhotometricInterpretation)
        negative = stated == PHOTOMETRIC.MINISWHITE
        with_alpha = page.samplesperpixel > 1
        if page.photometric in _GREYS and (page.bitspersample > 8 or (negative and with_alpha)):
            scan = _grey(path, name, page, negative)
        else:
            scan = raster.decode(path, name, _opening_on(page, path))
    scan = without_page(replace(scan, notes=(Note(Why.FIRST_OF_SEVERAL),) if others else ()))
    check_exposure(scan)
    return scan


def _pictures(file: TiffFile) -> list[TiffPage]:
    """The first two pages that are neither reduced copies nor masks; or else the largest copy."""
    full: list[TiffPage] = []
    reduced: list[TiffPage] = []
    try:
        for page in islice(_pages(file), limits.FRAMES):
            if not page.is_mask:
                (reduced if page.is_reduced else full).append(page)
            if len(full) > 1:
                break
    except Exception:
        if not full:  # damage that lies beyond the picture does it no harm
            raise
    return full or [max(reduced, key=lambda page: page.imagewidth * page.imagelength)]


def _pages(file: TiffFile) -> Iterator[TiffPage]:
    """Some writers hang the full picture under its preview. tifffile ignores a broken link."""
    lost = False
    for each in file.pages:
        yield (page := each.aspage())
        children = [child.aspage() for child in page.pages or ()]
        lost |= len(children) < len(page.subifds or ())
        yield from children
    file.filehandle.seek(cast(int, file.pages.next_page_offset))
    if lost or any(file.filehandle.read(file.tiff.offsetsize)):
        raise RefusedError("it is truncated or damaged, and its full picture is lost")


def _opening_on(page: TiffPage, path: Path) -> raster.Stored:
    """The file with this page as its first, which is the one that Pillow and OpenCV read."""
    if page.offset == page.parent.pages.first.offset:
        return path
    layout = page.parent.tiff
    content = io.BytesIO(path.read_bytes())
    content.seek(layout.offsetsize)  # where the header points to the first page
    content.write(struct.pack(layout.offsetformat, page.offset))
    return content


def _grey(path: Path, name: str, page: TiffPage, negative: bool) -> Scan:
    sample_bytes = -(-page.bitspersample // 8)
    planes = page.samplesperpixel * page.imagedepth
    limits.check_frame(page.imagewidth, page.imagelength, sample_bytes * planes)
    turn = raster.EXIF_TURNS.get(page.tags.valueof(ExifTags.Base.Orientation), Turn())
    if _has_codec(page):
        samples = np.moveaxis(page.asarray(squeeze=False, maxworkers=1)[:, 0], -1, 0)
        samples = samples.reshape(-1, page.imagelength, page.imagewidth)
        values = turn.apply(samples[0])
        has_alpha = page.extrasamples and page.extrasamples[0] in _ALPHAS
        alpha = turn.apply(samples[1]) if has_alpha else None
    else:
        values, alpha = raster.deep_values(_opening_on(page, path), in_colour=False), None
        negative &= values.dtype != np.uint8  # which the decoder has inverted already
    if values.dtype.kind == "f":
        np.nan_to_num(values, copy=False, posinf=0, neginf=0)
    sample = depth.thinned(values)
    ends = depth.negative_range_of(sample) if negative else depth.range_of(sample)
    grey = depth.eight_bit(ends.brightness, values)
    if alpha is not None:
        opacity = depth.eight_bit(depth.range_of(depth.thinned(alpha)).brightness, alpha)
        grey = ((grey.astype(np.uint16) * opacity + 127) // 255).astype(np.uint8)
    cautions = (Note(Why.BRIGHTNESS_GUESSED),) if ends.guessed else ()
    return Scan(path, name, grey, cautions=cautions, turn=turn)


def _has_codec(page: TiffPage) -> bool:
    """By itself, tifffile lacks LZW and packed bits, among others."""
    return (
        page.compression in _OWN_COMPRESSIONS
        and page.predictor in (PREDICTOR.NONE, PREDICTOR.HORIZONTAL)
        and page.bitspersample in (8, 16, 32, 64)
    )

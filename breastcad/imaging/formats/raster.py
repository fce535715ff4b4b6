"""PNG, JPEG, TIFF, BMP and WebP files."""

import io
import warnings
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from breastcad.errors import RefusedError
from breastcad.imaging import depth, limits
from breastcad.imaging.exposure import check_exposure
from breastcad.imaging.formats import jpeg
from breastcad.imaging.kinds import Kind
from breastcad.imaging.page import without_page
from breastcad.imaging.scan import Labels, Pixels, Scan, Turn
from breastcad.notes import Note, Why

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP")
PHANTOM_KEY = "BreastCAD phantom"
Stored = Path | io.BytesIO
EXIF_TURNS = {
    2: Turn(reversed_across=True),
    3: Turn(reversed_across=True, reversed_down=True),
    4: Turn(reversed_down=True),
    5: Turn(transposed=True),
    6: Turn(transposed=True, reversed_across=True),
    7: Turn(transposed=True, reversed_across=True, reversed_down=True),
    8: Turn(transposed=True, reversed_down=True),
}


def load(path: Path, name: str, _frame: int | None) -> Scan:
    scan = without_page(decode(path, name))
    check_exposure(scan)
    return scan


def decode(path: Path, name: str, stored: Stored | None = None) -> Scan:
    """`stored` is read in place of the file, if it is given."""
    stored = stored or path
    # An image's own `with` closes the file, but keeps the pixels.
    with closing(_open(stored)) as image:
        deep_colour = not _is_deep_grey(image) and _has_16_bit_samples(image, path)
        in_colour = len(image.getbands()) > 1 or image.mode == "P"
        sample_bytes = 2 if deep_colour else 1
        if image.mode in ("I", "F"):
            sample_bytes = 4
        limits.check_frame(*image.size, sample_bytes, in_colour)
        if image.format in ("JPEG", "MPO"):
            jpeg.check_coded_data(path.read_bytes())
        several = image.format != "MPO" and getattr(image, "is_animated", False)
        phantom = next((kind for kind in Kind if kind == image.info.get(PHANTOM_KEY)), None)
        turn = EXIF_TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1), Turn())
        values = deep_values(stored, in_colour=True) if deep_colour else _upright_values(image)
    guessed = False
    if values.dtype != np.uint8:
        ends = depth.range_of(depth.thinned(values))
        values, guessed = depth.eight_bit(ends.brightness, values), ends.guessed
    grey, colour = split_colour(values)
    return Scan(
        path,
        name,
        grey,
        colour,
        Labels(kind=phantom),
        synthetic=bool(phantom),
        notes=(Note(Why.FIRST_OF_SEVERAL),) if several else (),
        cautions=(Note(Why.BRIGHTNESS_GUESSED),) if guessed else (),
        turn=turn,
    )


def split_colour(pixels: Pixels) -> tuple[Pixels, Pixels | None]:
    """The grey picture, and the RGB one if it has any colour.

    Grey is the brightest channel: unlike luminance, that undoes a scanner's tint.
    """
    if pixels.ndim == 2:
        return pixels, None
    red, green, blue = cv2.split(pixels)
    plain = np.array_equal(red, green) and np.array_equal(red, blue)
    grey = np.maximum(np.maximum(red, green, out=red), blue, out=red)
    return grey, None if plain else pixels


def _open(stored: Stored) -> Image.Image:
    with warnings.catch_warnings():
        # Pillow warns from 89 megapixels and raises from twice that; our limit lies between.
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        try:
            return Image.open(stored, formats=FORMATS)
        except Image.DecompressionBombError as error:
            megapixels = limits.FRAME_PIXELS // 1_000_000
            raise RefusedError(f"it is over the limit of {megapixels} megapixels") from error


def _upright_values(image: Image.Image) -> np.ndarray:
    """Converted a strip at a time, as each of Pillow's steps copies all that it is given."""
    ImageOps.exif_transpose(image, in_place=True)
    convert: Callable[[Image.Image], np.ndarray] = _deep if _is_deep_grey(image) else _on_black
    width, height = image.size
    return depth.joined(
        lambda rows: convert(image.crop((0, rows.start, width, rows.stop))), height, width
    )


def _on_black(strip: Image.Image) -> Pixels:
    grey = strip.mode in ("1", "L", "LA")
    if strip.has_transparency_data:
        strip = Image.alpha_composite(Image.new("RGBA", strip.size, "black"), strip.convert("RGBA"))
    mode = "L" if grey else "RGB"
    return np.asarray(strip if strip.mode == mode else strip.convert(mode))


def _deep(strip: Image.Image) -> np.ndarray:
    values = np.asarray(strip)
    return np.nan_to_num(values.astype(values.dtype.newbyteorder("=")), posinf=0, neginf=0)


def deep_values(stored: Stored, in_colour: bool) -> np.ndarray:
    """Upright. Pillow keeps only the top byte of a colour, which blacks out 12-bit pictures."""
    content = stored.read_bytes() if isinstance(stored, Path) else stored.getvalue()
    # Asked for RGB, OpenCV 4 garbles a 16-bit TIFF.
    channels = cv2.IMREAD_COLOR if in_colour else cv2.IMREAD_GRAYSCALE
    values = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYDEPTH | channels)
    if values is not None:
        return np.ascontiguousarray(values[..., ::-1]) if in_colour else values
    with _open(stored) as image:  # a kind of TIFF that OpenCV does not read
        return _upright_values(image)


def _is_deep_grey(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _has_16_bit_samples(image: Image.Image, path: Path) -> bool:
    if image.format == "TIFF":
        return 16 in np.ravel(image.getexif().get(ExifTags.Base.BitsPerSample, 8))
    with path.open("rb") as file:
        return image.format == "PNG" and file.read(25)[24] == 16  # the IHDR chunk's bit depth

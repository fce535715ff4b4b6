"""PNG, JPEG, TIFF, BMP and WebP files."""

import warnings
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from breastcad.errors import RefusedError
from breastcad.imaging import limits
from breastcad.imaging.scan import Kind, Labels, Pixels, Scan

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP")
PHANTOM_KEY = "BreastCAD phantom"


def load_raster(path: Path, name: str) -> Scan:
    with warnings.catch_warnings():
        # Pillow warns from 89 megapixels and raises from twice that; our limit lies between.
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        try:
            image = Image.open(path, formats=FORMATS)
        except Image.DecompressionBombError as error:
            megapixels = limits.FRAME_PIXELS // 1_000_000
            raise RefusedError(f"it is over the limit of {megapixels} megapixels") from error
    with image:
        limits.check_frame(*image.size)
        several = image.format != "MPO" and getattr(image, "is_animated", False)
        phantom = next((kind for kind in Kind if kind == image.info.get(PHANTOM_KEY)), None)
        ImageOps.exif_transpose(image, in_place=True)
        grey, colour = split_colour(_eight_bit(image, path))
    notes = (f"{name} holds several pictures; the first was read.",) if several else ()
    return Scan(
        path, name, grey, colour, Labels(kind=phantom), synthetic=bool(phantom), notes=notes
    )


def split_colour(pixels: Pixels) -> tuple[Pixels, Pixels | None]:
    """The grey picture, and the RGB one if it has any colour.

    Grey is the brightest channel: unlike luminance, that undoes a scanner's tint.
    """
    if pixels.ndim == 2:
        return pixels, None
    red, green, blue = cv2.split(pixels)
    grey = np.maximum(np.maximum(red, green), blue)
    plain = np.array_equal(red, green) and np.array_equal(red, blue)
    return grey, None if plain else pixels


def _eight_bit(image: Image.Image, path: Path) -> Pixels:
    if image.mode.startswith(("I", "F")):
        return _from_deep(np.asarray(image))
    if _is_deep_colour(image, path):
        # Pillow keeps only the top byte of these, which blacks out 12-bit pictures.
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR_RGB
        if (deep := cv2.imdecode(np.fromfile(path, np.uint8), flags)) is not None:
            return _from_deep(deep)
    if image.has_transparency_data:
        black = Image.new("RGBA", image.size, "black")
        image = Image.alpha_composite(black, image.convert("RGBA"))
    return np.asarray(image if image.mode == "L" else image.convert("RGB"))


def _is_deep_colour(image: Image.Image, path: Path) -> bool:
    if image.format == "TIFF":
        return 16 in np.ravel(image.getexif().get(ExifTags.Base.BitsPerSample, 8))
    with path.open("rb") as file:
        return image.format == "PNG" and file.read(25)[24] == 16  # the IHDR chunk's bit depth


def _from_deep(values: NDArray[np.generic]) -> Pixels:
    """Scale by the smallest usual bit depth that holds the values, as no header states it."""
    floats = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    peak = float(floats.max())
    if values.dtype.kind == "f" and peak <= 1:
        white = 1.0
    else:
        white = next((2**bits - 1 for bits in (8, 10, 12, 14, 16) if peak < 2**bits), peak)
    floats *= 255 / white
    return np.rint(floats.clip(0, 255, out=floats), out=floats).astype(np.uint8)

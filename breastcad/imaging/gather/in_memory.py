"""Save an image that a program holds in memory, so that it meets every check that a file does."""

import os
import shutil
from pathlib import Path
from typing import IO, Any

import numpy as np
import pydicom
import tifffile
from PIL import Image, ImageOps, PngImagePlugin

from breastcad import disk
from breastcad.errors import RefusedError
from breastcad.imaging.exposure import FEWEST_LEVELS
from breastcad.imaging.formats.raster import PHANTOM_KEY
from breastcad.imaging.gather.collect import Source

GivenImage = str | os.PathLike[str] | np.ndarray | Image.Image | pydicom.Dataset | IO[bytes] | bytes
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA")


def is_one_image(given: object) -> bool:
    """Arrays, data sets and files can be iterated over too, and are not lists of images."""
    is_array = hasattr(given, "__array__") and getattr(given, "ndim", 2) > 1  # else, of paths
    single = isinstance(given, str | bytes | os.PathLike | Image.Image | pydicom.Dataset)
    return single or is_array or hasattr(given, "read") or not hasattr(given, "__iter__")


def source_of(image: GivenImage, number: int, folder: Path) -> Source:
    """A path stays as it is. Anything else is saved in `folder`, and keeps any name that it has."""
    if isinstance(image, str | os.PathLike):
        return Source(Path(image), Path(image).name)
    own = getattr(image, "filename", None) or getattr(image, "name", None)
    own = Path(own).name if isinstance(own, str | os.PathLike) else ""
    name = own or f"image {number}"
    try:
        with disk.writing("The temporary folder"):
            path = folder / str(number)
            _save(image, path)
    except RefusedError as error:
        return Source(folder, name, problem=f"{name}: {error}.")
    return Source(path, name, nameless=not own)


def _save(image: Any, path: Path) -> None:
    if isinstance(image, bytes):
        path.write_bytes(image)
    elif isinstance(image, Image.Image):
        _save_picture(image, path)
    elif isinstance(image, pydicom.Dataset):
        _save_data_set(image, path)
    elif hasattr(image, "read"):
        _save_file(image, path)
    elif hasattr(image, "__array__"):
        _save_array(np.asarray(image), path)
    else:
        raise TypeError(
            "An image is a path, a NumPy array, a PIL image, a pydicom data set, bytes or a file "
            f"object, and not {type(image).__name__}."
        )


def _save_file(file: IO[Any], path: Path) -> None:
    """From its start, as whoever looked at it first will have left it at its end."""
    if getattr(file, "closed", False) or not isinstance(file.read(0), bytes):
        raise RefusedError("it is closed, or open as text. Open it with 'rb'")
    if getattr(file, "seekable", bool)():
        file.seek(0)
    with path.open("wb") as copy:
        shutil.copyfileobj(file, copy)


def _save_picture(picture: Image.Image, path: Path) -> None:
    try:
        picture.load()
    except (OSError, ValueError, AttributeError, AssertionError) as error:
        raise RefusedError("it is closed, truncated or damaged") from error
    if picture.mode.startswith(("I", "F")):
        return _save_array(np.asarray(ImageOps.exif_transpose(picture)), path)
    info = PngImagePlugin.PngInfo()
    if PHANTOM_KEY in picture.info:
        info.add_text(PHANTOM_KEY, picture.info[PHANTOM_KEY])
    upright = ImageOps.exif_transpose(picture)
    upright = upright if upright.mode in _PNG_MODES else upright.convert("RGB")
    return upright.save(path, "PNG", pnginfo=info, compress_level=1)


def _save_data_set(data_set: pydicom.Dataset, path: Path) -> None:
    stated = "TransferSyntaxUID" in getattr(data_set, "file_meta", ())
    encoding: dict[str, Any] = {} if stated else {"implicit_vr": True, "little_endian": True}
    try:
        pydicom.dcmwrite(path, data_set, **encoding)
    except (ValueError, TypeError, AttributeError, NotImplementedError) as error:
        raise RefusedError("its data set is not valid DICOM") from error


def _save_array(array: np.ndarray, path: Path) -> None:
    shape = array.shape
    channels_first = array.ndim == 3 and shape[0] in (1, 3) and shape[2] > 4  # as in torch
    if channels_first:
        array = np.moveaxis(array, 0, 2)
    array = array[..., 0] if array.shape[2:] == (1,) else array
    if not array.size or not (array.ndim == 2 or array.shape[2:] in ((3,), (4,))):
        raise RefusedError(
            f"its shape is {shape}, and not rows by columns, with or without colour channels"
        )
    if array.dtype.kind not in "uif":
        raise RefusedError(f"it holds {array.dtype} values, and not brightnesses")
    array = np.nan_to_num(array)
    if channels_first and array.ndim == 3 and not _is_one_picture(array):
        raise RefusedError(
            f"its shape is {shape}, and its planes are three pictures. Give each by itself"
        )
    if array.dtype.kind == "f":
        array = _stored_values(array.astype(float))
    if array.min() < 0 and (array.ndim == 3 or array.dtype.kind == "f"):
        raise RefusedError("it has negative values, as if it were normalised. Give the original")
    if array.min() >= 0 and array.max() <= np.iinfo(np.uint16).max:
        array = array.round().astype(np.uint8 if array.max() <= 255 else np.uint16)
    else:
        array = array.astype(np.int16 if array.dtype == np.int16 else np.float32)
    tifffile.imwrite(path, array, photometric="rgb" if array.ndim == 3 else "minisblack")


def _is_one_picture(channels: np.ndarray) -> bool:
    """A picture's channels share their fine detail, whatever its colours."""
    details = np.diff(channels.astype(float), axis=1).reshape(-1, 3)
    products = details.T @ details
    sizes = np.sqrt(products.diagonal())
    return bool((products >= 0.5 * np.outer(sizes, sizes)).all())


def _stored_values(floats: np.ndarray) -> np.ndarray:
    """From 0 to 1, or from 0 to 255, they may overshoot a little, as resampling makes them."""
    low, high = np.percentile(floats, [1, 99])
    white = 1 if floats.max() < FEWEST_LEVELS else 255
    if low < -0.02 * white:
        return floats
    if floats.max() <= 1.25 * white and high <= 1.02 * white:
        return (floats * (255 / white)).clip(0, 255)
    if white == 1:
        raise RefusedError(f"its values reach {floats.max():.3g}. Scale it from 0 to 1, or to 255")
    return floats

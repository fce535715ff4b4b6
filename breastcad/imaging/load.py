"""The one door through which a user's image is opened."""

import contextlib
import os
from pathlib import Path

from PIL import UnidentifiedImageError

from breastcad.errors import RefusedError
from breastcad.imaging import limits
from breastcad.imaging.raster import load_raster
from breastcad.imaging.scan import Labels, Scan

PathLike = str | os.PathLike[str]
_RASTER_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"II+\0", b"BM", b"RIFF")
_UNKNOWN = "it is not a DICOM, PNG, JPEG, TIFF, BMP or WebP image"


def load_scan(path: PathLike, name: str | None = None, frame: int | None = None) -> Scan:
    """Open a file by its content. `frame` picks from a cine, counting from 1."""
    path = Path(path)
    name = name or path.name
    try:
        return _load(path, name, frame)
    except RefusedError as error:
        raise RefusedError(f"{name}: {error}.") from error
    except PermissionError as error:
        raise RefusedError(f"{name}: there is no permission to read it.") from error
    except UnidentifiedImageError as error:
        raise RefusedError(f"{name}: it is truncated or damaged in its header.") from error
    except Exception as error:
        # Decoders raise nearly any type on a broken file. Their text can quote header values,
        # so only the type is passed on.
        cause = f"it is truncated or damaged, and could not be decoded ({type(error).__name__})"
        raise RefusedError(f"{name}: {cause}.") from error


def peek_tags(path: Path) -> Labels:
    """A DICOM file's labels without its pixels. A bad file gives none; loading refuses it."""
    with contextlib.suppress(Exception):
        if path.is_file() and path.stat().st_size <= limits.FILE_BYTES and is_dicom(path):
            from breastcad.imaging import dicom, tags

            return tags.labels(dicom.read_header(path))
    return Labels()


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(132)
    # Without a preamble, a file opens on a tag of group 0002 or 0008, in either byte order.
    return start[128:] == b"DICM" or start.startswith((b"\x02\0", b"\x08\0", b"\0\x08"))


def _load(path: Path, name: str, frame: int | None) -> Scan:
    try:
        size = path.stat().st_size
    except PermissionError:
        raise
    except (OSError, ValueError) as error:
        raise RefusedError("there is no such file") from error
    if not path.is_file():
        raise RefusedError("it is a folder or a device, not an image file")
    if size == 0:
        raise RefusedError("the file is empty")
    if size > limits.FILE_BYTES:
        raise RefusedError(
            f"it is {size // 1_000_000} MB, over the limit of {limits.FILE_BYTES // 1_000_000} MB"
        )
    if is_dicom(path):
        from breastcad.imaging.dicom import load_dicom  # pydicom is slow to import

        return load_dicom(path, name, frame)
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(b"%PDF"):
        raise RefusedError("it is a PDF document, not an image")
    if not start.startswith(_RASTER_STARTS):
        raise RefusedError(_UNKNOWN)
    return load_raster(path, name)

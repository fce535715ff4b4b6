"""The start of an object's header: whose it is, and what. The rest may be huge, or damaged."""

import io
import zlib
from pathlib import Path
from typing import BinaryIO

from pydicom import Dataset, FileMetaDataset, filereader, uid

_STUDY_ID = 0x00200010
_HEADER_BYTES = 16_000_000


def header_of(file: BinaryIO) -> Dataset:
    """Only as far as the study's ID, so that a deflated image is never unpacked whole here."""
    filereader.read_preamble(file, force=False)
    meta = filereader.read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
    syntax = meta.TransferSyntaxUID
    if syntax.is_deflated:
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        file = io.BytesIO(inflater.decompress(file.read(_HEADER_BYTES), _HEADER_BYTES))
    header = filereader.read_dataset(
        file,
        syntax.is_implicit_VR,
        syntax.is_little_endian,
        stop_when=lambda tag, *_: tag > _STUDY_ID,
    )
    header.file_meta = FileMetaDataset(meta)
    return header


def stored_header(path: Path) -> Dataset:
    with path.open("rb") as file:
        return header_of(file)


def is_image(header: Dataset) -> bool:
    """By its class, as an image that is cut short has no pixels either."""
    kind = header.file_meta.MediaStorageSOPClassUID
    return "Image Storage" in kind.name or kind == uid.EnhancedUSVolumeStorage

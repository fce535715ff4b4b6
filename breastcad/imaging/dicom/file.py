"""DICOM files: one frame, presented as the file asks."""

import contextlib
import logging
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path

import pydicom
from pydicom import Dataset, uid

from breastcad.errors import RefusedError
from breastcad.imaging import limits
from breastcad.imaging.dicom import elements, frames, geometry, orientation, tags, video
from breastcad.imaging.dicom.presentation import Shown, present
from breastcad.imaging.formats.clip import Clip, read_frame
from breastcad.imaging.formats.raster import split_colour
from breastcad.imaging.scan import Labels, Scan

# pydicom quotes header values, patients' names among them, when it warns of a malformed one.
logging.getLogger("pydicom").disabled = True
logging.getLogger("pydicom").propagate = False
warnings.filterwarnings("ignore", module=r"pydicom(\.|$)")


def read_header(path: Path) -> Dataset:
    """Every tag, with large values such as the pixels left on disk."""
    _check_deflated(path)
    header = pydicom.dcmread(path, defer_size="256 KB", force=True)
    if not header.file_meta.get("TransferSyntaxUID"):
        implicit, little = header.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
        header.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    return header


def read_labels(path: Path) -> Labels:
    return tags.labels(elements.of_frame(read_header(path), 0))


def load(path: Path, name: str, frame: int | None) -> Scan:
    with open_clip(path, name) as clip:
        return read_frame(clip, frame)


@contextlib.contextmanager
def open_clip(path: Path, name: str) -> Iterator[Clip]:
    header = read_header(path)
    tags.check_supported(header)
    if not header.get("Rows") or not header.get("Columns"):
        raise RefusedError("it holds no image: it is truncated, or not an image object")
    limits.check_frame(header.Columns, header.Rows)
    count = frames.count(header)
    limits.check_frame_count(count)
    if count > 1 and elements.modality_of(header) == "MG":
        raise RefusedError("it is a tomosynthesis stack, and the models read 2D images")
    if "PixelData" not in header:
        raise RefusedError("it holds no pixel data: it is truncated, or the pixels were removed")

    def decode(index: int) -> Scan:
        own = elements.of_frame(header, index)
        return _scan(path, name, own, present(frames.decode(path, own, index), own))

    if not video.is_video(header):
        yield Clip(decode, video.frame_times(header, count))
        return
    with contextlib.closing(video.player_of(header)) as player:

        def play(index: int) -> Scan:
            picture = player.picture(index)
            if picture.shape[:2] != (header.Rows, header.Columns):
                raise RefusedError("its video is not of the size that its header says")
            return _scan(path, name, elements.of_frame(header, index), Shown(picture))

        whole = len(player.times) >= count
        yield Clip(play, player.times if whole else video.frame_times(header, count))


def _scan(path: Path, name: str, header: Dataset, shown: Shown) -> Scan:
    grey, colour = split_colour(shown.pixels)
    labels = tags.labels(header)
    turn, doubts = orientation.upright_turn(header, labels.side, grey)
    spacing, aspect = geometry.spacing(header), geometry.pixel_aspect(header)
    return Scan(
        path,
        name,
        turn.apply(grey),
        None if colour is None else turn.apply(colour),
        labels,
        (spacing[1], spacing[0]) if spacing and turn.transposed else spacing,
        geometry.ultrasound_region(header),
        is_dicom=True,
        plain_mammogram=tags.may_be_plain_mammogram(header),
        notes=(*shown.notes, *geometry.spacing_notes(header)),
        cautions=(*tags.cautions(header), *shown.cautions, *doubts),
        scales=geometry.scales(header),
        turn=turn,
        stated_field=geometry.stated_field(header),
        pixel_aspect=1 / aspect if turn.transposed else aspect,
        oriented=orientation.is_stated(header, labels.side) and not doubts,
    )


def _check_deflated(path: Path) -> None:
    """A deflated file is unpacked whole before its header can be read, so measure it first."""
    with path.open("rb") as file:
        if file.read(132)[128:] != b"DICM":
            return
        meta = pydicom.filereader.read_dataset(
            file, False, True, stop_when=lambda tag, *_: tag.group != 2
        )
        if meta.get("TransferSyntaxUID") != uid.DeflatedExplicitVRLittleEndian:
            return
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while chunk := file.read(16_384):
            size += len(inflater.decompress(chunk))
            if size > limits.FILE_BYTES:
                megabytes = limits.FILE_BYTES // 1_000_000
                raise RefusedError(f"it unpacks to over the limit of {megabytes} MB")

"""Decode one DICOM frame. Where the header and the stream disagree on its form, the stream wins."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from pydicom import Dataset, encaps, pixels, uid
from pydicom.dataelem import RawDataElement

from breastcad.errors import RefusedError
from breastcad.imaging import limits
from breastcad.imaging.decoders import DecoderMissingError
from breastcad.imaging.dicom import colour, streams
from breastcad.imaging.dicom.elements import number, text
from breastcad.imaging.formats import jpeg

_UNDEFINED_LENGTH = 0xFFFFFFFF
_PADDING_BYTES = 4096  # some writers fill out the last block
_JPEG_FAMILY = (
    *uid.JPEGTransferSyntaxes,
    *uid.JPEGLSTransferSyntaxes,
    *uid.JPEG2000TransferSyntaxes,
)
Options = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Frame:
    cells: np.ndarray  # with every bit as stored, the spare ones too
    precision: int  # the bits that the stream keeps of each
    luminance: bool  # three samples are said to be luminance and chrominance, and not RGB


def count(header: Dataset) -> int:
    return max(1, int(number(header, "NumberOfFrames")))


def decode(path: Path, header: Dataset, index: int) -> Frame:
    syntax = header.file_meta.TransferSyntaxUID
    if syntax not in (*_JPEG_FAMILY, uid.RLELossless, *uid.UncompressedTransferSyntaxes):
        raise RefusedError("it is compressed in a way that can't be decoded; export it again")
    element = header.get_item("PixelData", keep_deferred=True)
    options = _options(header) | {"pixel_vr": element.VR or "OW"}
    if isinstance(element, RawDataElement) and element.value is None and not syntax.is_deflated:
        # Decoding from the open file touches only this frame, however long the cine.
        with path.open("rb") as file:
            file.seek(element.value_tell)
            return _decode(file, element.length, syntax, index, options)
    compressed = isinstance(element, RawDataElement) and element.length == _UNDEFINED_LENGTH
    data = header.PixelData or b""
    length = _UNDEFINED_LENGTH if compressed else len(data)
    return _decode(io.BytesIO(data), length, syntax, index, options)


def _options(header: Dataset) -> Options:
    """The frame's layout for pydicom, with the usual value for each that is missing."""
    photometric = text(header, "PhotometricInterpretation")
    in_colour = photometric.startswith(("RGB", "YBR"))
    stored = int(number(header, "BitsStored"))
    allocated = int(number(header, "BitsAllocated")) or (16 if stored > 8 else 8)
    options = {
        "rows": header.Rows,
        "columns": header.Columns,
        "number_of_frames": count(header),
        "samples_per_pixel": int(number(header, "SamplesPerPixel")) or (3 if in_colour else 1),
        "photometric_interpretation": photometric,
        "planar_configuration": int(number(header, "PlanarConfiguration") == 1),
        "bits_allocated": allocated,
        "bits_stored": allocated,  # so that pydicom leaves the spare bits to be judged
        "pixel_representation": int(number(header, "PixelRepresentation") == 1),
        "pixel_keyword": "PixelData",
    }
    if header.get("ExtendedOffsetTable") and header.get("ExtendedOffsetTableLengths"):
        options["extended_offsets"] = header.ExtendedOffsetTable, header.ExtendedOffsetTableLengths
    return options


def _decode(source: BinaryIO, length: int, syntax: uid.UID, index: int, options: Options) -> Frame:
    if not syntax.is_compressed and length != _UNDEFINED_LENGTH:
        return _uncompressed(source, length, syntax, index, options)
    frame = encaps.get_frame(
        source,
        index,
        number_of_frames=options["number_of_frames"],
        extended_offsets=options.pop("extended_offsets", None),
    )
    if syntax != uid.RLELossless:
        stream = streams.describe(frame)
        syntax, options = stream.syntax, options | _stream_options(stream, options)
        if syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit):
            jpeg.check_coded_data(frame)
    elif streams.run_lengths_exceed(frame, (options["rows"] + 1) * options["columns"]):
        raise RefusedError("its compressed picture is larger than its header says")
    return _through_pydicom(
        encaps.encapsulate([frame]), syntax, 0, options | {"number_of_frames": 1}
    )


def _stream_options(stream: streams.Stream, options: Options) -> Options:
    width, height = options["columns"], options["rows"]
    if (stream.width, stream.height) != (width, height):
        how = "larger than" if stream.width * stream.height > width * height else "not as"
        raise RefusedError(
            f"its compressed picture is {stream.width} × {stream.height} pixels, {how} its header "
            f"says ({width} × {height}), so it is damaged"
        )
    if stream.syntax == uid.JPEGExtended12Bit and stream.bits > 8:
        raise RefusedError("it is stored as 12-bit lossy JPEG, which can't be decoded")
    found: Options = {
        "samples_per_pixel": stream.samples,
        "planar_configuration": 0,
        "bits_allocated": next((bits for bits in (8, 16) if stream.bits <= bits), 32),
        "bits_stored": stream.bits,
    }
    return found | ({"photometric_interpretation": "YBR_FULL_422"} if stream.subsampled else {})


def _uncompressed(
    source: BinaryIO, length: int, syntax: uid.UID, index: int, options: Options
) -> Frame:
    rows, samples = options["rows"] * options["number_of_frames"], options["samples_per_pixel"]
    plane = rows * options["columns"] * options["bits_allocated"] // 8
    halved = samples == 3 and options["photometric_interpretation"].endswith("_422")
    if halved and length >= 3 * plane:  # decompressed, with the compressed file's tag left on
        halved, options = False, options | {"photometric_interpretation": "YBR_FULL"}
    spare = length - plane * (2 if halved else samples)
    if spare < 0:
        raise RefusedError("it holds fewer pixels than its header says: it is truncated or damaged")
    # A width that is too small leaves the same surplus in each row, and would shear the picture.
    if spare >= _PADDING_BYTES or (spare and spare % rows == 0):
        raise RefusedError("it holds more pixels than its header says, so it is damaged")
    frame = _through_pydicom(source, syntax, index, options)
    if samples == 1 or halved:
        return frame
    cells = colour.in_true_layout(frame.cells, planar=bool(options["planar_configuration"]))
    return Frame(cells, frame.precision, frame.luminance)


def _through_pydicom(
    source: BinaryIO | bytes, syntax: uid.UID, index: int, options: Options
) -> Frame:
    samples, photometric = options["samples_per_pixel"], options["photometric_interpretation"]
    if samples not in (1, 3) or options["bits_allocated"] not in (1, 8, 16, 32):
        raise RefusedError("its pixels are neither grey nor colour of a known depth")
    sample_bytes = options["bits_allocated"] // 8
    limits.check_frame(options["columns"], options["rows"], sample_bytes, colour=samples > 1)
    if samples == 1:
        photometric = "MONOCHROME2"
    elif photometric in ("YBR_ICT", "YBR_RCT") or not photometric.startswith("YBR"):
        photometric = "RGB"  # a JPEG 2000 decoder undoes those two by itself
    else:
        photometric = "YBR_FULL_422" if photometric.endswith("_422") else "YBR_FULL"
    options = options | {"photometric_interpretation": photometric}
    decoder = pixels.get_decoder(syntax)
    try:
        cells, found = decoder.as_array(source, index=index, raw=True, **options)
    except Exception:
        # pydicom goes without a plugin that fails to import, and its others read only some streams.
        needed = "pylibjpeg" if syntax in uid.JPEG2000TransferSyntaxes else "gdcm"
        if syntax in _JPEG_FAMILY and needed not in decoder.available_plugins:
            raise DecoderMissingError(f"The decoder {needed}") from None
        raise
    cells = cells.astype(cells.dtype.newbyteorder("="), copy=False)
    luminance = str(found["photometric_interpretation"]).startswith("YBR")
    return Frame(cells, options["bits_stored"], luminance)

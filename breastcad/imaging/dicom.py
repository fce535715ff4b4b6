"""DICOM files: one frame, presented as the file asks."""

import logging
import warnings
import zlib
from pathlib import Path

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import Dataset, pixels, uid
from pydicom.dataelem import RawDataElement

from breastcad.errors import RefusedError
from breastcad.imaging import limits, tags
from breastcad.imaging.raster import split_colour
from breastcad.imaging.scan import Pixels, Scan

# pydicom quotes header values, patients' names among them, when it warns of a malformed one.
logging.getLogger("pydicom").disabled = True
logging.getLogger("pydicom").propagate = False
warnings.filterwarnings("ignore", module=r"pydicom(\.|$)")

_PIXEL_DATA = 0x7FE00010


def read_header(path: Path) -> Dataset:
    """Every tag, with large values such as the pixels left on disk."""
    _check_deflated(path)
    header = pydicom.dcmread(path, defer_size="256 KB", force=True)
    if "TransferSyntaxUID" not in header.file_meta:
        implicit, little = header.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
        header.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    return header


def load_dicom(path: Path, name: str, frame: int | None) -> Scan:
    header = read_header(path)
    tags.check_supported(header)
    if not header.get("Rows") or not header.get("Columns"):
        raise RefusedError("it holds no image: it is truncated, or not an image object")
    limits.check_frame(header.Columns, header.Rows)
    frames = int(header.get("NumberOfFrames") or 1)
    if frames > limits.FRAMES:
        raise RefusedError(f"it has {frames} frames, over the limit of {limits.FRAMES}")
    if frames > 1 and header.get("Modality") == "MG":
        raise RefusedError("it is a tomosynthesis stack, and the models read 2D images")
    if _PIXEL_DATA not in header:
        raise RefusedError("it holds no pixel data: it is truncated, or the pixels were removed")

    notes = []
    chosen = 1
    if frames > 1:
        chosen = frame if frame is not None else (frames + 1) // 2
        if not 1 <= chosen <= frames:
            raise RefusedError(f"it has frames 1 to {frames}, so there is no frame {frame}")
        why = "as chosen" if frame else "the middle one, by default"
        notes.append(f"{name} is a cine: frame {chosen} of {frames} was read ({why}).")
    grey, colour = split_colour(_present(_decode(path, header, chosen - 1), header))
    return Scan(
        path,
        name,
        grey,
        colour,
        tags.labels(header),
        tags.spacing(header),
        tags.ultrasound_region(header),
        frame=chosen if frames > 1 else None,
        is_dicom=True,
        plain_mammogram=tags.may_be_plain_mammogram(header),
        notes=tuple(notes),
        cautions=tuple(tags.cautions(header)),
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


def _decode(path: Path, header: Dataset, index: int) -> NDArray[np.generic]:
    syntax = header.file_meta.TransferSyntaxUID
    try:
        decoder = pixels.get_decoder(syntax)
    except NotImplementedError:
        decoder = None
    if decoder is None or not decoder.is_available:
        kind = "video" if syntax in uid.MPEGTransferSyntaxes else "a compression"
        raise RefusedError(f"it is stored as {kind} that can't be decoded; export a still image")
    options = pixels.as_pixel_options(header)
    element = header.get_item(_PIXEL_DATA, keep_deferred=True)
    if not isinstance(element, RawDataElement) or element.value is not None or syntax.is_deflated:
        return decoder.as_array(header, index=index)[0]
    # Decoding from the open file touches only this frame, however long the cine.
    with path.open("rb") as file:
        file.seek(element.value_tell)
        options |= {"pixel_keyword": "PixelData", "pixel_vr": element.VR or "OW"}
        return decoder.as_array(file, index=index, **options)[0]


def _present(stored: NDArray[np.generic], header: Dataset) -> Pixels:
    """8-bit grey or RGB. The decoder has already turned YBR and planar data into RGB."""
    bits = int(header.get("BitsStored") or 8 * stored.itemsize)
    if header.PhotometricInterpretation == "PALETTE COLOR":
        stored = pixels.apply_color_lut(stored, header)[..., :3]
        bits = 16 if stored.max() > 255 else 8  # some scanners keep 8-bit colours in 16-bit entries
    if stored.ndim == 3:
        return stored.astype(np.uint8) if bits == 8 else _rounded(stored / (2**bits - 1))
    if stored.itemsize > 2:
        values, where = np.unique(stored, return_inverse=True)
        return _grey_levels(values, header, bits)[where].reshape(stored.shape)
    # Present every possible value once and look the pixels up: far quicker on a mammogram.
    unsigned = np.dtype(f"u{stored.itemsize}")
    stored = stored.astype(stored.dtype.newbyteorder("="), copy=False)
    values = np.arange(2 ** (8 * stored.itemsize), dtype=unsigned).view(stored.dtype)
    return _grey_levels(values, header, bits).take(stored.view(unsigned))


def _grey_levels(values: NDArray[np.generic], header: Dataset, bits: int) -> Pixels:
    """PS3.3 C.11: the modality LUT, then the VOI transform, then inversion."""
    lowest = -(2 ** (bits - 1)) if header.get("PixelRepresentation") == 1 else 0
    rescaled = pixels.apply_modality_lut(values, header).astype(float)
    if header.get("VOILUTSequence"):
        shown = _through_table(rescaled, header.VOILUTSequence[0])
    elif window := tags.first_window(header):
        shown = _through_window(rescaled, *window, header.get("VOILUTFunction"))
    elif header.get("ModalityLUTSequence"):
        shown = rescaled / (2 ** header.ModalityLUTSequence[0].LUTDescriptor[2] - 1)
    else:
        ends = pixels.apply_modality_lut(np.array([lowest, lowest + 2**bits - 1]), header)
        shown = (rescaled - ends.min()) / np.ptp(ends)
    # The two tags state one inversion, not two.
    inverse = header.get("PresentationLUTShape") == "INVERSE"
    if inverse or header.PhotometricInterpretation == "MONOCHROME1":
        shown = 1 - shown
    if (padding := header.get("PixelPaddingValue")) is not None:
        limit = header.get("PixelPaddingRangeLimit")
        given = [padding, padding if limit is None else limit]
        # Implicit VR leaves the sign of these open, so they may arrive as bytes or unsigned.
        numbers = [int.from_bytes(n, "little") if isinstance(n, bytes) else n for n in given]
        low, high = np.sort(np.array(numbers).astype(values.dtype))
        shown[(values >= low) & (values <= high)] = 0
    return _rounded(shown)


def _through_window(
    values: np.ndarray, centre: float, width: float, function: str | None
) -> np.ndarray:
    """PS3.3 C.11.2.1.2 and 3, onto 0 to 1. pydicom's own output range depends on other tags."""
    if function == "SIGMOID":
        return 0.5 + 0.5 * np.tanh(2 * (values - centre) / width)
    if function == "LINEAR_EXACT" or width <= 1:
        return (values - centre) / width + 0.5
    return (values - centre + 0.5) / (width - 1) + 0.5


def _through_table(values: np.ndarray, table: Dataset) -> np.ndarray:
    count, first, bits = table.LUTDescriptor
    data = table.LUTData
    if isinstance(data, bytes):
        data = np.frombuffer(data, "u1" if len(data) == count else "<u2")
    entries = np.asarray(data, float)
    return entries[np.clip(values - first, 0, len(entries) - 1).astype(int)] / (2**bits - 1)


def _rounded(shown: np.ndarray) -> Pixels:
    return np.rint(np.clip(shown, 0, 1) * 255).astype(np.uint8)

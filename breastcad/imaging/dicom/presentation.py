"""Show a DICOM frame as its file asks (PS3.3 C.11), unless that would hide the picture."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
from pydicom import Dataset, pixels

from breastcad.errors import RefusedError
from breastcad.imaging import depth
from breastcad.imaging.depth import Transform
from breastcad.imaging.dicom import colour, lookup
from breastcad.imaging.dicom.cells import stored_values
from breastcad.imaging.dicom.elements import number, numbers, text, values
from breastcad.imaging.dicom.frames import Frame
from breastcad.imaging.exposure import BLANK, FEWEST_LEVELS, ExposureError
from breastcad.imaging.scan import Pixels
from breastcad.notes import Note, Why

_MOST_WINDOWS = 8


@dataclass(frozen=True, eq=False)
class Shown:
    pixels: Pixels  # grey or RGB
    notes: tuple[Note, ...] = ()
    cautions: tuple[Note, ...] = ()


def present(frame: Frame, header: Dataset) -> Shown:
    declared = int(number(header, "BitsStored"))
    bits = declared if 0 < declared <= frame.precision else frame.precision
    if frame.cells.ndim == 3:
        return Shown(colour.as_rgb(_eight_bit_colour(frame.cells), frame.luminance))
    # A stream that holds only the stored bits has no others to shift past.
    high_bit = int(number(header, "HighBit")) if bits < frame.precision else 0
    stored, bits = stored_values(frame.cells, bits, high_bit)
    if text(header, "PhotometricInterpretation").startswith("PALETTE"):
        return Shown(_through_palette(stored, header))
    return _grey(stored, bits, header)


def _eight_bit_colour(cells: np.ndarray) -> Pixels:
    cells = cells.view(f"u{cells.itemsize}")
    if cells.itemsize == 1:
        return cells
    return depth.eight_bit(depth.range_of(depth.thinned(cells)).brightness, cells)


def _through_palette(stored: np.ndarray, header: Dataset) -> Pixels:
    colours = lookup.palette(header, 256 ** min(stored.itemsize, 2))
    if colours is None:
        raise RefusedError("its colour palette is missing or damaged")
    return depth.by_strips(lambda strip: colours.take(strip, axis=0, mode="wrap"), stored)


def _grey(stored: np.ndarray, bits: int, header: Dataset) -> Shown:
    """The modality transform, then the first VOI transform that fits, then inversion."""
    sample = depth.thinned(stored).ravel()
    sample = sample[~_is_padding(sample, header)]
    if not sample.size:
        raise ExposureError(BLANK)
    levels, counts = np.unique(sample, return_counts=True)
    modality, plain, guessed = _modality_transforms(sample, bits, header)
    signed = stored.dtype.kind == "i" or number(header, "RescaleIntercept") < 0
    stated = list(islice(_voi_transforms(header, signed), _MOST_WINDOWS))
    # The two tags state one inversion, not two.
    inverse = text(header, "PresentationLUTShape") == "INVERSE" or (
        text(header, "PhotometricInterpretation") == "MONOCHROME1"
    )
    output = lookup.tables(header, "PresentationLUTSequence", signed=False)

    def show(voi: Transform | None, stored: np.ndarray) -> np.ndarray:
        shown = voi(modality(stored)) if voi else plain(stored)
        if output:
            index = np.rint(shown * (len(output[0].entries) - 1))
            shown = output[0].apply(index) / output[0].white
        # A table that falls has made the inversion already.
        falls = bool(output) and output[0].entries[0] > output[0].entries[-1]
        shown = 1 - shown if inverse and not falls else shown
        return np.where(_is_padding(stored, header), 0, shown)

    fitting = (voi for voi in stated if _fits(depth.rounded(show(voi, levels)), levels, counts))
    chosen = next(fitting, None)
    notes = []
    if stated and chosen is not stated[0]:
        notes.append(Note(Why.WINDOW_UNFIT, ("with its next one" if chosen else "without it",)))
    cautions = (Note(Why.BRIGHTNESS_GUESSED),) if guessed and not chosen else ()
    return Shown(depth.eight_bit(partial(show, chosen), stored), tuple(notes), cautions)


def _modality_transforms(
    sample: np.ndarray, bits: int, header: Dataset
) -> tuple[Transform, Transform, bool]:
    """To the units of a window; to brightness with no window; and whether that is a guess."""
    for table in lookup.tables(header, "ModalityLUTSequence", signed=sample.dtype.kind == "i"):
        if len(np.unique(table.apply(sample))) >= FEWEST_LEVELS:
            ends = depth.range_of(table.apply(sample), int(table.white).bit_length())
            return table.apply, partial(_through_both, table.apply, ends.brightness), ends.guessed
    rescale = Dataset()
    rescale.RescaleSlope = slope = number(header, "RescaleSlope") or 1.0
    rescale.RescaleIntercept = number(header, "RescaleIntercept")
    ends = depth.range_of(sample, bits)
    if slope < 0:
        ends = depth.Range(ends.white, ends.black, ends.guessed)
    return partial(pixels.apply_modality_lut, ds=rescale), ends.brightness, ends.guessed


def _voi_transforms(header: Dataset, signed: bool) -> Iterator[Transform]:
    """Every way to show the frame that the file offers, in its order of preference."""
    for table in lookup.tables(header, "VOILUTSequence", signed):
        yield partial(_through_table, table)
    function = text(header, "VOILUTFunction")
    windows = zip(numbers(header, "WindowCenter"), numbers(header, "WindowWidth"), strict=False)
    for centre, width in windows:
        if width > 0:
            yield partial(_through_window, centre, width, function)


def _through_both(first: Transform, second: Transform, stored: np.ndarray) -> np.ndarray:
    return second(first(stored))


def _through_table(table: lookup.Table, rescaled: np.ndarray) -> np.ndarray:
    return table.apply(rescaled) / table.white


def _through_window(centre: float, width: float, function: str, rescaled: np.ndarray) -> np.ndarray:
    # pydicom takes its output range from the bit depth, so one bit gives 0 to 1.
    window = Dataset()
    window.PhotometricInterpretation = "MONOCHROME2"
    window.BitsStored, window.PixelRepresentation = 1, 0
    window.WindowCenter, window.WindowWidth = centre, width
    if function not in ("SIGMOID", "LINEAR_EXACT"):
        function = "LINEAR" if width > 1 else "LINEAR_EXACT"
    window.VOILUTFunction = function
    with np.errstate(over="ignore"):
        return pixels.apply_windowing(rescaled, window)


def _fits(shown: Pixels, levels: np.ndarray, counts: np.ndarray) -> bool:
    """Whether stored `levels`, `counts` pixels of each, are still a picture when `shown` so."""
    # The two ends hold the background and burned-in text, which any window may clip.
    shown, levels, counts = shown[1:-1], levels[1:-1].astype(float), counts[1:-1]
    if len(np.unique(shown)) < FEWEST_LEVELS:
        return False
    counts = np.where(counts > 0.25 * counts.sum(), 0, counts)  # so may a plain margin
    black, white = shown <= 2, shown >= 253
    if counts[~black & ~white].sum() < 0.05 * counts.sum():
        return False
    if counts[white].sum() > 0.25 * counts[~black].sum():
        return False
    if np.ptp(shown) < 64 or _spread(shown, counts, 0.1) < FEWEST_LEVELS:
        return False
    # Air beside a breast is rightly black, but it has nearly one value, and tissue has many.
    hidden = counts[black].sum() > 0.6 * counts.sum()
    return not hidden or _spread(levels[black], counts[black], 10) < 0.1 * np.ptp(levels)


def _spread(levels: np.ndarray, counts: np.ndarray, trimmed: float) -> float:
    """The range of the levels, less `trimmed` per cent of the pixels at each end."""
    ends = np.percentile(levels, [trimmed, 100 - trimmed], weights=counts, method="inverted_cdf")
    return float(ends[1]) - float(ends[0])


def _is_padding(stored: np.ndarray, header: Dataset) -> np.ndarray:
    given = [
        *values(header, "PixelPaddingValue")[:1],
        *values(header, "PixelPaddingRangeLimit")[:1],
    ]
    if not given or "PixelPaddingValue" not in header:
        return np.zeros(stored.shape, bool)
    # Implicit VR leaves the sign of these open, so they may arrive as bytes or unsigned.
    ends = [int.from_bytes(end[:2], "little") if isinstance(end, bytes) else end for end in given]
    typed = np.array(ends).astype(stored.dtype)
    return (stored >= typed.min()) & (stored <= typed.max())

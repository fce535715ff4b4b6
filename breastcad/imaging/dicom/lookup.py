"""DICOM lookup tables, with each descriptor put right from its data before pydicom applies it."""

from dataclasses import dataclass

import numpy as np
from pydicom import Dataset, FileMetaDataset, pixels, uid

from breastcad.imaging.depth import rounded, usual_white
from breastcad.imaging.dicom.elements import values
from breastcad.imaging.scan import Pixels


@dataclass(frozen=True, eq=False)
class Table:
    entries: np.ndarray
    first: int  # the value that the first entry is for
    white: float  # the greatest entry that its depth allows

    def apply(self, inputs: np.ndarray) -> np.ndarray:
        item, holder = Dataset(), Dataset()
        item.add_new("LUTDescriptor", "US", [len(self.entries) % 2**16, 0, 16])
        item.add_new("LUTData", "OW", self.entries.astype("<u2").tobytes())
        holder.VOILUTSequence = [item]
        holder.file_meta = FileMetaDataset()
        holder.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        # pydicom wraps an index that is too large for an entry's type, so clip it first.
        index = np.clip(inputs.astype(float) - self.first, 0, len(self.entries) - 1)
        return pixels.apply_voi(index.astype(np.int64), holder)


def tables(header: Dataset, sequence: str, signed: bool) -> list[Table]:
    """The usable tables of a modality, VOI or presentation LUT sequence."""
    items = header.get(sequence) or ()
    found = (_table(item, "LUTDescriptor", "LUTData", header, signed) for item in items)
    return [table for table in found if table]


def palette(header: Dataset, size: int) -> Pixels | None:
    """The RGB colour of each stored value below `size`; None if the file holds no palette."""
    indices = np.arange(size)
    if "SegmentedRedPaletteColorLookupTableData" in header:
        colours = pixels.apply_color_lut(indices, header)[:, :3]
    else:
        names = (f"{colour}PaletteColorLookupTable" for colour in ("Red", "Green", "Blue"))
        found = [_table(header, f"{name}Descriptor", f"{name}Data", header) for name in names]
        if not all(found):
            return None
        colours = np.column_stack([table.apply(indices) for table in found if table])
    # Some scanners keep 8-bit colours in 16-bit entries.
    return rounded(colours / usual_white(float(colours.max())))


def _table(
    holder: Dataset, descriptor: str, data: str, header: Dataset, signed: bool = False
) -> Table | None:
    order = "<" if header.file_meta.TransferSyntaxUID != uid.ExplicitVRBigEndian else ">"
    described, written = (_words(values(holder, name), order) for name in (descriptor, data))
    if len(described) != 3 or len(written) < 2:
        return None
    count, first, bits = described.tolist()
    count = count or 2**16
    if len(written) == (count + 1) // 2 and (bits <= 8 or written.max() > 255):
        written = written.astype("<u2").view(np.uint8)  # two entries to a word
    elif _reversals(written.byteswap()) < _reversals(written) / 4:
        written = written.byteswap()
    entries = written[:count]
    peak = float(entries.max())
    declared = 2 ** min(bits, 16) - 1
    white = declared if declared / 2 < peak <= declared else usual_white(peak)
    return Table(entries, first - 2**16 if signed and first >= 2**15 else first, white)


def _words(written: list, order: str) -> np.ndarray:
    """16-bit numbers, whether pydicom knew their type or left them as bytes."""
    if written and isinstance(written[0], bytes):
        return np.frombuffer(written[0], f"{order}u2", len(written[0]) // 2).astype(np.uint16)
    return np.array(written, np.int64).astype(np.uint16)


def _reversals(entries: np.ndarray) -> int:
    """How often a table goes against its trend: hardly ever, unless its bytes are swapped."""
    steps = np.diff(entries.astype(int))
    return int(min((steps > 0).sum(), (steps < 0).sum()))

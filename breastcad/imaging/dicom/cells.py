"""Take the values out of a grey frame's cells, where the header may misplace them.

The header is believed unless the pixels clearly contradict it. The evidence is always the same:
neighbouring pixels of a real picture are alike, and stop being so when its bits are misread.
"""

import numpy as np

_FEWEST_CROSSINGS = 20  # fewer pairs of neighbours than this prove nothing
_FEWEST_VALUES = 8  # burned-in text and padding have one value or two


def stored_values(cells: np.ndarray, bits: int, high_bit: int) -> tuple[np.ndarray, int]:
    """The values, and the bits that they really have. `cells` may be overwritten."""
    width = 8 * cells.itemsize
    if width == 16 and _is_byte_swapped(cells, bits):
        cells = cells.byteswap()
    if not _fit(cells, bits):
        shift = high_bit + 1 - bits if bits <= high_bit < width else 0
        if _spare_bits_are_picture(cells, bits + shift):
            # Values at the top of their cells leave the bottom empty; otherwise they are wider.
            shift = width - bits
            if np.bitwise_or.reduce(cells, axis=None) % 2**shift:
                shift, bits = 0, width
        cells = _field(cells, bits, shift)
    if width > 8 and _wraps_round(cells, bits):
        other_sign = f"{'u' if cells.dtype.kind == 'i' else 'i'}{cells.itemsize}"
        cells = _field(cells.view(other_sign), bits, 0)
    return cells, bits


def _fit(cells: np.ndarray, bits: int) -> bool:
    lowest = -(2 ** (bits - 1)) if cells.dtype.kind == "i" else 0
    return lowest <= int(cells.min()) and int(cells.max()) < lowest + 2**bits


def _field(cells: np.ndarray, bits: int, shift: int) -> np.ndarray:
    """Drop the bits above and below the value, such as overlay planes, and extend its sign."""
    spare = 8 * cells.itemsize - bits
    cells <<= spare - shift
    cells >>= spare
    return cells


def _is_byte_swapped(cells: np.ndarray, bits: int) -> bool:
    declared = _some_rows(cells)
    swapped = declared.byteswap()
    # Less is asked of the roughness if only the swapped values fit their depth, or a usual one.
    needed = 0.7
    for depth, ratio in ((14, 0.99), (bits, 1.01)):
        if _fit(swapped, depth) and not _fit(declared, depth):
            needed = ratio
    return _roughness(swapped) < needed * _roughness(declared)


def _roughness(rows: np.ndarray) -> float:
    """The mean step between neighbours, in ranks, which no scale or outlier sways."""
    levels = rows.astype(np.intp) - rows.min()
    counts = np.bincount(levels.ravel())
    ranks = (counts.cumsum() - counts / 2)[levels]
    return float(abs(np.diff(ranks)).mean())


def _spare_bits_are_picture(cells: np.ndarray, bits: int) -> bool:
    """An overlay leaves the lower bits as they were. A carry out of them makes them jump."""
    unsigned = _some_rows(cells).view(f"u{cells.itemsize}").astype(np.int64)
    spare, lower = np.divmod(unsigned, 2**bits)
    crossing = np.diff(spare) != 0
    if crossing.sum() < _FEWEST_CROSSINGS or len(np.unique(lower[spare > 0])) < _FEWEST_VALUES:
        return False
    if cells.dtype.kind == "i":
        lower ^= 2 ** (bits - 1)  # a signed value runs smoothly from -1 to 0
        spare = (unsigned + 2 ** (bits - 1)) % 2 ** (8 * cells.itemsize) >> bits
        crossing = np.diff(spare) != 0
    return bool(crossing.any() and abs(np.diff(lower))[crossing].mean() > 2**bits / 4)


def _wraps_round(values: np.ndarray, bits: int) -> bool:
    """Whether neighbours leap from one end of the range to the other, as under the wrong sign."""
    rows = _some_rows(values).astype(np.int64)
    crossing = np.diff(rows >> (bits - 1)) != 0
    pairs = np.sort([rows[:, :-1][crossing], rows[:, 1:][crossing]], axis=0)
    low, high = pairs[:, pairs[1] - pairs[0] > 0.75 * 2**bits]
    varied = min(len(np.unique(low)), len(np.unique(high))) >= _FEWEST_VALUES
    return varied and len(low) >= max(_FEWEST_CROSSINGS, 0.8 * crossing.sum())


def _some_rows(cells: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(cells[:: max(1, cells.size // 150_000)])

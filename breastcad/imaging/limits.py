"""How much BreastCAD will open. Each limit is checked from a header, before any decoding."""

from breastcad.errors import RefusedError

FILE_BYTES = 500_000_000
FRAME_PIXELS = 100_000_000
FRAMES = 5_000
FILES = 5_000  # in one upload or zip; a folder or manifest given to `batch` has no limit
FILES_PER_CASE = 64
UNPACKED_BYTES = 4_000_000_000
SMALLEST_SIDE = 64


def check_frame(width: int, height: int) -> None:
    if width * height > FRAME_PIXELS:
        raise RefusedError(
            f"it is {width} × {height} pixels, over the limit of "
            f"{FRAME_PIXELS // 1_000_000} megapixels a frame"
        )
    if min(width, height) < SMALLEST_SIDE:
        raise RefusedError(
            f"it is only {width} × {height} pixels, too small to read "
            f"(at least {SMALLEST_SIDE} a side)"
        )

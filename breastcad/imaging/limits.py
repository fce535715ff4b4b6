"""How much BreastCAD will open. Sizes are checked from a header, before any decoding."""

from breastcad.errors import RefusedError

FILE_BYTES = 500_000_000
FRAME_PIXELS = 100_000_000
FRAME_BYTES = 200_000_000  # decoded; a colour pixel counts as four samples
FRAMES = 5_000
FILES = 5_000  # in one upload or zip; a folder or manifest given to `batch` has no limit
FILES_PER_LIST = 50_000
FILES_PER_CASE = 64
UNPACKED_BYTES = 4_000_000_000
SMALLEST_SIDE = 64
DECODING_SECONDS = 60
DECODING_BYTES = 1_000_000_000


def check_frame(width: int, height: int, sample_bytes: int = 1, colour: bool = False) -> None:
    most = min(FRAME_PIXELS, FRAME_BYTES // (max(sample_bytes, 1) * (4 if colour else 1)))
    if width * height > most:
        form = f" in {8 * sample_bytes}-bit {'colour' if colour else 'grey'}"
        raise RefusedError(
            f"it is {width} × {height} pixels, over the limit of {most // 1_000_000} megapixels "
            f"a frame{form if most < FRAME_PIXELS else ''}"
        )
    if min(width, height) < SMALLEST_SIDE:
        raise RefusedError(
            f"it is only {width} × {height} pixels, too small to read "
            f"(at least {SMALLEST_SIDE} a side)"
        )


def check_frame_count(count: int) -> None:
    if count > FRAMES:
        raise RefusedError(f"it has {count} frames, over the limit of {FRAMES}")

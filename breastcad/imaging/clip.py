"""Which frame of a clip is read, whatever the clip is stored as."""

from breastcad.errors import RefusedError
from breastcad.imaging import limits
from breastcad.notes import Note, Why


def choose_frame(count: int, asked: int | None) -> tuple[int | None, tuple[Note, ...]]:
    """The frame, counted from 1, and the note that says so; or neither, for a still image."""
    if count > limits.FRAMES:
        raise RefusedError(f"it has {count} frames, over the limit of {limits.FRAMES}")
    if count < 2:
        return None, ()
    chosen = (count + 1) // 2 if asked is None else asked
    if not 1 <= chosen <= count:
        raise RefusedError(f"it has frames 1 to {count}, so there is no frame {asked}")
    why = "as chosen" if asked else "the middle one, by default"
    return chosen, (Note(Why.CINE_FRAME, (str(chosen), str(count), why)),)

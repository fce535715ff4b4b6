"""Look along an ultrasound clip for the frame that shows a lesion most clearly.

A frame from every half second is screened, and the most promising of those are read in full.
"""

import functools
import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from breastcad.imaging import appearance
from breastcad.imaging.black_level import from_video_greys, has_video_greys
from breastcad.imaging.exposure import ExposureError, check_exposure
from breastcad.imaging.gather.collect import Source
from breastcad.imaging.kinds import Kind, Modality
from breastcad.imaging.load import load_glimpses, load_scan
from breastcad.imaging.scan import FrameSample, Glimpse, Scan
from breastcad.models.bundles import bundle
from breastcad.models.bundles.catalogue import model_for
from breastcad.notes import Note, Why
from breastcad.preprocessing.prepare import level_gain, prepare
from breastcad.preprocessing.stated_field import without_stale_tags
from breastcad.reading.inference.loaded import Model, load_any, load_model
from breastcad.reading.inference.screening import SIDE, screen
from breastcad.reading.inference.ultrasound import judge_frames
from breastcad.reading.sorting.identified import Progress
from breastcad.settings import Settings

LONGEST_GAP = 0.5  # seconds between two screened frames
_FEWEST_SCREENED = 16
_READ_IN_FULL = 5  # of each stretch
_STRETCH_FRAMES, _STRETCH_PIXELS = 72, 80_000_000  # the most that are decoded at once
_SAME_LESION = 0.5  # of a frame's promise, which those beside it keep while they show its lesion
_AT_ONCE = 8  # the frames that are screened before another reading may take its turn
_LARGE_PREVIEW, _SMALL_PREVIEW = 640, 400


@dataclass(frozen=True, eq=False)
class _Screened:
    sample: FrameSample
    promise: float  # as in a mark's importance, a cancer counts twice
    scan: Scan


def surveyed(
    source: Source, opened: Scan, settings: Settings, progress: Progress | None = None
) -> Scan:
    """The frame that was asked for, or else the clearest, with what was seen of the others."""
    samples = source.samples or _samples(opened, settings, progress)
    read = [sample for sample in samples if not sample.screened]
    scan, opened_at = opened, opened.frame or 1
    if source.frame is None and read:
        best = max(read, key=lambda x: (x.evidence + x.malignant, -abs(x.frame - opened_at))).frame
        scan = opened if best == opened_at else load_scan(source.path, source.name, best)
        why = f"the clearest of {len(samples)} that were sampled"
        chosen = Note(Why.CINE_FRAME, (str(best), str(opened.frame_count), why))
        notes = [note for note in scan.notes if note.why is not Why.CINE_FRAME]
        scan = replace(scan, notes=(chosen, *notes))
    stored_before_screening = source.samples and len(read) == len(samples)
    if len(samples) < len(frames_to_screen(opened.times)) and not stored_before_screening:
        scan = replace(scan, cautions=(*scan.cautions, Note(Why.FRAMES_LOST)))
    return replace(scan, samples=samples)


def frames_to_screen(times: Sequence[float]) -> list[int]:
    """Counted from 1: the first, the last, and enough that no half second goes without one."""
    gap = min(LONGEST_GAP, (times[-1] - times[0]) / (_FEWEST_SCREENED - 1))
    frames = [1]
    while (last := frames[-1]) < len(times):
        frames.append(max(last + 1, bisect_right(times, times[last - 1] + gap + 1e-6)))
    return frames


def _samples(
    opened: Scan, settings: Settings, progress: Progress | None
) -> tuple[FrameSample, ...]:
    # A paper's model finds no lesion, so the default one chooses the frame for it.
    model = load_any(model_for([Kind.ULTRASOUND], settings)[0], settings)
    model = model if isinstance(model, Model) else load_model(bundle.ULTRASOUND, settings)
    opened, frames = without_stale_tags(opened), frames_to_screen(opened.times)
    longest = max(1, min(_STRETCH_FRAMES, _STRETCH_PIXELS // opened.pixels.size))
    length = math.ceil(len(frames) / math.ceil(len(frames) / longest))
    side = _LARGE_PREVIEW if len(frames) <= 2 * _FEWEST_SCREENED else _SMALL_PREVIEW
    samples: list[FrameSample] = []
    for start in range(0, len(frames), length):
        glimpses, screened = load_glimpses(opened, frames[start : start + length], side), []
        for done in range(0, len(glimpses), _AT_ONCE):
            if progress:
                progress(start + done, len(frames))
            screened += _screened(model, opened, glimpses[done : done + _AT_ONCE], settings)
        found = {x.frame: FrameSample(x.frame, 0, x.preview, screened=True) for x in glimpses}
        found |= {each.sample.frame: each.sample for each in screened}
        found |= {sample.frame: sample for sample in _read_in_full(model, screened)}
        samples += found.values()
    if progress:
        progress(len(frames), len(frames))
    return tuple(samples)


def _screened(
    model: Model, opened: Scan, glimpses: Sequence[Glimpse], settings: Settings
) -> list[_Screened]:
    """Those that are not blank."""
    pictures = {each: each.pixels for each in glimpses if each.pixels is not None}
    if not pictures:
        return []
    if has_video_greys(opened.pixels):
        pictures = {each: from_video_greys(pixels) for each, pixels in pictures.items()}
    # The search for the field is slow, so it is made once, on all that any of these frames shows.
    brightest = functools.reduce(np.maximum, pictures.values())
    framing = prepare(brightest, Modality.ULTRASOUND, opened.region).framing
    squares = {x: level_gain(framing.to_square(pixels, SIDE)) for x, pixels in pictures.items()}
    squares = {each: square for each, square in squares.items() if not appearance.is_blank(square)}
    chances = screen(model, list(squares.values()), settings) if squares else []
    return [
        _Screened(
            FrameSample(each.frame, lesion, each.preview, screened=True),
            lesion * (1 + cancer),
            replace(opened, pixels=pictures[each], colour=None),
        )
        for each, (lesion, cancer) in zip(squares, chances, strict=True)
    ]


def _read_in_full(model: Model, screened: Sequence[_Screened]) -> list[FrameSample]:
    ranked = (screened[place] for place in by_promise([each.promise for each in screened]))
    chosen = list(islice((x for x in ranked if _is_well_exposed(x.scan)), _READ_IN_FULL))
    squares = []
    for scan in (each.scan for each in chosen):
        prepared = prepare(scan.pixels, Modality.ULTRASOUND, scan.region)
        squares.append((model.square(scan.pixels, prepared), prepared.framing))
    return [
        replace(each.sample, evidence=own.abnormal, malignant=own.malignant, screened=False)
        for each, own in zip(chosen, judge_frames(model, squares), strict=True)
    ]


def by_promise(promises: Sequence[float]) -> list[int]:
    """Their places, best first. A frame beside a better one counts for less, and again for each.

    So a lesion that stays on the screen does not keep a briefer one from being read.
    """
    left, order = dict(enumerate(promises)), []
    while left:
        best = max(left, key=left.__getitem__)
        order.append(best)
        del left[best]
        for step in (-1, 1):
            place = best + step
            while 0 <= place < len(promises) and promises[place] >= _SAME_LESION * promises[best]:
                if place in left:
                    left[place] /= 2
                place += step
    return order


def _is_well_exposed(scan: Scan) -> bool:
    try:
        check_exposure(scan)
    except ExposureError:
        return False
    return True

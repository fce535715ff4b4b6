"""Look along an ultrasound clip for the frame that shows a lesion most clearly."""

import contextlib
from dataclasses import replace

import cv2
import numpy as np

from breastcad.errors import RefusedError
from breastcad.imaging import appearance
from breastcad.imaging.gather.collect import Source
from breastcad.imaging.kinds import Kind
from breastcad.imaging.load import load_scan
from breastcad.imaging.scan import FrameSample, Scan
from breastcad.models.bundles import bundle
from breastcad.models.bundles.catalogue import model_for
from breastcad.notes import Note, Why
from breastcad.preprocessing.prepare import prepare
from breastcad.reading.inference.loaded import Model, load_any, load_model
from breastcad.reading.inference.ultrasound import judge_frames
from breastcad.settings import Settings

MOST_SAMPLES = 16
_PREVIEW_SIDE = 640


def surveyed(source: Source, opened: Scan, settings: Settings) -> Scan:
    """The frame that was asked for, or else the clearest of an even sample, with that sample."""
    count, opened_at = opened.frame_count, opened.frame or 1
    samples = source.samples or _samples(source, count, settings)
    if source.frame is not None or not samples:
        return replace(opened, samples=samples)
    clearest = max(samples, key=lambda x: (x.evidence, -abs(x.frame - opened_at))).frame
    scan = load_scan(source.path, source.name, clearest)
    why = f"the clearest of {len(samples)} that were sampled"
    notes = [note for note in scan.notes if note.why is not Why.CINE_FRAME]
    chosen = Note(Why.CINE_FRAME, (str(clearest), str(count), why))
    return replace(scan, samples=samples, notes=(chosen, *notes))


def _samples(source: Source, count: int, settings: Settings) -> tuple[FrameSample, ...]:
    # A paper's model finds no lesion, so the default one chooses the frame for it.
    model, frames, previews = load_any(model_for([Kind.ULTRASOUND], settings)[0], settings), [], {}
    model = model if isinstance(model, Model) else load_model(bundle.ULTRASOUND, settings)
    for frame in np.linspace(1, count, min(count, MOST_SAMPLES)).round().astype(int).tolist():
        with contextlib.suppress(RefusedError):  # a frame that can't be read is never the clearest
            scan = load_scan(source.path, source.name, frame)
            prepared = prepare(scan.pixels, Kind.ULTRASOUND.modality, scan.region)
            if not appearance.is_blank(prepared.square):
                frames.append((model.square(scan.pixels, prepared), prepared.framing))
                previews[frame] = _preview(scan)
    judged = zip(previews.items(), judge_frames(model, frames), strict=True)
    return tuple(FrameSample(n, own.abnormal, shown, own.malignant) for (n, shown), own in judged)


def _preview(scan: Scan) -> bytes:
    scale = min(1, _PREVIEW_SIDE / max(scan.pixels.shape))
    small = cv2.resize(scan.shown, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small if small.ndim == 2 else small[..., ::-1])[1].tobytes()

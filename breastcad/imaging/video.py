"""One frame of an MP4 or AVI clip."""

from pathlib import Path

import cv2
import numpy as np

from breastcad.errors import RefusedError
from breastcad.imaging import limits
from breastcad.imaging.clip import choose_frame
from breastcad.imaging.raster import split_colour
from breastcad.imaging.scan import Scan


def load_video(path: Path, name: str, frame: int | None) -> Scan:
    video = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)
    try:
        count = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
        if not video.isOpened() or count < 1:
            raise RefusedError("it is a video that is damaged, or in a form that can't be decoded")
        width, height = video.get(cv2.CAP_PROP_FRAME_WIDTH), video.get(cv2.CAP_PROP_FRAME_HEIGHT)
        limits.check_frame(int(width), int(height), colour=True)
        chosen, notes = choose_frame(count, frame)
        video.set(cv2.CAP_PROP_POS_FRAMES, (chosen or 1) - 1)
        decoded, picture = video.read()
    finally:
        video.release()
    if not decoded:
        raise RefusedError(f"its frame {chosen or 1} can't be decoded: it is truncated or damaged")
    grey, colour = split_colour(np.ascontiguousarray(picture[..., ::-1], np.uint8))
    return Scan(path, name, grey, colour, frame=chosen, frame_count=count, notes=notes)

"""A picture's lettering, through RapidOCR. The text may name a patient, so none is returned."""

import functools
import importlib.resources
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from breastcad.imaging.depth import shrunk
from breastcad.imaging.lettering.parse import Line, parse
from breastcad.imaging.lettering.rows import lettered_rows
from breastcad.imaging.scan import Box, Lettering, Pixels
from breastcad.one_at_a_time import one_at_a_time

if TYPE_CHECKING:
    from rapidocr import RapidOCR

_ULTRASOUND_SIDE, _MAMMOGRAM_SIDE = 1280, 1024  # a larger picture is reduced to this
_LEAST_SCORE = 0.8
_BORDER = 8  # letters that touch the picture's edge are found only with room beyond them
_WORD_GAP, _LINE_GAP = 1.5, 1.5  # in heights of a line: words further apart are not one caption


@dataclass(frozen=True, repr=False)
class _Words:
    text: str
    box: Box


def read_lettering(pixels: Pixels, field_top: int = 0, mammogram: bool = False) -> Lettering:
    """Above `field_top`, a scanner writes who the patient and the sonographer are."""
    scale = min(1, (_MAMMOGRAM_SIDE if mammogram else _ULTRASOUND_SIDE) / max(pixels.shape))
    pixels = shrunk(pixels, scale)
    rows, columns = lettered_rows(pixels)
    if not rows.size:
        return Lettering()
    lines = _joined(_words_in(pixels[:, columns], rows))
    captions = [
        [Line(line.text, in_header=line.box.y1 <= field_top * scale) for line in caption]
        for caption in _captions(lines)
    ]
    return parse(captions, mammogram)


def _words_in(pixels: Pixels, rows: np.ndarray) -> list[_Words]:
    """Only those rows are searched, pushed together."""
    strip = pixels[rows]
    # The detector resizes a picture whose sides are not multiples of 32.
    borders = [(_BORDER, _BORDER + -(side + 2 * _BORDER) % 32) for side in strip.shape]
    strip = np.pad(strip, borders, constant_values=np.median(strip))
    with one_at_a_time("use of", "the OCR"):  # it keeps state between its steps
        read = _engine()(np.dstack([strip] * 3))
    found = []
    for corners, text, score in zip(
        *(_part(read, x) for x in ("boxes", "txts", "scores")), strict=False
    ):
        (x0, y0), (x1, y1) = corners.min(0) - _BORDER, corners.max(0) - _BORDER
        middle, half = rows[np.clip(int((y0 + y1) / 2), 0, len(rows) - 1)], (y1 - y0) / 2
        if score >= _LEAST_SCORE:
            found.append(
                _Words(text, Box(int(x0), int(middle - half), int(x1), int(middle + half)))
            )
    return found


def _part(result: object, name: str) -> list:
    """RapidOCR leaves out the parts of a result that it did not reach."""
    part = getattr(result, name, None)
    return [] if part is None else list(part)


def _joined(pieces: list[_Words]) -> list[_Words]:
    """The detector often parts a line at a space."""
    lines: list[_Words] = []
    for piece in sorted(pieces, key=lambda each: each.box.x0):
        box = piece.box
        for place, line in enumerate(lines):
            level = abs(line.box.y0 + line.box.y1 - box.y0 - box.y1) < box.height
            if level and box.x0 - line.box.x1 < _WORD_GAP * box.height:
                whole = Box(line.box.x0, box.y0, box.x1, box.y1)
                lines[place] = _Words(f"{line.text} {piece.text}", whole)
                break
        else:
            lines.append(piece)
    return lines


def _captions(lines: list[_Words]) -> list[list[_Words]]:
    """Lines that lie one under another."""
    captions: list[list[_Words]] = []
    for line in sorted(lines, key=lambda each: each.box.y0):
        above = next((each for each in captions if _lies_under(line.box, each[-1].box)), None)
        if above is None:
            captions.append([line])
        else:
            above.append(line)
    return captions


def _lies_under(lower: Box, upper: Box) -> bool:
    overlap = min(lower.x1, upper.x1) - max(lower.x0, upper.x0)
    return overlap > 0 and lower.y0 - upper.y1 < _LINE_GAP * max(lower.height, upper.height)


@functools.cache
def _engine() -> "RapidOCR":
    from rapidocr import RapidOCR  # half a second, which a picture with no lettering is spared

    # The wheel's own models are named, as RapidOCR would otherwise download any that it misses.
    folder = importlib.resources.files("rapidocr") / "models"
    detector, recogniser = (
        max(str(file) for file in folder.iterdir() if part in file.name)
        for part in ("_det_", "_rec_")
    )
    settings = {
        "Global.log_level": "critical",
        "Global.use_cls": False,
        "Global.use_preprocess_img": False,
        "Global.use_vertical_padding": False,
        "Det.model_path": detector,
        "Det.limit_type": "max",
        "Det.limit_side_len": 2 * _ULTRASOUND_SIDE,
        "Det.box_thresh": 0.35,  # speckle that passes for text is dropped when it can't be read
        "Rec.model_path": recogniser,
        # Each line is read at its own length, and not padded to that of a long one.
        "Rec.rec_img_shape": [3, 48, 96],
        "Rec.rec_batch_num": 1,
        "EngineConfig.onnxruntime.intra_op_num_threads": 1,
    }
    return RapidOCR(params=settings)

"""A report's pictures: each lesion as the viewer hangs it, and a diagram of where they lie."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from breastcad.export import prose
from breastcad.export.overlay import OUTLINE, is_flipped
from breastcad.export.typeset import BOLD, Type
from breastcad.imaging.scan import Pixels, Side
from breastcad.reading.examination.signed import KeyImage
from breastcad.reading.result.reading import Picture

Frame = tuple[float, float, float]  # a square's left, bottom and side
_PIXELS = 600
_CONTEXT = 2.0  # an ultrasound picture is this many times as large as its lesion
_NUMBER = Type(6, BOLD)


def key_pixels(image: KeyImage, picture: Picture) -> Pixels:
    """The whole breast, or the tissue round an ultrasound lesion, with the outline."""
    box, (x0, y0, x1, y1), stretch = picture.framing.box, image.mark.box, image.image.stretch
    low, high = np.array([box.x0, box.y0]), np.array([box.x1, box.y1])
    if not picture.kind.is_mammogram:
        reach = max(_CONTEXT * max(x1 - x0, y1 - y0), 0.6 * min(box.width, box.height)) / 2
        centre = np.array([x0 + x1, y0 + y1]) / 2
        low = np.maximum(low, centre - reach)
        high = np.minimum(high, centre + reach)
    low, high = np.minimum(low, (x0, y0)).astype(int), np.maximum(high, (x1, y1)).astype(int)
    crop = picture.scan.shown[low[1] : high[1], low[0] : high[0]]
    scale = np.array([1, stretch]) * _PIXELS / max(crop.shape[1], crop.shape[0] * stretch)
    small = cv2.resize(crop, None, fx=scale[0], fy=scale[1], interpolation=cv2.INTER_AREA)
    canvas = small if small.ndim == 3 else np.dstack([small] * 3)
    if image.mark.outline:
        outline = ((np.array(image.mark.outline) - low) * scale).round().astype(np.int32)
        cv2.polylines(canvas, [outline], True, OUTLINE, 2, cv2.LINE_AA)
    else:
        x, y = ((np.array([image.mark.x, image.mark.y]) - low) * scale).astype(int).tolist()
        cv2.drawMarker(canvas, (x, y), OUTLINE, cv2.MARKER_CROSS, 28, 2)
    flipped = is_flipped(picture, Side(image.side) if image.side else None)
    return np.ascontiguousarray(canvas[:, ::-1] if flipped else canvas, np.uint8)


def draw_key_image(canvas: Canvas, image: KeyImage, picture: Picture, frame: Frame) -> str:
    """Returns its caption."""
    x, y, side = frame
    canvas.rect(x, y, side, side, stroke=0, fill=1)
    pixels = ImageReader(Image.fromarray(key_pixels(image, picture)))
    canvas.drawImage(pixels, x, y, side, side, preserveAspectRatio=True)
    breast = Side(image.side).name.capitalize() if image.side else "Finding"
    return f"{breast} {image.number}: {image.image.view or image.image.kind}"


def draw_diagram(canvas: Canvas, images: Sequence[KeyImage], frame: Frame, small: Type) -> str:
    """Both breasts as one faces the patient. Returns its caption."""
    x, y, side = frame
    radius, middle = 0.22 * side, y + side / 2
    canvas.saveState()
    canvas.setLineWidth(0.5)
    for breast, centre in ((Side.RIGHT, x + 0.25 * side), (Side.LEFT, x + 0.75 * side)):
        canvas.setFillGray(0)
        name = breast.name.capitalize()
        small.draw(canvas, centre - small.width(name) / 2, middle + radius + 5, name)
        canvas.setStrokeGray(0.75)
        canvas.line(centre - radius, middle, centre + radius, middle)
        canvas.line(centre, middle - radius, centre, middle + radius)
        canvas.setStrokeGray(0)
        for each in (radius, radius / 6):
            canvas.circle(centre, middle, each)
        taken: list[tuple[float, float]] = []
        for image in images:
            if image.side == breast and image.clock:
                hour, out = image.clock
                # One that would cover another goes beside it, inside the breast.
                earlier = sum(abs(hour - x) < 1 and abs(out - y) < 0.2 for x, y in taken)
                taken.append(image.clock)
                out = max(out, 0.3 if earlier else 0) * radius
                turn = hour * math.pi / 6 + (earlier + 1) // 2 * (-1) ** earlier * 0.45
                _dot(
                    canvas,
                    centre + out * math.sin(turn),
                    middle + out * math.cos(turn),
                    image.number,
                )
    canvas.restoreState()
    unplaced = sum(not (image.side and image.clock) for image in images)
    return f"No position: {prose.counted(unplaced, 'finding')}" if unplaced else "Where they lie"


def _dot(canvas: Canvas, x: float, y: float, number: int) -> None:
    canvas.setFillColorRGB(*(level / 255 for level in OUTLINE))
    canvas.circle(x, y, 4.5, stroke=0, fill=1)
    canvas.setFillGray(0)
    _NUMBER.draw(canvas, x - _NUMBER.width(str(number)) / 2, y - 2.1, str(number))

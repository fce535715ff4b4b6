"""Draw marks and maps, in colours that read the same with colour blindness."""

from dataclasses import astuple

import cv2
import numpy as np

from breastcad.imaging.depth import shrunk
from breastcad.imaging.scan import Box, Floats, Pixels, Side
from breastcad.preprocessing.framing import Framing
from breastcad.reading.result.call import ShownFinding
from breastcad.reading.result.reading import Picture, Reading
from breastcad.reading.result.record import Mark, Point

OUTLINE = (255, 176, 0)
AGAINST, FOR = (0, 140, 255), (255, 80, 0)  # blue and vermilion; ui/static/page.css has the legend
_HEAT_SIDE = 256


def viridis(values: Floats) -> Pixels:
    levels = (np.clip(values, 0, 1) * 255).astype(np.uint8)
    return cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)[..., ::-1].astype(np.uint8)


def heat_layer(picture: Picture) -> Pixels | None:
    """RGBA, to be stretched over the picture's crop. It clears where there is no evidence."""
    if picture.heat is None:
        return None
    heat = cv2.resize(picture.heat, (_HEAT_SIDE, _HEAT_SIDE), interpolation=cv2.INTER_CUBIC)
    heat = np.asarray(heat[:, ::-1] if picture.framing.mirrored else heat, np.float32)
    alpha = np.clip((heat - 0.12) / 0.3, 0, 1) * 255
    return np.dstack([viridis(heat), alpha.astype(np.uint8)])


def evidence_layer(evidence: Floats, framing: Framing) -> Pixels:
    """RGBA, like `heat_layer`. The hue gives the sign, and the opacity the strength."""
    signed = evidence[:, ::-1] if framing.mirrored else evidence
    colour = np.where(signed[..., None] > 0, FOR, AGAINST)
    return np.dstack([colour, np.clip(abs(signed), 0, 1) * 255]).astype(np.uint8)


def heat_box(picture: Picture) -> Box | None:
    """Round the hottest patch, down to half of its peak."""
    if picture.heat is None or not picture.heat.any():
        return None
    heat = cv2.resize(picture.heat, (_HEAT_SIDE, _HEAT_SIDE), interpolation=cv2.INTER_CUBIC)
    _, patches = cv2.connectedComponents((heat >= heat.max() / 2).astype(np.uint8))
    x, y, w, h = cv2.boundingRect((patches == patches.flat[heat.argmax()]).astype(np.uint8))
    corners = np.array([[x, y], [x + w, y + h]]) / _HEAT_SIDE
    ends = np.array([picture.framing.point_to_original(*corner) for corner in corners]).astype(int)
    return Box(*ends.min(0).tolist(), *ends.max(0).tolist())


def is_flipped(picture: Picture, side: Side | None) -> bool:
    """Whether a mammogram must be mirrored to face as its side is hung."""
    return picture.kind.is_mammogram and picture.framing.mirrored != (side is Side.RIGHT)


def marks_on(reading: Reading, file: str) -> list[tuple[ShownFinding, Mark]]:
    """Every listed finding's mark on that image, rejected ones and bare spots included."""
    return [
        (listed, mark)
        for listed in reading.call.findings
        for mark in listed.finding.marks
        if reading.shows(mark, file)
    ]


def number_place(mark: Mark) -> Point:
    """The mark's upper right, beside which its number is written."""
    return max(mark.outline or [(mark.x, mark.y)], key=lambda point: point[0] - point[1])


def draw_overlay(
    reading: Reading, picture: Picture, heat: float = 0.0, numbered: bool = True, scale: float = 1
) -> Pixels:
    """The original in RGB with its outlines, and its heatmap at that opacity."""
    shown = shrunk(picture.scan.shown, scale)
    canvas = shown.copy() if shown.ndim == 3 else np.asarray(cv2.merge([shown] * 3), np.uint8)
    if heat and (layer := heat_layer(picture)) is not None:
        box = Box(*(int(scale * edge) for edge in astuple(picture.framing.box)))
        stretched = cv2.resize(layer, (box.width, box.height))
        alpha = stretched[..., 3].astype(np.float32) * (heat / 255)
        under = np.ascontiguousarray(canvas[box.slices])
        over = stretched[..., :3].copy()
        canvas[box.slices] = cv2.blendLinear(under, over, 1 - alpha, alpha)
    thickness = max(1, round(max(canvas.shape) / 400))
    for listed, mark in marks_on(reading, picture.scan.name):
        if listed.finding.rejected:
            continue
        if mark.outline:
            outline = (scale * np.array(mark.outline)).round().astype(np.int32)
            dashes = [outline[at : at + 2] for at in range(0, len(outline), 2)]
            lines, closed = (dashes, False) if listed.possible else ([outline], True)
            cv2.polylines(canvas, lines, closed, OUTLINE, thickness, cv2.LINE_AA)
        else:
            spot = (round(scale * mark.x), round(scale * mark.y))
            cv2.drawMarker(canvas, spot, OUTLINE, cv2.MARKER_CROSS, 14 * thickness, thickness)
        if numbered:
            x, y = number_place(mark)
            _draw_number(canvas, str(listed.number), (scale * x, scale * y))
    return canvas


def _draw_number(canvas: Pixels, number: str, beside: Point) -> None:
    radius = max(9, round(max(canvas.shape) / 55))
    x = min(round(beside[0]) + radius, canvas.shape[1] - radius)
    y = max(round(beside[1]) - radius, radius)
    cv2.circle(canvas, (x, y), radius, OUTLINE, cv2.FILLED, cv2.LINE_AA)
    font, scale, weight = cv2.FONT_HERSHEY_SIMPLEX, radius / 22, max(1, radius // 9)
    (width, height), _ = cv2.getTextSize(number, font, scale, weight)
    corner = (x - width // 2, y + height // 2)
    cv2.putText(canvas, number, corner, font, scale, (0, 0, 0), weight, cv2.LINE_AA)

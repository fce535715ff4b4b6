"""Draw marks and heatmaps. The map is viridis, which reads the same with colour blindness."""

import cv2
import numpy as np

from breastcad.imaging.scan import Box, Floats, Pixels
from breastcad.reading.result import Picture, Reading

OUTLINE = (255, 176, 0)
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


def draw_overlay(reading: Reading, picture: Picture, heat: float = 0.0) -> Pixels:
    """The original in RGB with its outlines, and its heatmap at that opacity."""
    canvas = np.repeat(picture.scan.pixels[..., None], 3, 2)
    if heat and (layer := heat_layer(picture)) is not None:
        box = picture.framing.box
        stretched = cv2.resize(layer, (box.width, box.height))
        alpha = stretched[..., 3].astype(np.float32) * (heat / 255)
        under, over = np.ascontiguousarray(canvas[box.slices]), stretched[..., :3].copy()
        canvas[box.slices] = cv2.blendLinear(under, over, 1 - alpha, alpha)
    thickness = max(1, round(max(canvas.shape) / 400))
    marks = reading.numbered_marks(picture.scan.name)
    outlines = [np.array(mark.outline).round().astype(np.int32) for _, mark in marks]
    cv2.polylines(canvas, outlines, True, OUTLINE, thickness, cv2.LINE_AA)
    return canvas

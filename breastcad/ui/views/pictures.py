"""Pictures inside the page: no file is written, and no other user can fetch one."""

import base64

import cv2

from breastcad.imaging.scan import Pixels


def data_uri(encoded: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(encoded).decode()}"


def png_uri(pixels: Pixels) -> str:
    """Of grey, RGB or RGBA, without loss."""
    ordered = pixels if pixels.ndim == 2 else pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    return data_uri(cv2.imencode(".png", ordered)[1].tobytes(), "png")


def thumbnail_uri(grey: Pixels, side: int = 160) -> str:
    scale = side / max(grey.shape)
    small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return data_uri(cv2.imencode(".jpg", small)[1].tobytes(), "jpeg")

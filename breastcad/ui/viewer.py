"""The images as SVG. Zoom, window and overlays then work in the browser (static/viewer.js).

Gradio's image components can't window an image or fade an overlay, and they send lossy copies.
"""

import base64
from html import escape

import cv2

from breastcad.export.overlay import heat_box, heat_layer
from breastcad.export.text import caption
from breastcad.imaging.scan import Kind, Pixels, View
from breastcad.reading.result import Picture, Reading

EMPTY = '<div class="hanging empty">Upload images, or pick an example.</div>'


def viewer_html(reading: Reading | None, overlays: bool) -> str:
    """Without `overlays`, nothing that the model found is sent to the browser."""
    if reading is None or not reading.pictures:
        return EMPTY
    pictures = sorted(
        reading.pictures, key=lambda p: (p.kind is Kind.LOW_ENERGY, p.view is View.MLO)
    )
    tall = all(p.scan.pixels.shape[0] > 1.4 * p.scan.pixels.shape[1] for p in pictures)
    columns = min(len(pictures), 4 if tall else 2)
    panes = "".join(_pane(picture, reading, overlays) for picture in pictures)
    return f'<div class="hanging" style="--columns:{columns}">{panes}</div>'


def data_uri(pixels: Pixels) -> str:
    """A lossless PNG inside the page: no file is written, and no other user can fetch it."""
    ordered = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA)
    return (
        "data:image/png;base64," + base64.b64encode(cv2.imencode(".png", ordered)[1].data).decode()
    )


def _pane(picture: Picture, reading: Reading, overlays: bool) -> str:
    height, width = picture.scan.pixels.shape
    layers = [
        f'<image class="base" width="{width}" height="{height}" '
        f'href="{data_uri(picture.scan.pixels)}"/>'
    ]
    if overlays:
        layers += [
            f'<g class="heat">{_heat(picture)}</g><g class="marks">{_marks(picture, reading)}</g>'
        ]
    return (
        f'<figure><svg viewBox="0 0 {width} {height}" data-home="0 0 {width} {height}" role="img" '
        f'data-picture="{reading.pictures.index(picture)}" aria-label="{escape(caption(picture))}">'
        f"{''.join(layers)}</svg><figcaption>{escape(caption(picture))}</figcaption></figure>"
    )


def _heat(picture: Picture) -> str:
    if (layer := heat_layer(picture)) is None:
        return ""
    crop = picture.framing.box
    drawn = (
        f'<image x="{crop.x0}" y="{crop.y0}" width="{crop.width}" height="{crop.height}" '
        f'preserveAspectRatio="none" href="{data_uri(layer)}"/>'
    )
    if box := heat_box(picture):
        drawn += f'<rect x="{box.x0}" y="{box.y0}" width="{box.width}" height="{box.height}"/>'
    return drawn


def _marks(picture: Picture, reading: Reading) -> str:
    size = max(picture.scan.pixels.shape) / 32
    return "".join(
        f'<polygon points="{" ".join(f"{x},{y}" for x, y in mark.outline)}"/>'
        f'<text x="{mark.box[2]}" y="{max(mark.box[1], size)}" font-size="{size:.0f}">'
        f"{number}</text>"
        for number, mark in reading.numbered_marks(picture.scan.name)
    )

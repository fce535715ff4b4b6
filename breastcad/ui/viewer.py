"""The images as SVG. Zoom, window and overlays then work in the browser (static/viewer.js).

Gradio's image components can't window an image or fade an overlay, and they send lossy copies.
The images are sent once for a case, and only what is drawn over them is sent at each edit.
"""

import base64
from html import escape
from typing import Any

import cv2

from breastcad.export.overlay import evidence_layer, heat_box, heat_layer, marks_on, number_place
from breastcad.export.text import caption
from breastcad.imaging.scan import Box, Kind, Pixels, View
from breastcad.reading.call import Listed
from breastcad.reading.record import Mark
from breastcad.reading.result import Picture
from breastcad.ui.failures import explain
from breastcad.ui.open_cases import OpenCase, finding_key


def images_html(case: OpenCase | None) -> str:
    """The bare images. Nothing that the model found is in them."""
    if case is None or not (pictures := case.reading.pictures):
        message = (case and case.no_pictures) or "Upload images, or pick an example."
        return f'<div class="hanging empty">{escape(message)}</div>'
    hung = sorted(pictures, key=lambda p: (p.kind is Kind.LOW_ENERGY, p.view is View.MLO))
    tall = all(p.scan.pixels.shape[0] > 1.4 * p.scan.pixels.shape[1] for p in pictures)
    columns = min(len(pictures), 4 if tall else 2)
    panes = "".join(_pane(picture, pictures.index(picture)) for picture in hung)
    return f'<div class="hanging" data-case="{case.id}" style="--columns:{columns}">{panes}</div>'


def overlays(case: OpenCase | None) -> dict[str, Any]:
    """For each picture, the SVG that is drawn over it."""
    if case is None:
        return {"case": "", "selected": "", "layers": []}
    selected, evidence = case.selected, _evidence(case)
    layers = [
        f'<g class="heat">{_heat(picture)}</g>'
        f'<g class="evidence">{evidence.get(picture.scan.name, "")}</g>'
        + "".join(
            _mark(listed, mark, listed is selected)
            for listed, mark in sorted(marks_on(case.reading, picture.scan.name), key=_larger_first)
        )
        for picture in case.reading.pictures
    ]
    return {"case": case.id, "selected": selected and finding_key(selected), "layers": layers}


def data_uri(pixels: Pixels) -> str:
    """A lossless PNG inside the page: no file is written, and no other user can fetch it."""
    ordered = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA)
    return (
        "data:image/png;base64," + base64.b64encode(cv2.imencode(".png", ordered)[1].data).decode()
    )


def _pane(picture: Picture, index: int) -> str:
    height, width = picture.scan.pixels.shape
    words = escape(caption(picture))
    return (
        f'<figure><svg viewBox="0 0 {width} {height}" data-home="0 0 {width} {height}" role="img" '
        f'data-picture="{index}" aria-label="{words}"><image class="base" width="{width}" '
        f'height="{height}" href="{data_uri(picture.scan.pixels)}"/><g class="layers"></g></svg>'
        f"<figcaption>{words}</figcaption></figure>"
    )


def _heat(picture: Picture) -> str:
    if (layer := heat_layer(picture)) is None:
        return ""
    drawn = _stretched(layer, picture.framing.box)
    if box := heat_box(picture):
        drawn += f'<rect x="{box.x0}" y="{box.y0}" width="{box.width}" height="{box.height}"/>'
    return drawn


def _evidence(case: OpenCase) -> dict[str, str]:
    """The selected finding's signed map, for each file that shows the finding."""
    reading, listed = case.reading, case.selected
    if listed is None or not listed.stands or not reading.pictures:
        return {}
    if (key := finding_key(listed)) not in case.evidence:
        from breastcad.reading.pointer import evidence_of

        try:
            maps = evidence_of(reading, listed.number)
        except Exception as error:  # the reading is still worth showing
            explain(error)
            maps = {}
        case.evidence[key] = {
            p.scan.name: _stretched(evidence_layer(maps[p.scan.name], p.framing), p.framing.box)
            for p in reading.pictures
            if p.scan.name in maps
        }
    return case.evidence[key]


def _stretched(layer: Pixels, crop: Box) -> str:
    return (
        f'<image x="{crop.x0}" y="{crop.y0}" width="{crop.width}" height="{crop.height}" '
        f'preserveAspectRatio="none" href="{data_uri(layer)}"/>'
    )


def _larger_first(drawn: tuple[Listed, Mark]) -> int:
    """So that a finding inside another can be clicked."""
    x0, y0, x1, y1 = drawn[1].box
    return -(x1 - x0) * (y1 - y0)


def _mark(listed: Listed, mark: Mark, selected: bool) -> str:
    """viewer.js gives whatever has `data-at` the same size on the screen at any zoom."""
    if mark.outline:
        shape = f'<polygon points="{" ".join(f"{x},{y}" for x, y in mark.outline)}"/>'
    else:
        shape = f'<path data-at="{mark.x} {mark.y}" d="M-7 0H7M0 -7V7"/>'
    style = "mark" + " selected" * selected + " rejected" * listed.finding.rejected
    x, y = number_place(mark)
    return (
        f'<g class="{style}" data-finding="{finding_key(listed)}">{shape}'
        f'<g class="number" data-at="{x} {y}"><circle r="10"/><text>{listed.number}</text></g></g>'
    )

"""The images as SVG. Zoom, window and overlays then work in the browser (static/viewer.js).

Gradio's image components can't window an image or fade an overlay, and they send lossy copies.
The images are sent once for a case, and only what is drawn over them is sent at each edit.
"""

import base64
from collections.abc import Sequence
from html import escape
from typing import Any

import cv2

from breastcad.export.overlay import evidence_layer, heat_box, heat_layer, marks_on, number_place
from breastcad.export.text import caption
from breastcad.imaging.scan import Box, Kind, Pixels, Side, View
from breastcad.reading.call import Listed
from breastcad.reading.record import Mark
from breastcad.reading.result import Picture, Reading
from breastcad.ui.failures import explain
from breastcad.ui.open_case import OpenCase, finding_key

_OTHER = {Kind.RECOMBINED: Kind.LOW_ENERGY, Kind.LOW_ENERGY: Kind.RECOMBINED}


def images_key(cases: Sequence[OpenCase]) -> int:
    """It changes whenever `images_html` would."""
    facts = [(c.id, c.reading.side, c.reading.images, c.loaded and c.loaded.problem) for c in cases]
    return hash(repr(facts))


def images_html(cases: Sequence[OpenCase]) -> str:
    """The bare images. Nothing that the model found is in them.

    Mammograms hang as radiologists hang them: CC then MLO, with the right and left back to back.
    """
    hung = [(c, index, p) for c in cases for index, p in enumerate(c.reading.pictures)]
    if not hung or any(case.needs_pictures for case in cases):
        return f'<div class="hanging empty">{escape(_why_empty(cases))}</div>'
    hung.sort(key=lambda each: (each[2].view is View.MLO, each[0].reading.side is Side.LEFT))
    kinds = [(case.id, picture.view, picture.kind) for case, _, picture in hung]
    panes = [
        # Where a view has both kinds, the viewer's switch shows one of them at a time.
        _pane(case, index, picture, (case.id, picture.view, _OTHER.get(picture.kind)) in kinds)
        for case, index, picture in hung
    ]
    places = len(hung) - sum((a, b, _OTHER.get(kind)) in kinds for a, b, kind in kinds) // 2
    style = "hanging" + " mammograms" * (hung[0][2].kind is not Kind.ULTRASOUND)
    return f'<div class="{style}" data-places="{places}">{"".join(panes)}</div>'


def overlays(cases: Sequence[OpenCase], current: OpenCase | None) -> dict[str, Any]:
    """For each case that is not hidden, the SVG that is drawn over each of its pictures."""
    layers = {case.id: _layers(case) for case in cases if not case.hidden}
    selected = current.selected if current and not current.hidden else None
    return {
        "case": current.id if current else "",
        "selected": selected and finding_key(selected),
        "layers": layers,
    }


def data_uri(pixels: Pixels) -> str:
    """A lossless PNG inside the page: no file is written, and no other user can fetch it."""
    ordered = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA)
    return (
        "data:image/png;base64," + base64.b64encode(cv2.imencode(".png", ordered)[1].data).decode()
    )


def _why_empty(cases: Sequence[OpenCase]) -> str:
    if any(case.needs_pictures for case in cases):
        return "Opening…"
    problems = (case.loaded.problem for case in cases if case.loaded)
    return next(filter(None, problems), "" if cases else "No image is open.")


def _pane(case: OpenCase, index: int, picture: Picture, paired: bool) -> str:
    height, width = picture.scan.pixels.shape
    side, wall, flipped = case.reading.side, "", False
    if picture.kind is not Kind.ULTRASOUND:
        wall = "right" if picture.framing.mirrored else "left"  # of the chest, in the stored pixels
        flipped = picture.framing.mirrored != (side is Side.RIGHT)
    words = escape(" ".join(filter(None, (side, caption(picture), "(shown mirrored)" * flipped))))
    align = {"right": "xMax", "left": "xMin", "": "xMid"}[wall]
    return (
        f'<figure data-case="{case.id}" data-side="{side or ""}" '
        f'data-kind="{picture.kind if paired else ""}">'
        f'<svg viewBox="0 0 {width} {height}" data-home="0 0 {width} {height}" role="img" '
        f'preserveAspectRatio="{align}YMid" data-wall="{wall}" class="{"flipped" * flipped}" '
        f'data-picture="{index}" aria-label="{words}"><image class="base" width="{width}" '
        f'height="{height}" href="{data_uri(picture.scan.pixels)}"/><g class="layers"></g></svg>'
        f"<figcaption>{words}</figcaption></figure>"
    )


def _layers(case: OpenCase) -> list[str]:
    selected, evidence = case.selected, _evidence(case)
    return [
        f'<g class="heat">{_heat(picture)}</g>'
        f'<g class="evidence">{evidence.get(picture.scan.name, "")}</g>'
        + "".join(
            _mark(listed, mark, listed is selected)
            for listed, mark in sorted(marks_on(case.reading, picture.scan.name), key=_larger_first)
        )
        for picture in case.reading.pictures
    ]


def _heat(picture: Picture) -> str:
    if (layer := heat_layer(picture)) is None:
        return ""
    drawn = _stretched(layer, picture.framing.box)
    if box := heat_box(picture):
        drawn += f'<rect x="{box.x0}" y="{box.y0}" width="{box.width}" height="{box.height}"/>'
    return drawn


def _evidence(case: OpenCase) -> dict[str, str]:
    """The selected finding's signed map, for each file that shows the finding."""
    listed = case.selected
    if listed is None or not listed.stands or not case.loaded or not case.loaded.pictures:
        return {}
    if (key := finding_key(listed)) not in case.loaded.derived:
        case.loaded.derived[key] = _signed_maps(case.reading, listed.number)
    return dict(case.loaded.derived[key])


def _signed_maps(reading: Reading, number: int) -> dict[str, str]:
    from breastcad.reading.pointer import evidence_of

    try:
        maps = evidence_of(reading, number)
    except Exception as error:  # the reading is still worth showing
        explain(error)
        return {}
    return {
        p.scan.name: _stretched(evidence_layer(maps[p.scan.name], p.framing), p.framing.box)
        for p in reading.pictures
        if p.scan.name in maps
    }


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

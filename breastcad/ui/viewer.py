"""The images as SVG. Zoom, window and overlays then work in the browser (static/viewer.js).

Gradio's image components can't window an image or fade an overlay, and they send lossy copies.
The images are sent once for a case, and only what is drawn over them is sent at each edit.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import astuple, replace
from html import escape
from typing import Any

from breastcad.export.findings import case_fields, readers_part
from breastcad.export.overlay import evidence_layer, heat_box, heat_layer, marks_on, number_place
from breastcad.imaging.kinds import Kind
from breastcad.imaging.scan import Box, Floats, Pixels, Scan, Side, View
from breastcad.reading.call import Listed
from breastcad.reading.failure import explain
from breastcad.reading.record import Mark
from breastcad.reading.result import Picture, Reading
from breastcad.ui.controls import data_uri, png_uri
from breastcad.ui.open_case import OpenCase, finding_key

_OTHER = {Kind.RECOMBINED: Kind.LOW_ENERGY, Kind.LOW_ENERGY: Kind.RECOMBINED}


def images_key(cases: Sequence[OpenCase]) -> int:
    """It changes whenever `images_html` would."""
    facts = [(c.id, _side(c), c.reading.images, c.loaded and c.loaded.problem) for c in cases]
    return hash(repr(facts))


def images_html(cases: Sequence[OpenCase], busy: bool = False) -> str:
    """The bare images. Nothing that the model found is in them.

    Mammograms hang as radiologists hang them: CC then MLO, with the right and left back to back.
    """
    hung = [(c, index, p) for c in cases for index, p in enumerate(c.reading.pictures)]
    if not hung or any(case.needs_pictures for case in cases):
        told = "Reading…" if busy else _why_empty(cases)
        return f'<div class="hanging empty">{escape(told)}</div>'
    hung.sort(key=lambda each: (each[2].view is View.MLO, each[0].reading.side is Side.LEFT))
    kinds = [(case.id, picture.view, picture.kind) for case, _, picture in hung]
    panes = [
        # Where a view has both kinds, the viewer's switch shows one of them at a time.
        _pane(case, index, picture, (case.id, picture.view, _OTHER.get(picture.kind)) in kinds)
        for case, index, picture in hung
    ]
    style = "hanging" + " mammograms" * (hung[0][2].kind.is_mammogram)
    return f'<div class="{style}">{"".join(panes)}</div>'


def overlays(cases: Sequence[OpenCase], current: OpenCase | None) -> dict[str, Any]:
    """Each picture's scale; and, unless its case is hidden, what is drawn over and beside it."""
    layers = {case.id: _layers(case) for case in cases if not case.hidden}
    selected = current.selected if current and not current.hidden else None
    pictures = (p for case in cases if not case.hidden for p in case.reading.pictures)
    return {
        "case": current.id if current else "",
        "selected": selected and finding_key(selected),
        "kind": next((str(image.kind) for case in cases for image in case.reading.images), ""),
        "layers": layers,
        "members": list(next((p.member_heat for p in pictures if p.member_heat), ())),
        "scales": {c.id: [_scales(c.reading, p) for p in c.reading.pictures] for c in cases},
        "edited": [c.id for c in cases if any(map(readers_part, c.reading.call.findings))],
    }


def _why_empty(cases: Sequence[OpenCase]) -> str:
    if any(case.needs_pictures for case in cases):
        return "Opening…"
    problems = (case.loaded.problem for case in cases if case.loaded)
    return next(filter(None, problems), "" if cases else "Drop images here.")


def _side(case: OpenCase) -> str:
    return case_fields(case.reading).get("side", "")


def _pane(case: OpenCase, index: int, picture: Picture, paired: bool) -> str:
    """The image, and a twin beside it for the map."""
    scan, side, wall, flipped = picture.scan, case.reading.side, "", False
    if picture.kind.is_mammogram:
        wall = "right" if picture.framing.mirrored else "left"  # of the chest, in the stored pixels
        flipped = picture.framing.mirrored != (side is Side.RIGHT)
    view = picture.view or picture.kind
    label = f"{_side(case).capitalize()} {view}" if _side(case) else f"Side not stated, {view}"
    kind = picture.kind if picture.kind.is_mammogram else ""
    detail = " · ".join(filter(None, (kind, scan.name, "shown mirrored" * flipped)))
    (height, width), own = scan.pixels.shape, f"image-{case.id}-{index}"
    size = f'width="{width}" height="{height}"'
    align = {"right": "xMax", "left": "xMin", "": "xMid"}[wall]
    framed = f'viewBox="0 0 {width} {height}" preserveAspectRatio="{align}YMid" role="img"'
    # The browser remembers the zoom and the calipers under this, which outlasts the reading.
    key = hashlib.sha256(ascii((scan.path, scan.name)).encode()).hexdigest()[:12]
    return (
        f'<figure class="{"flipped" * flipped}" data-case="{case.id}" data-picture="{index}" '
        f'data-key="{key}" data-size="{width} {height}" data-frame="{scan.frame or 0}" '
        f'data-side="{side or ""}" data-wall="{wall}" data-kind="{kind if paired else ""}">'
        f'<div class="twins"><svg class="pane" {framed} aria-label="{escape(label)}">'
        f'<g class="base"><image id="{own}" {size} href="{png_uri(scan.shown)}"/>'
        f'<image class="preview" {size} preserveAspectRatio="none"/></g>'
        '<g class="maps"></g><g class="marks"></g><g class="calipers"></g></svg>'
        f'<svg class="beside" {framed} aria-label="The map"><g class="base"><use href="#{own}"/>'
        '</g><g class="maps"></g></svg></div>'
        f"<figcaption><b>{escape(label)}</b> {escape(detail)}</figcaption>{_clip(scan)}</figure>"
    )


def _clip(scan: Scan) -> str:
    if scan.frame_count < 2:
        return ""
    previews = "".join(
        f'<data value="{sample.frame}" data-uri="{data_uri(sample.preview, "jpeg")}"></data>'
        for sample in scan.samples
    )
    return (
        '<div class="clip"><svg class="curve" role="img" aria-label="Lesion evidence by frame" '
        f'viewBox="1 -0.1 {scan.frame_count - 1} 1.2" preserveAspectRatio="none"></svg>'
        f'<span class="small about">Lesion evidence</span><input type="range" aria-label="Frame" '
        f'min="1" max="{scan.frame_count}" value="{scan.frame}"><output></output>{previews}</div>'
    )


def _scales(reading: Reading, picture: Picture) -> dict[str, Any]:
    """Regions, the smallest first, as two corners and the mm of a pixel across and down."""
    scan = picture.scan
    owner = reading.marked_image(scan.name)
    whole, given = Box(0, 0, *scan.pixels.shape[::-1]), reading.reader_scales.get(owner)
    regions = [(whole, (given, given))] if given else scan.scales or [(whole, scan.spacing)]
    ordered = sorted(regions, key=lambda region: region[0].width * region[0].height)
    rows = [[*astuple(box), *(spacing or ())] for box, spacing in ordered]
    return {"regions": rows, "settable": not scan.has_scale}


def _layers(case: OpenCase) -> list[dict[str, str]]:
    selected, evidence = case.selected, _evidence(case)
    return [
        {
            "maps": f'<g class="heat">{_heat(picture)}</g>'
            f'<g class="evidence">{evidence.get(picture.scan.name, "")}</g>'
            + "".join(
                f'<g class="member member-{n}">{_heat(replace(picture, heat=heat))}</g>'
                for n, heat in enumerate(picture.member_heat.values())
            ),
            "marks": "".join(
                _mark(listed, mark, listed is selected)
                for listed, mark in sorted(
                    marks_on(case.reading, picture.scan.name), key=_larger_first
                )
            ),
            "curve": _curve(picture.scan),
        }
        for picture in case.reading.pictures
    ]


def _curve(scan: Scan) -> str:
    points = " ".join(f"{sample.frame},{1 - sample.evidence:.3f}" for sample in scan.samples)
    return points and f'<polyline points="{points}"/>'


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
    if (
        key := f"evidence {[(m.file, m.outline) for m in listed.finding.marks]}"
    ) not in case.loaded.derived:
        stored, number = case.loaded.evidence, listed.number
        maps = _signed_maps(case.reading, number) if stored is None else stored[number]
        case.loaded.derived[key] = {
            p.scan.name: _stretched(evidence_layer(maps[p.scan.name], p.framing), p.framing.box)
            for p in case.reading.pictures
            if p.scan.name in maps
        }
    return dict(case.loaded.derived[key])


def _signed_maps(reading: Reading, number: int) -> dict[str, Floats]:
    from breastcad.reading.pointer import evidence_of

    try:
        return evidence_of(reading, number)
    except Exception as error:  # the reading is still worth showing
        explain(error)
        return {}


def _stretched(layer: Pixels, crop: Box) -> str:
    return (
        f'<image x="{crop.x0}" y="{crop.y0}" width="{crop.width}" height="{crop.height}" '
        f'preserveAspectRatio="none" href="{png_uri(layer)}"/>'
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
    style += " possible" * listed.possible + " non-enhancing" * listed.finding.non_enhancing
    x, y = number_place(mark)
    return (
        f'<g class="{style}" data-finding="{finding_key(listed)}">{shape}'
        f'<g class="number" data-at="{x} {y}"><circle r="10"/><text>{listed.number}</text></g></g>'
    )

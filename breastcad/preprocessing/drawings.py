"""Find what a person drew on a picture, and paint it out of the models' copy.

Ink has a colour that the picture's tint does not explain, or is white or black with steeper edges
than tissue has. A scanner's own calipers, lettering and body marker are ink too, and are ordinary.
So a picture is drawn on only if a long stroke or a solid shape lies on its tissue.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from breastcad.imaging.depth import shrunk
from breastcad.imaging.kinds import Modality
from breastcad.imaging.masks import Mask, block, grown, opened, pieces_of, pieces_with
from breastcad.imaging.scan import Box, Pixels
from breastcad.preprocessing.prepare import Prepared, prepare

LINE, BOX, SHAPE, LETTERING = "a line", "a solid box", "a solid shape", "lettering"
_COLOURED = 26  # grey levels between the channels, beyond the tint
_PURE_WHITE, _WHITE, _BLACK = 245, 215, 24
_STEEP = 64  # grey levels, from ink to the pixel beside it
_BROAD = 11  # pixels: wider than any stroke
_TALLEST_CALIPER = 36  # pixels, with its number
_SMALLEST_LOOP, _SHORTEST_LEVEL_LINE, _SHORTEST_SHAFT = 20, 36, 16
_SIDEWAYS = block(1, 3)
_AIR = 6
_SKIN = 25  # pixels across a breast's edge, half of them inside it
_BOX_AREA = 200
_SOLID = 0.85  # of its bounds, which a box fills
_LARGE = 4_000_000  # pixels
_GRAIN_SHIFTS = ((11, 11), (-11, -11), (11, -11), (-11, 11), (0, 45), (0, -45), (45, 0), (-45, 0))


@dataclass(frozen=True, eq=False)
class Undrawn:
    """A picture as the models read it."""

    pixels: Pixels
    prepared: Prepared
    drawings: tuple[str, ...] = ()  # in words
    hides_tissue: bool = False  # a solid box lay where a lesion could be


@dataclass(frozen=True, eq=False)
class _Ink:
    mask: Mask
    grey: Pixels  # the picture, without the colour that JPEG bleeds from the ink
    drawings: tuple[str, ...]
    hides_tissue: bool


def undrawn(
    pixels: Pixels,
    colour: Pixels | None,
    prepared: Prepared,
    modality: Modality,
    region: Box | None = None,
) -> Undrawn:
    """A picture that is not drawn on comes back as it is."""
    crop = prepared.framing.box.slices
    grey, colour = pixels[crop], None if colour is None else colour[crop]
    # What can't be seen in a large picture at half its size can't sway a model either.
    if grey.size > _LARGE:
        halved = None if colour is None else shrunk(colour, 0.5)
        if _ink(shrunk(grey, 0.5), halved, modality) is None:
            return Undrawn(pixels, prepared)
    if (ink := _ink(grey, colour, modality)) is None:
        return Undrawn(pixels, prepared)
    painted = pixels.copy()
    painted[crop] = _painted_out(ink.grey, ink.mask)
    return Undrawn(painted, prepare(painted, modality, region), ink.drawings, ink.hides_tissue)


def _ink(grey: Pixels, colour: Pixels | None, modality: Modality) -> _Ink | None:
    coloured = np.zeros(grey.shape, bool)
    boxes = _solid_boxes(grey)
    if colour is not None:
        boxes |= _coloured_boxes(grey, colour)
        grey, coloured = _coloured_strokes(grey, colour)
    tissue = _tissue(grey, modality)
    white, white_steps = _white_strokes(grey)
    black, black_steps = _black_strokes(grey)
    within = np.pad(np.ones_like(white[4:-4, 4:-4]), 4)  # a detector's edge is a line too
    white, telling = white & within, within & ~boxes
    if modality is Modality.CESM:
        # A box in the air is cropped away with it. The skin is a bright line, and has dark folds.
        boxes = pieces_with(boxes, tissue | (grown(tissue, _SKIN) & (grey > _BLACK)), _BOX_AREA)
        telling &= tissue
    pure = white & (grey >= _PURE_WHITE)
    lines = _coloured_lines(coloured & ~boxes, tissue)
    lines |= _grey_lines(white & telling, white_steps, pure, tissue)
    lines |= _grey_lines(black & telling, black_steps, black, tissue)
    letters = coloured
    if modality is Modality.CESM:  # on ultrasound, `overlays` paints out the white ones
        letters = coloured | pieces_with(white, white_steps & pure, 2)
    lettered = _is_lettering(letters & tissue & ~(lines | boxes))
    shapes = np.zeros_like(boxes)
    if modality is Modality.ULTRASOUND:  # in a mammogram, a clip or a calcification looks the same
        shapes = _white_shapes(grey, tissue) & ~grown(boxes | lines, 5)
    found = {
        LINE: lines.any(),
        BOX: boxes.any(),
        SHAPE: shapes.sum() >= _BOX_AREA / 2,
        LETTERING: lettered,
    }
    if not (drawings := tuple(name for name, is_there in found.items() if is_there)):
        return None
    # A white line fades wherever it crosses bright tissue, and comes apart there.
    strokes = lines | letters | pieces_with(white, grown(lines, _BROAD) & white, 1)
    return _Ink(grown(strokes | boxes | shapes, 3), grey, drawings, bool((boxes & tissue).any()))


def _coloured_strokes(grey: Pixels, colour: Pixels) -> tuple[Pixels, Mask]:
    """The picture without the colour that JPEG bleeds from them, and the strokes themselves."""
    red, green, blue = cv2.split(colour)
    if (grey - cv2.min(cv2.min(red, green), blue)).max() < _COLOURED:
        return grey, np.zeros(grey.shape, bool)
    redder, bluer = (cv2.subtract(each, green, dtype=cv2.CV_32F) for each in (red, blue))
    bright = grey[::4, ::4] >= np.median(grey[::4, ::4])
    tint = np.array([np.median(each[::4, ::4][bright]) for each in (redder, bluer)], float)
    tinted = bool(abs(tint).max() > 3)
    if tinted:  # a tint is one hue, at any mild strength
        weights = tint / (tint @ tint)
        along = cv2.addWeighted(redder, weights[0], bluer, weights[1], 0).clip(0, 3)
        redder, bluer = cv2.scaleAdd(along, -tint[0], redder), cv2.scaleAdd(along, -tint[1], bluer)
    strength = cv2.max(cv2.max(abs(redder), abs(bluer)), cv2.absdiff(redder, bluer))
    ink = (strength >= _COLOURED) & (strength >= 0.5 * cv2.dilate(strength, block(7)))
    ink &= ~grown(opened(strength >= _COLOURED, 2 * _BROAD), _BROAD)  # such as elastography
    if tinted:
        return grey, ink
    luminance = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
    return np.where(grown(ink, 33), luminance, grey).astype(np.uint8), ink


def _white_strokes(grey: Pixels) -> tuple[Mask, Mask]:
    """What may be white ink; and where it steps up from the side, as the beam lets no echo do."""
    drop = grey - cv2.erode(grey, block(3))
    ridge = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, block(3))
    # Smoothing shares a hairline between two pixels, so that neither is white.
    edges = ((grey >= _WHITE) & (drop >= _STEEP)) | ((grey >= 170) & (ridge >= _STEEP))
    raised = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, block(_BROAD)) >= _STEEP // 3
    middles = (grey >= _WHITE) & raised & grown(edges, 5)
    middles |= (grey >= _PURE_WHITE) & grown(edges, _BROAD)
    return edges | middles, edges & (grey - cv2.erode(grey, _SIDEWAYS) >= _STEEP)


def _black_strokes(grey: Pixels) -> tuple[Mask, Mask]:
    sunken = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, block(_BROAD)) >= _STEEP // 2
    ink = (grey <= _BLACK) & sunken & ~grown(grey >= _WHITE, 5)  # not a letter's shadow
    return ink, ink & (cv2.dilate(grey, _SIDEWAYS) - grey >= _STEEP)


def _coloured_lines(ink: Mask, tissue: Mask) -> Mask:
    """JPEG breaks up a faint hairline's colour, so small gaps are bridged."""
    lines = np.zeros_like(ink)
    for around, piece in _pieces_on(tissue, grown(ink, 3)):
        if max(piece.shape) > _TALLEST_CALIPER:
            lines[around] |= piece
    return lines & ink


def _grey_lines(ink: Mask, steps: Mask, sure: Mask, tissue: Mask) -> Mask:
    """The pieces that are taller than a caliper, are a loop, or are ruled.

    A bright ligament can be straight too. So a ruled line must be of `sure` ink, and be long or
    have a head.
    """
    lines = np.zeros_like(ink)
    for around, piece in _pieces_on(tissue, ink):
        rise = (piece & steps[around]).any(1).sum()
        is_loop = rise > _SMALLEST_LOOP / 2 and _enclosed(piece) >= _SMALLEST_LOOP**2 / 2
        is_sure = (piece & sure[around]).any(0).mean() >= 0.8
        has_head = rise > _SMALLEST_LOOP / 2
        is_long = has_head or piece.shape[1] > 4 * _SHORTEST_LEVEL_LINE
        is_ruled = is_sure and ((is_long and _is_ruled(piece)) or (has_head and _has_shaft(piece)))
        if rise > _TALLEST_CALIPER or is_loop or is_ruled:
            lines[around] |= piece
    return lines


def _pieces_on(tissue: Mask, ink: Mask) -> Iterator[tuple[tuple[slice, slice], Mask]]:
    """Each piece that is larger than a letter and lies on the tissue or round it, in its box."""
    for box, piece in pieces_of(ink, _SMALLEST_LOOP):
        if tissue[box.slices].mean() >= 0.2:
            yield box.slices, piece


def _enclosed(piece: Mask) -> int:
    """The area of its largest hole."""
    gaps = np.pad(~piece, 1, constant_values=True).astype(np.uint8)
    areas = cv2.connectedComponentsWithStats(gaps, connectivity=4)[2][2:, cv2.CC_STAT_AREA]
    return int(areas.max(initial=0))


def _has_shaft(piece: Mask) -> bool:
    """Whether one half of it is ruled, as an arrow's is."""
    upright = piece.T if piece.shape[0] > piece.shape[1] else piece
    halves = np.array_split(upright, 2, axis=1)
    return any(_is_ruled(half, _SHORTEST_SHAFT, 0.75) for half in halves)


def _is_ruled(piece: Mask, shortest: int = _SHORTEST_LEVEL_LINE, share: float = 0.5) -> bool:
    """Whether it has a long stretch that is straight and evenly thick, as no ligament has."""
    thickness = piece.sum(0)
    columns = np.flatnonzero(abs(thickness - np.median(thickness)) <= 1)
    if len(columns) < max(shortest, share * len(thickness)):
        return False
    middles = np.arange(len(piece)) @ piece[:, columns] / thickness[columns]
    strays = middles - np.polyval(np.polyfit(columns, middles, 1), columns)
    return bool(np.median(thickness) < _BROAD and strays.std() < 0.4)


def _is_lettering(ink: Mask) -> bool:
    """Whether three or more pieces of a letter's size stand in a row. Calcifications don't."""
    feet = np.array([box.y1 for box, x in pieces_of(ink, 5) if box.height >= 6 and x.sum() >= 12])
    return bool(((abs(feet[:, None] - feet) <= 1).sum(1) >= 3).any())


def _solid_boxes(grey: Pixels) -> Mask:
    """Flat rectangles with sharp sides. A band right across the picture is a margin."""
    flat = opened(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, block(3)) <= 8, 9)
    boxes, (rows, columns) = np.zeros(grey.shape, bool), grey.shape

    def may_be_a_box(box: Box) -> bool:
        is_band = box.width > 0.8 * columns or box.height > 0.8 * rows
        return not is_band and flat[box.slices].mean() >= _SOLID

    for level in (grey >= 240, grey <= 12, (grey > 12) & (grey < 240)):
        for box, piece in pieces_of(flat & level, 17, may_be_a_box):
            if piece.sum() >= max(300, _SOLID * piece.size) and _sharp_sides(grey, box) >= 3:
                boxes[max(box.y0 - 3, 0) : box.y1 + 3, max(box.x0 - 3, 0) : box.x1 + 3] = True
    return boxes


def _white_shapes(grey: Pixels, within: Mask) -> Mask:
    """Such as a block arrow. Tissue that is as white is a level band, or fades at its edge."""
    shapes, white = np.zeros_like(within), grey >= _PURE_WHITE - 10
    broad = opened(white, 9) & within
    if not broad.any():
        return shapes
    for box, piece in pieces_of(pieces_with(white, broad, 1), _SMALLEST_LOOP):
        shape = np.zeros_like(within)
        shape[box.slices] = piece
        beside = grey[grown(shape, 7) & ~grown(shape, 3)]
        if box.width < 4 * box.height and np.mean(beside < _PURE_WHITE - _STEEP) >= 0.8:
            shapes |= grown(shape, 3)
    return shapes


def _coloured_boxes(grey: Pixels, colour: Pixels) -> Mask:
    """Rectangles of one colour, which may be no brighter than the tissue. A colour bar is tall."""
    red, green, blue = cv2.split(colour)
    vivid = grey - cv2.min(cv2.min(red, green), blue) >= 2 * _COLOURED
    boxes = np.zeros_like(vivid)
    for box, piece in pieces_of(opened(vivid, 7)):
        inside = colour[box.y0 + 2 : box.y1 - 2, box.x0 + 2 : box.x1 - 2]
        is_box = piece.sum() >= max(_BOX_AREA, 0.9 * piece.size) and box.width > box.height > 4
        if is_box and inside.std((0, 1)).max() < _COLOURED / 2:
            boxes[max(box.y0 - 2, 0) : box.y1 + 2, max(box.x0 - 2, 0) : box.x1 + 2] = True
    return boxes


def _sharp_sides(grey: Pixels, box: Box) -> int:
    """How many of a flat patch's sides end in a step. The picture's own edge counts as a half."""
    level, sides = float(np.median(grey[box.slices])), 0.0
    rows, columns = box.slices
    for strip in (
        grey[max(box.y0 - 4, 0) : box.y0, columns],
        grey[box.y1 : box.y1 + 4, columns],
        grey[rows, max(box.x0 - 4, 0) : box.x0].T,
        grey[rows, box.x1 : box.x1 + 4].T,
    ):
        sides += 0.5 if len(strip) < 4 else np.median(abs(strip - level).max(0)) >= 24
    return int(sides)


def _tissue(grey: Pixels, modality: Modality) -> Mask:
    """Where lesions lie, and a scanner draws nothing but calipers."""
    if modality is Modality.CESM:
        breast = cv2.morphologyEx((grey > _AIR).astype(np.uint8), cv2.MORPH_CLOSE, block(_BROAD))
        outlines, _ = cv2.findContours(breast, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(breast, outlines, -1, (1,), cv2.FILLED)
        return cv2.erode(breast, block(_SKIN), borderValue=(0,)) > 0
    middle, (rows, columns) = np.zeros(grey.shape, bool), grey.shape
    middle[rows // 20 : rows * 3 // 4, columns // 12 : columns * 11 // 12] = True
    return middle


def _painted_out(grey: Pixels, ink: Mask) -> Pixels:
    """Filled from its edges, with the grain of tissue nearby. A smooth band mimics a capsule."""
    smooth = cv2.inpaint(grey, ink.astype(np.uint8), 3, cv2.INPAINT_NS).astype(np.float32)
    blurred = cv2.GaussianBlur(smooth, (0, 0), 2.5)
    grain = ((smooth - blurred) / (blurred + 16)).clip(-0.5, 0.5)
    borrowed = np.zeros_like(grain)
    wanted = ink.copy()
    for shift in _GRAIN_SHIFTS:
        found = wanted & ~np.roll(ink, shift, (0, 1))
        borrowed[found] = np.roll(grain, shift, (0, 1))[found]
        wanted &= ~found
    # The fill's own edges carry the grain a pixel or two inwards.
    depth = (cv2.distanceTransform(ink.astype(np.uint8), cv2.DIST_L2, 3) / 3).clip(0, 1)
    return np.asarray((smooth + depth * borrowed * (blurred + 16)).round().clip(0, 255), np.uint8)

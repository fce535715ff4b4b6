"""Settle what a file shows (the user's word, then tags, name, lettering, pixels), or refuse it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import PurePosixPath

from breastcad.errors import RefusedError
from breastcad.imaging import appearance
from breastcad.imaging.gather.collect import Source
from breastcad.imaging.kinds import Kind
from breastcad.imaging.lettering.ocr import read_lettering
from breastcad.imaging.names import labels_from_folder
from breastcad.imaging.scan import Labels, Lettering, Pixels, Scan, Side, View
from breastcad.imaging.spectrum import has_spectrum
from breastcad.models.lock import MODELS
from breastcad.models.verdict import GuardVerdict
from breastcad.notes import Note, Why
from breastcad.preprocessing.drawings import undrawn
from breastcad.preprocessing.field import is_breast_shaped
from breastcad.preprocessing.prepare import Prepared, prepare
from breastcad.preprocessing.stated_field import without_stale_tags
from breastcad.reading.inference.clips import surveyed
from breastcad.reading.inference.true_greys import Judged, in_its_true_greys, refusal
from breastcad.reading.sorting.boxes import check_fit
from breastcad.reading.sorting.identified import Identified, Progress
from breastcad.reading.sorting.kind import decide_kind
from breastcad.settings import Settings

SURE_OF_VIEW = 0.95
_PANES = (Why.SPLIT_SCREEN, Why.SEVERAL_PICTURES)
_DISORIENTING = (
    Why.ON_ITS_SIDE,
    Why.UPSIDE_DOWN,
    Why.ORIENTATION_UNKNOWN,
    Why.ORIENTATION_CONTRADICTED,
    Why.OTHER_VIEW,
    Why.VIEW_CONTRADICTED,
)


def identify_scan(
    source: Source, scan: Scan, settings: Settings, progress: Progress | None = None
) -> Identified:
    """`progress` is told how far the screening of a clip has come."""
    if scan.frame_count > 1 and (source.survey or source.frame is None):
        scan = surveyed(source, scan, settings, progress)
    scan = without_stale_tags(scan)
    check_fit(scan, source.boxes)
    scan, prepared, verdict = _readable(scan, settings)
    kind, cautions = decide_kind(scan, source.given, verdict, source.named.labels)
    if kind.is_mammogram and scan.frame_count > 1:
        raise RefusedError(f"{scan.name}: it is a clip of mammograms, and the models read stills.")
    named = _named(source, scan, kind)
    if kind.is_mammogram:
        prepared = prepare(scan.pixels, kind.modality)
    with ThreadPoolExecutor(1) as beside:  # each of these steps uses one core
        clean = beside.submit(
            undrawn, scan.pixels, scan.colour, prepared, kind.modality, scan.region
        )
        if kind is Kind.ULTRASOUND:
            cautions += ultrasound_modes(scan, prepared)
            if is_too_small(prepared, appearance.FEWEST_TRUSTED_PIXELS) and not scan.synthetic:
                cautions.append(Note(Why.LITTLE_DETAIL))
        # The words on several panes may be any one's.
        if settings.lettering and not any(x.why in _PANES for x in (*scan.cautions, *cautions)):
            scan = replace(scan, lettering=_lettering(scan, prepared, kind))
    declared = source.given.over(scan.tags).over(named)
    stated = declared.over(Labels(side=scan.lettering.side))
    stated = replace(stated, **dict.fromkeys(source.cleared & {"side", "view"}))
    notes = _overruled(source.given, scan.tags.over(named))
    notes += _against_lettering(stated.side, scan.lettering.side)

    if kind is Kind.ULTRASOUND and Note(Why.FAN_SHAPED) not in cautions:
        notes += _if_trapezoid(scan.pixels[prepared.framing.box.slices])

    view, side = None, stated.side
    if kind.is_mammogram:
        view = stated.view or (View.MLO if verdict.mlo > 0.5 else View.CC)
        # By convention a left breast is shown with its chest wall on the left.
        shown_side = Side.RIGHT if prepared.framing.mirrored else Side.LEFT
        side = side or shown_side
        notes += _contradicted(scan, view, side, verdict, shown_side)
        if prepared.on_its_side:
            cautions.append(Note(Why.ON_ITS_SIDE))
    if Note(Why.SPLIT_SCREEN) in (*scan.cautions, *cautions):  # which says the same
        cautions = [note for note in cautions if note.why is not Why.SEVERAL_PICTURES]
    unique = tuple(dict.fromkeys([*scan.cautions, *cautions]))
    scan = replace(scan, notes=(*scan.notes, *notes))
    scan = replace(scan, oriented=_is_oriented(scan, view, side, unique))
    lettered = stated.side is not None and declared.side is None
    return Identified(
        source,
        scan,
        prepared,
        clean.result(),
        kind,
        view,
        side,
        stated,
        verdict.mlo,
        unique,
        lettered,
    )


def _readable(scan: Scan, settings: Settings) -> Judged:
    """In its true greys, with its crop and the guard's verdict. Raises if it can't be judged."""
    if not scan.region and has_spectrum(scan.pixels):  # with a region, its tags give a warning
        raise RefusedError(
            f"{scan.name}: it is a spectral Doppler screen. Give the plain picture of that place."
        )
    scan, prepared, verdict = in_its_true_greys(scan, settings)
    if is_too_small(prepared) and not scan.synthetic:
        crop = prepared.framing.box
        cause = f"it is too small to judge, at {crop.width} × {crop.height} pixels of tissue"
        raise refusal(scan, f"{cause}. Give the original, not a thumbnail")
    return scan, prepared, verdict


def _named(source: Source, scan: Scan, kind: Kind) -> Labels:
    """What the file's name says, and then its folder's."""
    named = source.named.labels if kind.is_mammogram else source.named.labels_if_ultrasound
    folder = PurePosixPath(scan.name).parent.name or source.path.parent.name
    if kind.is_mammogram or len(folder) > 1:  # as in a name, a lone L may mean longitudinal
        return named.over(labels_from_folder(folder))
    return named


@MODELS.held()
def _lettering(scan: Scan, prepared: Prepared, kind: Kind) -> Lettering:
    if kind.is_mammogram:
        return read_lettering(scan.pixels, mammogram=True)
    return read_lettering(scan.pixels, prepared.framing.box.y0)


def _if_trapezoid(field: Pixels) -> list[Note]:
    """It does not defer: many scanners are routinely set so, and the model learnt from some."""
    return [Note(Why.TRAPEZOID)] if appearance.is_trapezoid(field) else []


def _against_lettering(side: Side | None, lettered: Side | None) -> list[Note]:
    if side and lettered and side is not lettered:
        return [Note(Why.SIDE_AGAINST_LETTERING, (side.name.lower(), lettered.name.lower()))]
    return []


def _is_oriented(
    scan: Scan, view: View | None, side: Side | None, cautions: Sequence[Note]
) -> bool:
    """The armpit shows which way up an MLO view is. For a CC view, only its tags can say."""
    if view is None or any(note.why in _DISORIENTING for note in (*cautions, *scan.notes)):
        return False
    return view is View.MLO or (scan.oriented and side is scan.tags.side)


def is_too_small(prepared: Prepared, fewest: int = appearance.FEWEST_PIXELS) -> bool:
    box = prepared.framing.box
    return max(box.width, box.height) < fewest


def ultrasound_modes(scan: Scan, prepared: Prepared) -> list[Note]:
    """Cautions for an image that is not plain B-mode from a linear probe."""
    field = prepared.framing.box.slices
    cautions = []
    if scan.colour is not None and appearance.has_colour_overlay(scan.colour[field]):
        cautions.append(Note(Why.COLOUR_OVERLAY))
    if appearance.is_split_screen(scan.pixels[field]):
        cautions.append(Note(Why.SPLIT_SCREEN))
    if appearance.is_sector(prepared.square):
        cautions.append(Note(Why.FAN_SHAPED))
    return cautions


def _overruled(given: Labels, own: Labels) -> list[Note]:
    """The user's word wins over the file's own, but they may have picked the wrong file."""
    return [
        Note(Why.LABEL_OVERRULED, (its.value, theirs.value))
        for theirs, its in ((given.view, own.view), (given.side, own.side))
        if theirs and its and theirs is not its
    ]


def _contradicted(
    scan: Scan, view: View, side: Side, verdict: GuardVerdict, shown_side: Side
) -> list[Note]:
    """Where a mammogram's pixels speak against the view or the side that it is read as."""
    notes = []
    other_view, chance = (View.MLO, verdict.mlo) if view is View.CC else (View.CC, 1 - verdict.mlo)
    # The unit tags the view from the angle of its arm, which is surer than the guard.
    if chance > SURE_OF_VIEW and view is not scan.tags.view:
        notes.append(Note(Why.VIEW_CONTRADICTED, (view.value, other_view.value)))
    if side is not shown_side and is_breast_shaped(scan.pixels):
        notes.append(Note(Why.SIDE_CONTRADICTED, (side.name.lower(), shown_side.name.lower())))
    return notes

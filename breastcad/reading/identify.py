"""Work out what one file shows (the user's word, then tags, name, pixels), or refuse it."""

from dataclasses import dataclass, replace

from breastcad.errors import RefusedError
from breastcad.imaging import appearance
from breastcad.imaging.collect import Source
from breastcad.imaging.load import load_scan
from breastcad.imaging.names import labels_from_name
from breastcad.imaging.scan import Kind, Labels, Modality, Scan, Side, Verdict, View
from breastcad.preprocessing.field import is_breast_shaped
from breastcad.preprocessing.prepare import Prepared, prepare

_SURE = 0.9
_COLOURED_SHARE = 0.0008
_SHOWN = {Modality.ULTRASOUND: "ultrasound", Modality.CESM: "a mammogram"}
_WHERE = {Modality.ULTRASOUND: "Ultrasound", Modality.CESM: "CESM"}


@dataclass(frozen=True, eq=False)
class Identified:
    source: Source
    scan: Scan
    prepared: Prepared
    kind: Kind
    view: View | None
    side: Side | None
    stated: Labels  # what did not have to be guessed from pixels
    mlo: float
    cautions: tuple[str, ...]


def identify(source: Source) -> Identified:
    if source.problem:
        raise RefusedError(source.problem)
    scan = load_scan(source.path, source.name, source.frame)
    # The guard reads every picture under the ultrasound crop, which only drops margins and text.
    prepared = prepare(scan.pixels, Modality.ULTRASOUND, scan.region)
    verdict = _screen(scan, prepared)
    told = source.given.over(scan.tags)
    stated = told.over(labels_from_name(scan.name, verdict.kind is Kind.ULTRASOUND))
    kind, cautions = _kind(scan, told, stated, verdict)
    if verdict.unusual:
        cautions.append("looks unlike the images that the model was trained on")

    view, side = None, stated.side
    if kind is Kind.ULTRASOUND:
        box = prepared.framing.box
        if scan.colour is not None and (
            appearance.colour_share(scan.colour[box.slices]) > _COLOURED_SHARE
        ):
            cautions.append("has a colour overlay, such as Doppler or elastography")
        if appearance.is_split_screen(scan.pixels[box.slices]):
            cautions.append("is a split screen")
        if appearance.is_sector(prepared.square):
            cautions.append("is fan-shaped, as from a probe for the heart or the abdomen")
    else:
        prepared = prepare(scan.pixels, Modality.CESM)
        view = stated.view or (View.MLO if verdict.mlo > 0.5 else View.CC)
        # By convention a left breast is shown with its chest wall on the left.
        side = side or (Side.RIGHT if prepared.framing.mirrored else Side.LEFT)
    unique = tuple(dict.fromkeys([*scan.cautions, *cautions]))
    scan = replace(scan, colour=None, notes=(*scan.notes, *_overruled(source.given, scan)))
    return Identified(source, scan, prepared, kind, view, side, stated, verdict.mlo, unique)


def _overruled(given: Labels, scan: Scan) -> list[str]:
    """The user's word wins over the file's own, but they may have picked the wrong file."""
    own = scan.tags.over(labels_from_name(scan.name))
    return [
        f"{scan.name} is tagged or named as {its}, and was read as {theirs} as you asked."
        for theirs, its in ((given.view, own.view), (given.side, own.side))
        if theirs and its and theirs is not its
    ]


def _screen(scan: Scan, prepared: Prepared) -> Verdict:
    if appearance.is_blank(prepared.square):
        raise RefusedError(f"{scan.name}: the image is blank.")
    if scan.synthetic and scan.tags.kind:
        return Verdict(scan.tags.kind, 1, 0.5, 0, unusual=False, foreign=False)
    from breastcad.reading.loaded import judge

    # A spot view has no breast's outline, so a file tagged as a mammogram is spared that test.
    tagged = scan.tags.modality is Modality.CESM
    verdict = judge(prepared.square, lambda: tagged or is_breast_shaped(scan.pixels))
    if verdict.foreign:
        raise RefusedError(
            f"{scan.name}: it does not look like breast ultrasound or CESM. It may be a "
            "photograph, a document or another kind of scan."
        )
    return verdict


def _kind(scan: Scan, told: Labels, stated: Labels, verdict: Verdict) -> tuple[Kind, list[str]]:
    seen = verdict.kind.modality
    if told.modality not in (None, seen):
        raise RefusedError(
            f"{scan.name}: it looks like {_SHOWN[seen]}, but was given or tagged as "
            f"{_SHOWN[told.modality]}. Read it as {_WHERE[seen]} instead."
        )
    if scan.tags.modality not in (None, seen):
        raise RefusedError(
            f"{scan.name}: its tags say {_SHOWN[scan.tags.modality]}, but it looks like "
            f"{_SHOWN[seen]}."
        )
    kind = stated.kind if stated.kind and stated.kind.modality is seen else None
    cautions = []
    if kind is None:
        doubtful = scan.plain_mammogram and verdict.confidence < _SURE
        kind = Kind.LOW_ENERGY if doubtful else verdict.kind
        if verdict.confidence < _SURE and seen is Modality.CESM and not doubtful:
            cautions.append(f"was taken to be {kind} from its pixels, which were not clear")
    elif kind is not verdict.kind and verdict.confidence > _SURE:
        if told.kind is None:
            raise RefusedError(
                f"{scan.name}: its name says {kind}, but it looks {verdict.kind}. Rename it, or "
                "state its kind."
            )
        cautions.append(f"is stated to be {kind}, but looks {verdict.kind}")
    if scan.plain_mammogram and kind is Kind.LOW_ENERGY:
        cautions.append(
            "is tagged as an ordinary mammogram or a synthetic 2D image, and was read as low-energy"
        )
    return kind, cautions

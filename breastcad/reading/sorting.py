"""Decide which images are read together. When in doubt, they are read apart."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from breastcad.errors import RefusedError
from breastcad.imaging.appearance import is_same_picture
from breastcad.imaging.kinds import Kind
from breastcad.imaging.names import labels_from_name, residue
from breastcad.imaging.scan import Side, View
from breastcad.notes import Note, Why
from breastcad.reading.identify import Identified

Group = list[Identified]


def sort_images(images: Sequence[Identified], same_lesion: bool = False) -> list[Group]:
    """One group for each breast's CESM views, and one for each ultrasound image or lesion."""
    scans = [image for image in images if image.kind is Kind.ULTRASOUND]
    mammograms = [image for image in images if image.kind.is_mammogram]
    groups = _lesions(scans) if same_lesion else [[scan] for scan in scans]
    for breast in _by_breast(mammograms, lambda image: residue(image.scan.name)[0]):
        groups += _without_clashes(breast)
    position = {image.source: place for place, image in enumerate(images)}
    groups.sort(key=lambda group: min(position[image.source] for image in group))
    return [_with_doubts(group) for group in groups]


def split_breasts(images: Sequence[Identified]) -> list[Group]:
    """One patient's mammograms as a group for each breast, the right first."""
    _check_one_patient(images)
    sides = ([image for image in images if image.side is side] for side in (Side.RIGHT, Side.LEFT))
    breasts = [check_one_breast(_settle_views(breast)) for breast in sides if breast]
    if len(breasts) > 1 and _named_apart(list(images)):
        note = Note(Why.NAMED_APART, files=tuple(image.scan.name for image in images))
        return [[_noted(first, note), *rest] for first, *rest in breasts]
    return breasts


def check_one_breast(images: Sequence[Identified]) -> Group:
    """The images that the user joined, with notes of any doubt; refused if they can't belong."""
    _check_one_patient(images)
    names = " and ".join(image.scan.name for image in images)
    clash = images[0].kind.is_mammogram and _clashes(images)
    if _disagree(images, lambda image: image.side):
        mendable = not clash and not _disagree(images, lambda image: image.stated.side)
        hint = " If they are of one breast, put L or R in each file's name." if mendable else ""
        raise RefusedError(f"{names} are of different sides, and are never read together.{hint}")
    if clash:
        raise RefusedError(f"{names} hold two images of the same view and kind; give one of each.")
    return _with_doubts(list(images))


def _check_one_patient(images: Sequence[Identified]) -> None:
    if any(_disagree(images, key) for key in _PATIENT_KEYS):
        names = " and ".join(image.scan.name for image in images)
        raise RefusedError(f"{names} are from different patients, and are never read together.")


def _lesions(scans: Group) -> list[Group]:
    """Join the scans as the user asked. Where they must stay apart, each says why."""
    groups = _by_breast(scans)
    if len(groups) < 2:
        return groups
    reasons = []
    if any(_disagree(scans, key) for key in _PATIENT_KEYS):
        reasons.append("from different patients")
    if _disagree(scans, lambda scan: scan.side):
        reasons.append("of different sides")
    note = Note(Why.NOT_JOINED, (" and ".join(reasons),))
    return [[_noted(scan, note) for scan in group] for group in groups]


def _with_doubts(group: Group) -> Group:
    """Images that are read together, with a note wherever the wrong file may have been picked."""
    notes = [
        Note(Why.SAME_PICTURE, files=(one.scan.name, other.scan.name))
        for one, other in itertools.combinations(group, 2)
        if is_same_picture(one.prepared.square, other.prepared.square)
    ][:1]
    if group[0].kind.is_mammogram and _named_apart(group):
        notes.append(Note(Why.NAMED_APART, files=tuple(image.scan.name for image in group)))
    return [_noted(group[0], *notes), *group[1:]] if notes else group


def _named_apart(group: Group) -> bool:
    tied = any(all(map(key, group)) for key in _TIES)
    if not tied:
        return _disagree(group, lambda image: residue(image.scan.name)[1] or None)
    # Serial numbers say nothing against the tags, but the words in a name that someone chose do.
    chosen = [image for image in group if labels_from_name(image.scan.name).view]
    return _disagree(chosen, lambda image: _without_numbers(image.scan.name) or None)


def _without_numbers(name: str) -> tuple[str, ...]:
    return tuple(word for word in residue(name)[1].split() if not word.isdigit())


def _noted(image: Identified, *notes: Note) -> Identified:
    return replace(image, scan=replace(image.scan, notes=(*image.scan.notes, *notes)))


def _disagree(images: Sequence[Identified], key: Callable[[Identified], Hashable]) -> bool:
    return len({key(image) for image in images} - {None}) > 1


def _named_patient(image: Identified) -> str | None:
    told = image.source.given.patient or image.scan.tags.patient
    return None if told else labels_from_name(image.scan.name).patient


_PATIENT_KEYS: tuple[Callable[[Identified], Hashable], ...] = (
    lambda image: image.scan.tags.patient,
    lambda image: image.source.given.patient,
    _named_patient,
)
# What, when every image has it, shows better than their names whose they are.
_TIES = (*_PATIENT_KEYS[:2], lambda image: image.scan.tags.study)


def _by_breast(
    images: Sequence[Identified], folder: Callable[[Identified], str] | None = None
) -> list[Group]:
    groups = [list(images)] if images else []
    keys = [*_PATIENT_KEYS, lambda image: image.side]
    if folder:  # where nothing names the patient, separate folders may be separate people
        keys.append(lambda i: None if i.scan.tags.patient or i.source.given.patient else folder(i))
    for key in keys:
        groups = [part for group in groups for part in _split(group, key)]
    return groups


def _split(images: Group, key: Callable[[Identified], Hashable]) -> list[Group]:
    """Part the images if they disagree on the key. Those silent on it stay if the rest agree."""
    if not _disagree(images, key):
        return [images]
    parts = defaultdict(list)
    for image in images:
        parts[key(image)].append(image)
    return list(parts.values())


def _without_clashes(breast: Group) -> list[Group]:
    """Two images in one place mean two studies or a repeat: part them, and drop neither."""
    groups = [_settle_views(breast)]
    for key in (lambda i: i.scan.tags.study, lambda i: residue(i.scan.name)):
        groups = [part for g in groups for part in (_split(g, key) if _clashes(g) else [g])]
    settled = []
    for group in groups:
        firsts = {(image.kind, image.view): image for image in reversed(group)}.values()
        settled += [[image for image in group if image in firsts]]
        settled += [[image] for image in group if image not in firsts]
    return settled


def _settle_views(breast: Group) -> Group:
    """Of two images of one kind whose views clash, a guessed view gives way."""
    settled = {}
    for kind in Kind:
        pair = [image for image in breast if image.kind is kind]
        if (
            len(pair) == 2
            and _clashes(pair)
            and (guessed := [i for i in pair if not i.stated.view])
        ):
            other = View.CC if pair[0].view is View.MLO else View.MLO
            choose = min if other is View.CC else max
            weakest = choose(guessed, key=lambda image: image.mlo)
            settled[weakest] = replace(weakest, view=other)
    return [settled.get(image, image) for image in breast]


def _clashes(images: Sequence[Identified]) -> bool:
    return len({(image.kind, image.view) for image in images}) < len(images)

"""Decide which images are one patient's, from one visit. Every way in calls `examinations_of`.

Images are joined only by something that they share, and only if nothing speaks against it. One that
would fit two examinations joins neither. This is asked once of each file, as it arrives.
"""

import datetime
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from breastcad.imaging import limits
from breastcad.reading.sorting.identifiers import PatientIdentifiers, alias, plain

# What two images can share, the surest first.
_LINKS = ("study", "id", "name", "number", "typed", "stated", "stem", "presumed", "folder")
_FLEETING = ("stated", "presumed")  # they hold for one upload
MOST_VISITS = 200  # anything that more examinations share is an anonymiser's placeholder
_AMBIGUOUS = "they could belong to more than one examination"
_DAYS_APART = "days apart"
_NOTHING_SHARED = "they were added at another time, and nothing in their tags or names says whose"


@dataclass(eq=False)
class Visit:
    """Some images that are known to belong together."""

    images: dict[int, PatientIdentifiers]  # by the caller's own numbers
    examination: str = ""  # the id of a saved one, which may gain images but never joins another
    why_apart: str = ""  # from images that it shares something with


def examinations_of(given: Sequence[Visit]) -> list[Visit]:
    """The given groups, joined wherever they are one examination, in their order."""
    visits = [Visit(dict(each.images), each.examination) for each in given]
    studies = Counter(x.study for visit in visits for x in visit.images.values() if x.study)
    shared_studies = {study for study, count in studies.items() if count > 1}
    for link in _LINKS:
        sharing = defaultdict(list)
        for visit in visits:
            for key in {key for image in visit.images.values() for key in _keys(image, link)}:
                sharing[key].append(visit)
        joined_to: dict[Visit, Visit] = {}
        for key in sorted(sharing):
            group = list(dict.fromkeys(_root(visit, joined_to) for visit in sharing[key]))
            if link == "folder":
                group = _round_one_mammogram(group)
            if 1 < len(group) <= MOST_VISITS:
                _join(group, link, shared_studies, joined_to)
        visits = [visit for visit in visits if visit not in joined_to]
    return visits


def links_of(images: Iterable[PatientIdentifiers]) -> set[str]:
    """Two examinations that have none of these in common are never joined, nor one patient's."""
    lasting = [link for link in _LINKS if link not in _FLEETING]
    return {f"{link} {key}" for image in images for link in lasting for key in _keys(image, link)}


def is_same_patient(
    one: Sequence[PatientIdentifiers], other: Sequence[PatientIdentifiers], same_list: bool
) -> bool:
    """P12 of one list need not be P12 of another, so across lists only the tags count."""
    pairs = itertools.product(one, other)
    linked = (_share_tags(a, b) or (same_list and _share_names(a, b)) for a, b in pairs)
    return any(linked) and not conflict_between(one, other)


def conflict_between(one: Sequence[PatientIdentifiers], other: Sequence[PatientIdentifiers]) -> str:
    """Why they seem to be different patients'; empty if nothing says so."""
    return next(filter(None, (_other_patient(a, b) for a in one for b in other)), "")


def are_named_apart(a: PatientIdentifiers, b: PatientIdentifiers) -> bool:
    """Whether the reader must be asked if two images of one examination are of one patient."""
    if _are_linked(a, b):
        return False
    if a.number and a.number == b.number:
        return _name_other_people(a, b)
    return a.folder != b.folder or _differ(a.stem, b.stem)


def is_another_day(why_apart: str) -> bool:
    return why_apart.endswith(_DAYS_APART)


def _keys(image: PatientIdentifiers, link: str) -> Iterable[str]:
    if link == "typed":
        return image.aliases
    key = {
        "study": image.study,
        "id": plain(image.patient_id),
        "name": " ".join(sorted(image.names)),
        "number": image.number,
        "stated": image.stated,
        "stem": f"{image.folder}/{image.stem}" if image.has_view else "",
        "presumed": image.presumed,
        "folder": image.folder,
    }[link]
    return [key] if key else []


def _root(visit: Visit, joined_to: dict[Visit, Visit]) -> Visit:
    while visit in joined_to:
        visit = joined_to[visit]
    return visit


def _join(
    group: list[Visit], link: str, shared_studies: set[str], joined_to: dict[Visit, Visit]
) -> None:
    # The files of one upload find each other first, so that they stand or fall together.
    uploads = defaultdict(list)
    for visit in group:
        uploads[next(iter(visit.images.values())).upload].append(visit)
    if len(uploads) > 1:
        for own in uploads.values():
            _join_alike(own, link, shared_studies, joined_to)
    _join_alike([x for x in group if x not in joined_to], link, shared_studies, joined_to)


def _join_alike(
    group: list[Visit], link: str, shared_studies: set[str], joined_to: dict[Visit, Visit]
) -> None:
    """Merge the visits that are compatible with the same set of visits."""
    fits, causes = {visit: {visit} for visit in group}, {}
    for one, other in itertools.combinations(group, 2):
        if (cause := _why_not(one, other, link, shared_studies)) is None:
            fits[one].add(other)
            fits[other].add(one)
        elif cause:
            causes[one] = causes[other] = cause
    firsts: dict[frozenset[Visit], Visit] = {}
    for visit in group:
        first = firsts.setdefault(frozenset(fits[visit]), visit)
        if first is not visit:
            first.images |= visit.images
            first.examination = first.examination or visit.examination
            joined_to[visit] = first
    for first in firsts.values():
        torn = any(fits[other] < fits[first] for other in fits[first])
        first.why_apart = first.why_apart or (_AMBIGUOUS if torn else causes.get(first, ""))


def _why_not(one: Visit, other: Visit, link: str, shared_studies: set[str]) -> str | None:
    """None if they can be joined. It is empty where there is nothing to tell the reader."""
    if one.examination and other.examination:
        return ""
    pairs = list(itertools.product(one.images.values(), other.images.values()))
    if link == "typed" and not any(_is_named(a, b) for a, b in pairs):
        return ""
    linked = any(_are_linked(a, b) for a, b in pairs)
    causes = (
        _other_patient(a, b) or _other_visit(a, b, shared_studies) or (not linked and _doubt(a, b))
        for a, b in pairs
    )
    if cause := next(filter(None, causes), None):
        # Many patients' files can lie in one folder, and many folders can have a P1.
        return "" if link in ("folder", "number") and not linked else cause
    return None


def _round_one_mammogram(folder: list[Visit]) -> list[Visit]:
    """A folder is one patient's if it holds one set of views, and nothing is named otherwise."""
    views = [visit for visit in folder if any(x.has_view for x in visit.images.values())]
    if len(views) != 1 or sum(len(visit.images) for visit in folder) > limits.FILES_PER_CASE:
        return []
    stem = next(x.stem for x in views[0].images.values() if x.has_view)
    stems = (x.stem for visit in folder if visit is not views[0] for x in visit.images.values())
    return folder if all(f"{each} ".startswith(f"{stem} ".lstrip()) for each in stems) else []


def _other_patient(a: PatientIdentifiers, b: PatientIdentifiers) -> str:
    if _differ(plain(a.patient_id), plain(b.patient_id)):
        return "their patient IDs differ"
    if _differ(plain(a.issuer), plain(b.issuer)):
        return "their patient IDs come from different issuers"
    if a.names and b.names and not (a.names <= b.names or b.names <= a.names):
        return "their patients' names differ"
    if _differ(a.born, b.born):
        return "their patients' birth dates differ"
    if a.date and b.date and a.years and b.years:
        passed = int(a.date[:4]) - int(b.date[:4])
        if abs(a.years - b.years - passed) > 1:  # either may be before or after her birthday
            return "their patients' ages differ"
    if _is_named(a, b):
        return ""
    if a.patient and b.patient:
        return "they were given as different patients'"
    numbered = a.number.startswith("p") and b.number.startswith("p") and a.number != b.number
    return "their names give different patients" if numbered and not _share_tags(a, b) else ""


def _other_visit(a: PatientIdentifiers, b: PatientIdentifiers, shared_studies: set[str]) -> str:
    if a.study and a.study == b.study:
        return ""
    if not (a.date and b.date) and a.years and b.years and a.years != b.years:
        return "the patient's age differs between them"
    if a.date and b.date:
        gap = abs(datetime.date.fromisoformat(a.date) - datetime.date.fromisoformat(b.date)).days
        if gap > 1:  # a visit can run past midnight
            return f"they were taken {gap} {_DAYS_APART}"
        if _share_tags(a, b) or _is_named(a, b):
            return ""
    # Some anonymisers give every file a study of its own, and each modality has one anyway.
    is_known = _share_tags(a, b) or _is_named(a, b) or _are_stated(a, b)
    believed = (
        {a.study, b.study} <= shared_studies if is_known else {a.study, b.study} & shared_studies
    )
    if believed and _differ(a.study, b.study) and a.has_view == b.has_view:
        return "they are from different studies"
    return ""


def _doubt(a: PatientIdentifiers, b: PatientIdentifiers) -> str:
    """Where only their names could say that they belong together."""
    is_addition = a.added != b.added
    if _differ(a.folder, b.folder) or (a.folder != b.folder and not is_addition):
        return "they lie in different folders"
    if _differ(a.number, b.number):
        return "their names give different cases"
    if _name_other_people(a, b) and not (a.number and b.number):
        return "their names differ in more than side, view and kind"
    if a.upload == b.upload or a.added or b.added:
        return ""
    if a.file == b.file:
        return "other files of the same names were added before"
    return "" if a.folder or (a.stem and b.stem) else _NOTHING_SHARED


def _name_other_people(a: PatientIdentifiers, b: PatientIdentifiers) -> bool:
    """As 1001_L_CC and 1002_R_CC do. Smith_L_CC and Smith_L_CC_repeat do not."""
    shorter, longer = sorted((a.stem, b.stem), key=len)
    return a.names_view and b.names_view and not f"{longer} ".startswith(f"{shorter} ".lstrip())


def _are_linked(a: PatientIdentifiers, b: PatientIdentifiers) -> bool:
    same_study = bool(a.study) and a.study == b.study
    return same_study or _share_tags(a, b) or _is_named(a, b) or _are_stated(a, b)


def _share_tags(a: PatientIdentifiers, b: PatientIdentifiers) -> bool:
    same_id = bool(a.patient_id) and plain(a.patient_id) == plain(b.patient_id)
    return same_id or (bool(a.names) and a.names == b.names)


def _share_names(a: PatientIdentifiers, b: PatientIdentifiers) -> bool:
    """Whether their files' names are one patient's, and differ at most in a date."""
    if _is_named(a, b):
        return True
    if _without_years(a.folder) != _without_years(b.folder):
        return False
    if a.number.startswith("p") and a.number == b.number:
        return True
    tells_who = a.presumed or (a.names_view and b.names_view and (a.stem or a.folder))
    return bool(tells_who) and a.stem == b.stem and _differ(a.date, b.date)


def _is_named(a: PatientIdentifiers, b: PatientIdentifiers) -> bool:
    """Whether the user gave one of them as the other's patient."""
    return any(x.patient and alias(x.patient) in y.aliases for x, y in ((a, b), (b, a)))


def _are_stated(a: PatientIdentifiers, b: PatientIdentifiers) -> bool:
    return bool(a.stated) and a.stated == b.stated


def _differ(one: str, other: str) -> bool:
    return bool(one and other and one != other)


def _without_years(folder: str) -> list[str]:
    return re.sub(r"\b(19|20)\d\d\b", "", folder).split()

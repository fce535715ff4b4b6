"""A patient's other visits, and the examinations that a reader may want to join to this one."""

import sqlite3
from collections.abc import Iterable
from dataclasses import replace

from breastcad.cases.store import examinations, saved
from breastcad.cases.store.saved import Saved
from breastcad.imaging.kinds import Modality
from breastcad.reading.examination.examination import Examination
from breastcad.reading.examination.lesions import Lesion
from breastcad.reading.examination.work import Prior
from breastcad.reading.result.marks import same_place
from breastcad.reading.sorting.visits import is_same_patient, links_of

_OF_A_PATIENT = ("id", "name", "number", "typed")


def priors_of(database: sqlite3.Connection, own: Saved, list_ids: Iterable[str]) -> list[Saved]:
    """In those lists, the latest first. Where either has no date, it may be an earlier one."""
    links = [link for link in links_of(own.whose) if link.split()[0] in _OF_A_PATIENT]
    ids = [each for list_id in list_ids for each in examinations.sharing(database, list_id, links)]
    found, date = [], own.fact("date")
    pictures = {file.content for file in own.files.values()}
    for other in filter(None, (saved.load(database, each) for each in ids if each != own.id)):
        its, here = {file.content for file in other.files.values()}, other.list_id == own.list_id
        later = date and other.fact("date") >= date
        is_copy = not here and its <= pictures
        if not (later or is_copy) and is_same_patient(own.whose, other.whose, here):
            found.append(other)
            pictures |= its
    return sorted(found, key=lambda each: each.fact("date"), reverse=True)


def sharing_anything(database: sqlite3.Connection, own: Saved, most: int) -> list[Saved]:
    """The others of its list that share a patient, a study or a folder with it, if they are few."""
    ids = [
        x for x in examinations.sharing(database, own.list_id, links_of(own.whose)) if x != own.id
    ]
    return (
        list(filter(None, (saved.load(database, each) for each in ids))) if len(ids) < most else []
    )


def as_prior(visit: Saved, lesion: Lesion, like: Lesion) -> Prior:
    """Its size is from a modality and views that show `like` too, as each measures differently."""
    views = tuple(sorted(lesion.views & like.views))
    shared = (x for x in like.modalities if x in lesion.modalities)
    sizes = (lesion.longest_mm(x, views) for x in shared if views or x is Modality.ULTRASOUND)
    size = next(filter(None, sizes), None)
    return Prior(visit.id, lesion.places[0], visit.fact("date"), size, views)


def could_be(lesion: Lesion, earlier: Lesion) -> bool:
    sides = (earlier.side, lesion.side)
    return not earlier.rejected and (sides[0] is sides[1] or None in sides)


def lesion_of(visit: Saved, prior: Prior) -> Lesion | None:
    marks = (
        (x, m) for x in visit.call.lesions for m in (*(p.mark for p in x.places), *x.originals)
    )
    return next((lesion for lesion, mark in marks if same_place(mark, prior.place.mark)), None)


def with_latest_priors(database: sqlite3.Connection, call: Examination) -> Examination:
    """A prior may have been measured again since the link. One that has gone stays as it was."""

    def latest(lesion: Lesion) -> Lesion:
        visit = lesion.prior and saved.load(database, lesion.prior.examination)
        if visit and lesion.prior and (earlier := lesion_of(visit, lesion.prior)):
            fits = could_be(lesion, earlier)  # a side may have been corrected
            return replace(lesion, prior=as_prior(visit, earlier, lesion) if fits else None)
        return lesion

    breasts = (replace(x, lesions=tuple(map(latest, x.lesions))) for x in call.breasts)
    return replace(call, breasts=tuple(breasts))

"""The slow part of an event: reading what the reader waits for, and loading its pictures."""

import contextlib
import threading
from collections.abc import Iterable

from breastcad.cases import aids, backlog
from breastcad.cases.pictures import Loaded, loaded_again, sources_of
from breastcad.cases.store.lists import Purpose
from breastcad.errors import BreastCADError, RefusedError
from breastcad.imaging.scan import Pixels
from breastcad.models.encoders import gpu_allowance
from breastcad.models.lock import Urgency, with_urgency
from breastcad.one_at_a_time import one_at_a_time
from breastcad.preprocessing.reload import reloaded
from breastcad.reading.failure import explain
from breastcad.ui.state.open_case import OpenCase
from breastcad.ui.state.open_list import OpenList
from breastcad.ui.views.pictures import thumbnail_uri

EXAMPLE = "Example"  # the name of a list that holds one


def load_open_and_next(tab: OpenList) -> None:
    """Load the open case, and prefetch the next."""
    if tab.reader.away:
        return
    read_waiting(tab)
    tab = tab.afresh()
    load(tab, tab.hung)
    tab = tab.afresh()
    if tab.purpose is Purpose.STUDY:  # a case that turns out to be damaged gives way
        while (case := tab.afresh().current) and case.needs_pictures:
            load(tab, [case])
    elif own := tab.examination:
        pictured = {case.evidence.id: case.reading for case in own.cases if case.reading.pictures}
        backlog.judge_readers_places(tab.store, own.saved, pictured)
        cases = [case for each in (*tab.in_sight, *tab.priors) for case in each.cases]
        if len(cases) > 1:
            for case in cases:
                _keep_thumbnail(tab, case)
    next_id = tab.neighbour(1)
    following = tab.holding(next_id)
    case = following.case_with(following.file_at(next_id) or "") if following else None
    if due := [each for each in tab.hung_with(case) if each.needs_pictures]:
        threading.Thread(target=load, args=(tab, due, Urgency.NEXT), daemon=True).start()


def read_waiting(tab: OpenList) -> None:
    # An example is not worth a visitor's quota, nor a wait as the page opens.
    is_upload = tab.purpose is not Purpose.WORKLIST and bool(
        tab.stored and tab.stored.name != EXAMPLE
    )
    with gpu_allowance.one_request(tab.service.settings.zero_gpu and is_upload):
        for examination in tab.waiting:
            backlog.read(tab.store, tab.service.settings, examination, tab.service.pictures)


def load(tab: OpenList, cases: Iterable[OpenCase], urgency: Urgency = Urgency.ON_SCREEN) -> None:
    pictures = tab.service.pictures
    for case in (case for case in cases if case.needs_pictures):
        list_id = case.examination.saved.list_id
        with one_at_a_time("pictures of", case.evidence.id), with_urgency(urgency):
            if not pictures.get(list_id, case.evidence.id):
                pictures.put(list_id, case.evidence.id, _loaded(tab, case))
        if list_id not in (each.id for each in tab.afresh().readers_lists):
            pictures.forget(list_id)  # it was deleted meanwhile


def thumbnail_of(case: OpenCase) -> str:
    """Empty until it has been loaded."""
    held = case.examination.pictures.get(*_thumbnail_key(case))
    return str(held.derived["thumbnail"]) if held else ""


def _loaded(tab: OpenList, case: OpenCase) -> Loaded:
    own, reading = case.examination.saved, case.evidence.reading
    try:
        sources = sources_of(tab.store, reading, own.files)
        if tab.purpose is not Purpose.STUDY:
            return loaded_again(reading, sources, tab.service.settings.with_models(own.model))
        contents = [own.files[image.file].content for image in reading.images]
        return aids.load(aids.path_of(tab.store, reading, contents), reading, sources)
    except Exception as error:
        problem = f"This case's images can't be shown. {explain(error)}"
        return Loaded(problem=problem, damaged=isinstance(error, RefusedError))


def _keep_thumbnail(tab: OpenList, case: OpenCase) -> None:
    if case.worked.images and not thumbnail_of(case):
        with contextlib.suppress(BreastCADError):  # opening the case says what is wrong
            held = Loaded(derived={"thumbnail": thumbnail_uri(_pixels(tab, case), 96)})
            tab.service.pictures.put(*_thumbnail_key(case), held)


def _pixels(tab: OpenList, case: OpenCase) -> Pixels:
    if case.reading.pictures:
        return case.reading.pictures[0].scan.pixels
    image = case.worked.images[0]
    path = tab.store.image(case.examination.saved.files[image.file].content)
    return reloaded(path, image.file, image.frame, image.restored).pixels


def _thumbnail_key(case: OpenCase) -> tuple[str, str]:
    return case.examination.saved.list_id, f"thumbnail of {case.evidence.id}"

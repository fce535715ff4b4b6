"""Read the examinations whose evidence no longer fits their files. What fits is left alone."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from breastcad.cases.pictures import Loaded, Pictures
from breastcad.cases.store import evidence, examinations, opening
from breastcad.cases.store.connection import Store
from breastcad.cases.store.evidence import Evidence, basis_of
from breastcad.cases.store.saved import Saved
from breastcad.cases.underway import Underway, reading_of
from breastcad.errors import RefusedError
from breastcad.imaging.kinds import Modality
from breastcad.models.lock import Urgency, with_urgency
from breastcad.one_at_a_time import one_at_a_time
from breastcad.reading import inference, pipeline
from breastcad.reading.failure import PassingFailure, guarded
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.renaming import common_name
from breastcad.reading.sorting.groups import sort_images
from breastcad.reading.sorting.identified import Identified
from breastcad.settings import Settings

Result = tuple[tuple[str, ...], Reading]  # with the names of its files


def read_a_round(store: Store, settings: Settings, failed_too: bool = False) -> bool:
    """One examination of every list that has any; returns whether one was read."""
    with store.reading() as database:
        due = examinations.next_unread(database, failed_too)
    with with_urgency(Urgency.BACKLOG):
        done = [read(store, settings, examination) for examination in due]
    return any(done)


def read_all_again(store: Store, list_id: str) -> None:
    """After another model has been chosen for the list."""
    with store.writing() as database:
        for examination in examinations.Order(list_id).ids(database):
            examinations.leave_unread(database, examination, is_new=True)


def read(store: Store, settings: Settings, examination: str, shown: Pictures | None = None) -> bool:
    """Returns False if the machine failed. With `shown`, the pictures are kept there, with maps."""
    with one_at_a_time("reading of", examination):
        with store.reading() as database:
            queued = examinations.queue_entry(database, examination)
            own = opening.load(database, examination)
        if queued is None or own is None:
            return True
        fitting = [each for each in own.evidence if _still_fits(each, own)]
        due = len(own.files) - sum(len(each.files) for each in fitting)
        with reading_of(examination, due) as underway:
            chosen = settings.with_models(own.model)
            results = list(_results(store, own, fitting, chosen, shown, underway))
        failure = next((r.message for _, r in results if isinstance(r, PassingFailure)), "")
        results = [(names, r) for names, r in results if not isinstance(r, PassingFailure)]
        again = {name for names, _ in results for name in names}
        fresh = {}
        with store.writing() as database:
            if not examinations.leave_queue(database, queued[0], failure):
                return True
            for names, reading in results:
                basis = basis_of((own.files[name] for name in names), own.model)
                key = evidence.insert(database, own.list_id, own.id, names, basis, reading)
                fresh[key] = reading
            kept = [each.id for each in fitting if again.isdisjoint(each.files)]
            evidence.supersede_all_but(database, own.id, [*kept, *fresh])
            opening.refresh(database, own.id)
            own = opening.load(database, own.id) or own
        for key, reading in fresh.items():
            if shown and reading.pictures:
                shown.put(own.list_id, key, Loaded(reading.pictures))
        judge_readers_places(store, own, fresh)
    return not failure


def judge_readers_places(store: Store, own: Saved, with_pictures: Mapping[str, Reading]) -> None:
    """Those that the reader gave under another model. `with_pictures` is by the evidence's id."""
    judgements = {}
    for number, place in own.call.unjudged:
        if reading := with_pictures.get(own.evidence[number].id):
            with contextlib.suppress(RefusedError):  # it stays listed, with no score
                judgements[place.key, reading.model] = inference.judge_outline(reading, place.mark)
    if judgements:
        with store.writing() as database:
            if opening.load(database, own.id):
                evidence.add_judgements(database, judgements, own.members)
                opening.refresh(database, own.id)


def _still_fits(each: Evidence, own: Saved) -> bool:
    """A signed examination keeps its evidence, whichever model is chosen."""
    files = [own.files[name] for name in each.files]
    bases = [basis_of(files, own.model)]
    reading = each.reading
    # The side changes nothing that a model makes of an ultrasound image.
    if reading.images and reading.modality is Modality.ULTRASOUND and reading.side is None:
        unsided = (replace(x, said={k: v for k, v in x.said.items() if k != "side"}) for x in files)
        bases.append(basis_of(unsided, own.model))
    return not each.damaged and (each.basis in bases or own.is_locked)


def _results(
    store: Store,
    own: Saved,
    fitting: Sequence[Evidence],
    settings: Settings,
    shown: Pictures | None,
    underway: Underway,
) -> Iterator[Result]:
    """Mammograms are sorted again if one is due, or if two readings are of the same breast."""
    mammograms: list[Identified] = []
    held = (shown.get(own.list_id, each.id) for each in own.evidence) if shown else ()
    samples = {p.scan.name: p.scan.samples for loaded in held if loaded for p in loaded.pictures}

    def read_group(images: Sequence[Identified]) -> list[Reading]:
        return [pipeline.read_group(images, settings, heatmaps=bool(shown))]

    def read_file(name: str) -> list[Reading]:
        source = replace(store.source(own.files[name]), samples=samples.get(name, ()))
        underway.begin_a_file()
        images, refusals = pipeline.identify_all([source], settings, progress=underway.note_frames)
        if images and not images[0].kind.is_mammogram:
            (reading,) = read_group(images)
            if underway.first is None and reading.pictures and underway.files > 2:
                underway.first = reading
            return [reading]
        mammograms.extend(images)
        return refusals

    def result(names: Sequence[str], reading: Reading) -> Result:
        return tuple(names), replace(reading, case=reading.case or common_name(names))

    settled = {name for each in fitting for name in each.files}
    for name in (name for name in own.files if name not in settled):
        yield from (result([name], reading) for reading in guarded(partial(read_file, name)))
    breasts = [x for x in fitting if x.reading.images and x.reading.modality is Modality.CESM]
    sides = [each.reading.side for each in breasts]
    may_regroup = not own.is_locked and (len(set(sides)) < len(sides) or None in sides[1:])
    if mammograms or may_regroup:
        for name in [name for each in breasts for name in each.files]:
            yield from (result([name], reading) for reading in guarded(partial(read_file, name)))
    mammograms.sort(key=lambda image: own.files[image.source.name].position)
    for group in sort_images(mammograms):
        names = [image.source.name for image in group]
        if not any(set(names) == set(each.files) for each in breasts):
            yield result(names, guarded(partial(read_group, group))[0])

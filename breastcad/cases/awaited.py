"""Changes to a list that are read at once, as somebody is waiting for them."""

from collections.abc import Sequence
from dataclasses import replace

from breastcad.cases import files, readings
from breastcad.cases.files import Upload
from breastcad.cases.lists import CaseList, Purpose
from breastcad.cases.pictures import Loaded, read_again, sources_of
from breastcad.cases.service import CaseService
from breastcad.errors import RefusedError
from breastcad.imaging.collect import Source
from breastcad.reading.failure import guarded
from breastcad.reading.marks import at_readers_scales
from breastcad.reading.pipeline import read_breasts, read_study
from breastcad.reading.record import READ
from breastcad.reading.result import Reading


def replace_files(service: CaseService, of: CaseList, upload: Upload) -> dict[str, Reading]:
    """For a single-case tab. Returns the readings by their cases' ids."""
    store = service.store
    with store.adding(files.images_of(upload)) as database:
        earlier = [file.content for file in files.select(database, of.id)]
        database.execute("DELETE FROM files WHERE list_id = ?", (of.id,))
        database.execute("UPDATE cases SET superseded = 1 WHERE list_id = ?", (of.id,))
        for file, _ in upload:
            files.insert(database, of.id, file)
    store.remove_images(earlier)
    service.pictures.forget(of.id)
    return read_files(service, of)


def read_files(service: CaseService, of: CaseList) -> dict[str, Reading]:
    """All of a single-case tab's, by the list's model. Returns the readings by their cases' ids."""
    listed, results = files.files_of(service.store, of.id), dict[str, Reading]()
    for tie in dict.fromkeys(file.tie for file in listed):
        read = _read(service, of, [f.source(service.store) for f in listed if f.tie == tie])
        results |= _save(service, of, tie, read)
    return results


def add_views(service: CaseService, of: CaseList, to: Reading, upload: Upload) -> str:
    """Returns the id of the case that has the first of them. A refusal changes nothing."""
    store, listed = service.store, files.files_of(service.store, of.id)
    tie = next(file.tie for file in listed if file.name == to.images[0].file)
    standing = [c.reading for c in readings.cases_of(store, of) if not c.superseded]
    was_read = {image.file for reading in standing for image in reading.images}
    sources = [file.source(store) for file in listed if file.tie == tie and file.name in was_read]
    sources += [file.at(source.path) for file, source in upload]
    read = _read(service, of, sources)
    for refused in (reading for reading in read if reading.status != READ):
        raise RefusedError(refused.message)
    if of.purpose is Purpose.ULTRASOUND and len(read) > 1:
        raise RefusedError("Its tags or its name give another side or another patient.")
    with store.adding(files.images_of(upload)) as database:
        for file, _ in upload:
            files.insert(database, of.id, replace(file, tie=tie))
    read = [_with_readers_word(_from_store(service, each, upload), standing) for each in read]
    saved, first = _save(service, of, tie, read), upload[0][0].name
    return next(key for key, each in saved.items() if first in (i.file for i in each.images))


def choose_frame(
    service: CaseService, of: CaseList, case_id: str, reading: Reading, file: str, frame: int
) -> None:
    listed = {each.name: each for each in files.files_of(service.store, of.id)}
    images = tuple(replace(i, frame=frame) if i.file == file else i for i in reading.images)
    sources = sources_of(service.store, reading, listed)
    settings = service.settings.with_models(of.model)
    new = read_again(replace(reading, images=images), sources, settings)
    new = _with_readers_word(replace(new, case=reading.case), [reading])
    with service.store.writing() as database:
        files.set_frame(database, listed[file], frame)
        readings.save_other_frame(database, case_id, new, listed)
    service.pictures.forget(of.id, case_id)
    service.pictures.put(of.id, case_id, new, Loaded(new.pictures))


def _read(service: CaseService, of: CaseList, sources: Sequence[Source]) -> list[Reading]:
    settings = service.settings.with_models(of.model)
    if of.purpose is Purpose.CESM:
        return guarded(lambda: read_breasts(sources, settings))
    return guarded(lambda: read_study(sources, settings, same_lesion=True))


def _save(
    service: CaseService, of: CaseList, tie: str, read: Sequence[Reading]
) -> dict[str, Reading]:
    with service.store.writing() as database:
        tied = [file for file in files.select(database, of.id) if file.tie == tie]
        saved = dict(zip(readings.save_tie(database, of, tie, tied, read), read, strict=True))
    for case_id, reading in saved.items():
        service.pictures.put(of.id, case_id, reading, Loaded(reading.pictures))
    return saved


def _from_store(service: CaseService, reading: Reading, upload: Upload) -> Reading:
    """The DICOM results need each image's file, and an upload is gone long before its copy."""
    kept = {file.name: service.store.image(file.content) for file, _ in upload}
    pictures = (
        replace(p, scan=replace(p.scan, path=kept.get(p.scan.name, p.scan.path)))
        for p in reading.pictures
    )
    return replace(reading, pictures=tuple(pictures))


def _with_readers_word(new: Reading, earlier: Sequence[Reading]) -> Reading:
    """The findings are new, but what the reader said of the images and the breast still holds."""
    own = {image.file for image in new.images}
    for old in (each for each in earlier if own & {image.file for image in each.images}):
        new = replace(new, reader_fields=old.reader_fields, reader_scales=old.reader_scales)
    return at_readers_scales(new)

"""A reading with its files under other names, for where their own must not be shown."""

from collections.abc import Mapping
from dataclasses import replace

from breastcad.reading.result.reading import Reading


def with_file_names(reading: Reading, names: Mapping[str, str]) -> Reading:
    """`names` gives the new name of each of the reading's images."""

    def new(file: str) -> str:
        return names.get(file, "another image")

    return replace(
        reading,
        images=tuple(
            replace(image, file=new(image.file), marks_of=image.marks_of and new(image.marks_of))
            for image in reading.images
        ),
        notes=tuple(replace(note, files=tuple(map(new, note.files))) for note in reading.notes),
        candidates=tuple(
            replace(each, marks=tuple(replace(mark, file=new(mark.file)) for mark in each.marks))
            for each in reading.candidates
        ),
        pictures=tuple(
            replace(picture, scan=replace(picture.scan, name=new(picture.scan.name)))
            for picture in reading.pictures
        ),
    )

"""Go through a study's cases, to store any maps that it lacks and to name what is damaged."""

from collections.abc import Iterator
from dataclasses import dataclass

from tqdm import tqdm

from breastcad.cases import aids, study
from breastcad.cases.pictures import sources_of
from breastcad.cases.store import files
from breastcad.cases.store.connection import Store
from breastcad.errors import ModelError, RefusedError
from breastcad.reading.result.reading import Reading
from breastcad.settings import Settings


@dataclass(frozen=True)
class _Copy:
    """One reader's copy of a case."""

    number: int
    name: str  # the manifest's
    reading: Reading | None  # None if its row is damaged
    files: dict[str, files.ListedFile]

    @property
    def contents(self) -> list[str]:
        names = [image.file for image in self.reading.images] if self.reading else []
        return [self.files[name].content if name in self.files else "" for name in names]


def complete_maps(store: Store, settings: Settings) -> None:
    """Raises if maps were never stored, and the study's model is not there to draw them."""
    due = {aids.path_of(store, c.reading, c.contents): c for c in _copies(store) if c.reading}
    due = {path: copy for path, copy in due.items() if not aids.is_sound(path)}
    for path, copy in tqdm(due.items(), "Maps", disable=None if due else True):
        assert copy.reading is not None
        try:
            sources = sources_of(store, copy.reading, copy.files)
        except RefusedError:
            continue  # `damaged_cases` names it
        try:
            aids.write(path, copy.reading, sources, settings)
        except ModelError:
            if not path.exists():
                raise


def damaged_cases(store: Store) -> dict[int, str]:
    """A sentence on each case that some reader can't be shown, by its number."""
    faults, checked = {}, set()
    for copy in _copies(store):
        if copy.reading is None:
            faults[copy.number] = f"{copy.name}: a reader's copy of its reading is damaged."
        elif copy.number not in checked:
            checked.add(copy.number)
            maps = aids.path_of(store, copy.reading, copy.contents)
            if lost := [store.image(each) for each in copy.contents if not store.has_image(each)]:
                fault = f"an image is missing or damaged. Copy the original to {lost[0]}."
                faults[copy.number] = f"{copy.name}: {fault}"
            elif maps.exists() and not aids.is_sound(maps):
                faults[copy.number] = f"{copy.name}: its maps, in {maps}, are damaged."
    return faults


def _copies(store: Store) -> Iterator[_Copy]:
    for row, own in study.copies(store):
        yield _Copy(row["case_number"], row["case"], study.sound_reading(own), own.files)

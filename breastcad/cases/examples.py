"""Cases to try: real ones that the cards list as kept out of training, or else phantoms."""

import contextlib
import functools
import itertools
import shutil
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from breastcad import disk
from breastcad.errors import BreastCADError, ModelError
from breastcad.imaging.gather.data_folder import images_under
from breastcad.imaging.kinds import MAMMOGRAMS, Kind, Modality
from breastcad.imaging.phantoms import cesm_phantom, save_phantom, ultrasound_phantom
from breastcad.imaging.scan import Side, View
from breastcad.models.bundles import bundle
from breastcad.settings import Settings

FOLDER = Path("examples")  # in the folder that the app is started from
CREDITS = "CREDITS.md"
LICENCE = "CC BY 4.0"
_BEST_FIRST = (Kind.ULTRASOUND, Kind.RECOMBINED, Kind.LOW_ENERGY)
_KIND_OF_BUNDLE = {name: kind for kind in _BEST_FIRST for name in kind.traits.bundles}


@dataclass(frozen=True)
class Example:
    title: str
    truth: str
    modality: Modality
    paths: tuple[Path, ...]
    source: str = ""  # the data set; empty for a phantom
    credit: str = ""

    @functools.cached_property
    def contents(self) -> set[str]:
        return set(map(disk.content_of, self.paths))


class Examples:
    """Those that this app can offer. It draws its phantoms into `folder`."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self._settings, self._folder, self._lock = settings, folder, threading.Lock()
        self._found: dict[Modality, list[Example]] = {}
        self.downloads = settings.cache / "examples"

    def of(self, modality: Modality) -> list[Example]:
        with self._lock:
            if modality not in self._found:
                images = images_under(self.downloads) | images_under(FOLDER)
                real = listed_in(images | images_under(self._settings.data), self._settings)
                own = [example for example in real if example.modality is modality]
                self._found[modality] = own or list(phantoms(modality, self._folder))
            return self._found[modality]

    def all(self) -> list[Example]:
        return [example for modality in Modality for example in self.of(modality)]

    def holding(self, contents: set[str]) -> Example | None:
        """The smallest example that all of those files belong to."""
        holders = (each for each in self.all() if contents and contents <= each.contents)
        return min(holders, key=lambda each: len(each.contents), default=None)

    def look_again(self) -> None:
        with self._lock:
            images_under.cache_clear()
            self._found.clear()


def listed_in(images: Mapping[str, Path], settings: Settings) -> list[Example]:
    """The cards' examples whose images are all among those, which are given by their stems."""
    listed: dict[str, Example] = {}
    for name, kind in _KIND_OF_BUNDLE.items():
        with contextlib.suppress(ModelError):
            card = bundle.open_bundle(name, settings.weights).card
            credits = {data.name: data.credit for data in card.data}
            for entry in (e for e in card.examples if images.keys() >= set(e.images)):
                paths, source = tuple(images[stem] for stem in entry.images), entry.source
                facts = (entry.title, entry.truth, kind.modality, paths, source)
                listed.setdefault(entry.title, Example(*facts, credits.get(source, "")))
    return list(listed.values())


def copy_examples(images: Mapping[str, Path], out: Path, settings: Settings) -> int:
    """Copy the examples whose data set is under CC BY, and write their credits beside them."""
    chosen = [each for each in listed_in(images, settings) if each.credit.endswith(LICENCE)]
    if not chosen:
        raise BreastCADError("Found no example case of BrEaST or CDD-CESM there.")
    out.mkdir(parents=True, exist_ok=True)
    for path in (path for example in chosen for path in example.paths):
        with disk.replacing(out / path.name) as unfinished:
            shutil.copyfile(path, unfinished)
    images_under.cache_clear()
    lines = [
        "## Example images\n",
        f"Copied unchanged, under [{LICENCE}](https://creativecommons.org/licenses/by/4.0/).\n",
    ]
    for example in listed_in(images_under(out), settings):  # those of an earlier copy too
        names = ", ".join(f"`{path.name}`" for path in example.paths)
        lines.append(f"- {example.title}: {names}. {example.source}: {example.credit}.")
    (out / CREDITS).write_text("\n".join(lines) + "\n", "utf-8")
    return len(chosen)


def phantoms(modality: Modality, folder: Path) -> Iterator[Example]:
    with disk.writing("The temporary folder"):
        folder.mkdir(parents=True, exist_ok=True)
        if modality is Modality.ULTRASOUND:
            for shape in ("irregular", "oval"):
                scan = ultrasound_phantom(shape == "irregular")
                path = save_phantom(scan, folder / f"phantom-{shape}.png", Kind.ULTRASOUND)
                yield Example(f"Phantom: {shape} mass", "", modality, (path,))
        else:
            drawn = {kind: tuple(_both_breasts(kind, folder)) for kind in MAMMOGRAMS}
            both = (*drawn[Kind.RECOMBINED], *drawn[Kind.LOW_ENERGY])
            yield Example("Phantom: recombined", "", modality, drawn[Kind.RECOMBINED])
            yield Example("Phantom: both kinds", "", modality, both)
            yield Example("Phantom: low-energy only", "", modality, drawn[Kind.LOW_ENERGY])


def _both_breasts(kind: Kind, folder: Path) -> Iterator[Path]:
    """The left has a mass, and the right none."""
    for side, view in itertools.product(Side, View):
        drawn = cesm_phantom(kind, view, side is Side.LEFT, side=side)
        yield save_phantom(drawn, folder / f"phantom_{side}_{kind}_{view}.png", kind)

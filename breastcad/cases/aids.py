"""A study's maps, stored as it is made, so that every reader gets the same from any later model.

Each case has one NumPy archive. Its `facts` are JSON; `heat N` is image N's Grad-CAM, and
`evidence F N` finding F's signed map on that image.
"""

import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from breastcad import disk
from breastcad.cases.pictures import Loaded, read_again
from breastcad.cases.store.connection import Store
from breastcad.cases.store.folder import AIDS
from breastcad.errors import ModelError, RefusedError
from breastcad.imaging.gather.collect import Source
from breastcad.imaging.scan import FrameSample
from breastcad.preprocessing.framing import Framing
from breastcad.preprocessing.reload import reloaded
from breastcad.reading import inference
from breastcad.reading.result.reading import Picture, Reading
from breastcad.settings import Settings


@dataclass(frozen=True)
class _Facts:
    __pydantic_config__ = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    format: Literal[1]
    framings: list[Framing]  # where each image's maps lie on it
    samples: list[tuple[FrameSample, ...]]  # of each clip


_FACTS = TypeAdapter(_Facts)


def path_of(store: Store, reading: Reading, contents: Sequence[str]) -> Path:
    """The same for every reader's copy of the case. `contents` are its images', in their order."""
    images = [(image.kind, image.view, image.frame) for image in reading.images]
    return store.folder / AIDS / f"{disk.digest_of([reading.model, contents, images], 24)}.npz"


def write(path: Path, reading: Reading, sources: Sequence[Source], settings: Settings) -> None:
    """It takes the model that made the reading."""
    again = read_again(reading, sources, settings)
    if again.model != reading.model:
        raise ModelError(
            f"The study was made with the model {reading.model}, and its maps can't be drawn by "
            f"{again.model}.",
            "Serve it once with the earlier weights in BREASTCAD_WEIGHTS; it then keeps its maps.",
        )
    pictures = again.pictures
    facts = _Facts(1, [p.framing for p in pictures], [p.scan.samples for p in pictures])
    arrays: dict[str, Any] = {"facts": np.frombuffer(_FACTS.dump_json(facts), np.uint8)}
    arrays |= {f"heat {n}": p.heat for n, p in enumerate(pictures) if p.heat is not None}
    names = [image.file for image in reading.images]
    explained = replace(reading, pictures=pictures)
    for listed in reading.call.standing:
        maps = inference.evidence_of(explained, listed)
        arrays |= {f"evidence {listed.number} {names.index(k)}": v for k, v in maps.items()}
    with disk.writing("The study"):
        path.parent.mkdir(0o700, exist_ok=True)
        with disk.replacing(path, private=True) as partial, partial.open("wb") as file:
            np.savez_compressed(file, **arrays)


def is_sound(path: Path) -> bool:
    try:
        return bool(_opened(path))
    except RefusedError:
        return False


def load(path: Path, reading: Reading, sources: Sequence[Source]) -> Loaded:
    """The case's pictures with their maps. No model runs."""
    facts, arrays = _opened(path)
    pictures = []
    for number, (image, source) in enumerate(zip(reading.images, sources, strict=True)):
        scan = reloaded(source.path, image.file, image.frame, image.restored)
        scan = replace(scan, samples=facts.samples[number])
        heat = arrays.get(f"heat {number}")
        pictures.append(Picture(scan, image.kind, image.view, facts.framings[number], heat=heat))
    evidence = {
        listed.number: {
            image.file: arrays[name]
            for number, image in enumerate(reading.images)
            if (name := f"evidence {listed.number} {number}") in arrays
        }
        for listed in reading.call.findings
    }
    return Loaded(tuple(pictures), evidence=evidence)


def _opened(path: Path) -> tuple[_Facts, dict[str, Any]]:
    try:
        with path.open("rb") as file, np.load(file) as archive:
            arrays = dict(archive)  # the archive checks each against its checksum
        return _FACTS.validate_json(arrays["facts"].tobytes()), arrays
    except (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error):
        raise RefusedError("Its stored maps are missing or damaged.") from None

"""A weights bundle: a folder with card.json, which describes it, and safetensors files."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from breastcad.errors import ModelError
from breastcad.imaging.scan import Modality
from breastcad.preprocessing.prepare import DETAILED_FIELD, PREPROCESSING

FORMAT = 2
READABLE = (1, 2)
FOLDER_VARIABLE = "BREASTCAD_WEIGHTS"
CARD, WEIGHTS, PREDICTIONS, FIGURES = (
    "card.json",
    "heads.safetensors",
    "predictions.csv",
    "plots.png",
)
ULTRASOUND, RECOMBINED, GUARD = "ultrasound", "cesm-recombined", "guard"
LOW_ENERGY, LOW_ENERGY_MARKS = "cesm-low-energy", "cesm-low-energy-marks"
NAMES = (ULTRASOUND, RECOMBINED, LOW_ENERGY, LOW_ENERGY_MARKS, GUARD)
CANDIDATES = "candidates.csv"

# What each bundle can be given. The guard reads an image before its kind is known.
_PREPROCESSINGS = dict.fromkeys(NAMES, (PREPROCESSING[Modality.CESM],)) | {
    ULTRASOUND: (PREPROCESSING[Modality.ULTRASOUND], DETAILED_FIELD),
    GUARD: (PREPROCESSING[Modality.ULTRASOUND],),
}
_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the weights inside the package; a clone keeps them beside it.
SHIPPED = _PACKAGE / "weights" if (_PACKAGE / "weights").is_dir() else _PACKAGE.parent / "weights"


@dataclass(frozen=True, eq=False)
class Bundle:
    folder: Path
    card: dict[str, Any]

    @property
    def title(self) -> str:
        return f"{self.card['name']} {self.card['version']}"


def checksum(card: dict[str, Any]) -> str | None:
    """The SHA-256 of the weights file. Format 1 did not record it."""
    return None if card["format"] == 1 else str(card["sha256"])


def training_command(name: str) -> str:
    return f"python -m training run {name} --data DIR --out weights/{name}"


def find_bundle(name: str) -> Path | None:
    """The user's folders come first; each may be a bundle, or hold bundles by name."""
    for root in filter(None, os.environ.get(FOLDER_VARIABLE, "").split(os.pathsep)):
        if not Path(root).is_dir():
            raise ModelError(f"{FOLDER_VARIABLE} names {root}, which is not a folder.")
        if (Path(root, name) / CARD).is_file():
            return Path(root, name)
        if Path(root, CARD).is_file() and _read_card(Path(root)).get("name") == name:
            return Path(root)
    return SHIPPED / name if (SHIPPED / name / CARD).is_file() else None


def open_bundle(name: str) -> Bundle:
    """The named bundle, provided that it is fit to read patients' images."""
    folder = find_bundle(name)
    if folder is None:
        raise ModelError(f"There is no {name} bundle.", f"Train it with: {training_command(name)}")
    card = _read_card(folder)
    try:
        fault = _fault(name, card)
    except (KeyError, TypeError) as error:
        fault = f"its card is incomplete ({error})"
    if fault:
        raise ModelError(
            f"The {name} bundle is refused: {fault}.",
            f"Remove it, or train it again with: {training_command(name)}",
        )
    return Bundle(folder, card)


def _fault(name: str, card: dict[str, Any]) -> str | None:
    if card["format"] not in READABLE:
        return f"it is in format {card['format']}, which needs a later release of BreastCAD"
    checksum(card)
    if card["name"] != name:
        return f"its card says that it is {card['name']}"
    if card["quick"]:
        return "it comes from a --quick run, which only proves that training works"
    if card["preprocessing"] not in _PREPROCESSINGS[name]:
        known = " or ".join(_PREPROCESSINGS[name])
        return f"it needs the preprocessing {card['preprocessing']}, and can only be given {known}"
    for check in card["must_beat_chance"]:
        found = card["metrics"].get(check["section"], {}).get(check["measure"])
        if not found or min(found["value"], found["low"] or 0) <= check["chance"]:
            return f"its card shows no better than chance ({check['section']}: {check['measure']})"
    return None


def _read_card(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / CARD).read_text(encoding="utf-8")))
    except (ValueError, TypeError) as error:
        raise ModelError(f"The {CARD} of the bundle in {folder.name} is not valid JSON.") from error

"""A weights bundle: a folder with card.json, which describes it, and safetensors files."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from breastcad.disk import digest_of
from breastcad.errors import ModelError, faults_of
from breastcad.imaging.kinds import Kind
from breastcad.models.bundles.card import Card

FORMAT = 4
CARD = "card.json"
WEIGHTS = "heads.safetensors"
PREDICTIONS = "predictions.csv"
FIGURES = "plots.png"
ULTRASOUND, RECOMBINED, GUARD = "ultrasound", "cesm-recombined", "guard"
LOW_ENERGY = "cesm-low-energy"
DEFAULTS = (ULTRASOUND, RECOMBINED, LOW_ENERGY)
PAPERS = ("ultrasound-paper", "cesm-paper")
NAMES = (*DEFAULTS, *PAPERS, GUARD)  # those that are shipped
CANDIDATES = "candidates.csv"
PAPER_PREPROCESSING = "paper-1"

_KINDS = {name: kind for kind in Kind for name in kind.traits.bundles}
_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel carries the weights inside the package; a clone keeps them beside it.
SHIPPED = _PACKAGE / "weights" if (_PACKAGE / "weights").is_dir() else _PACKAGE.parent / "weights"


@dataclass(frozen=True, eq=False)
class Bundle:
    folder: Path
    card: Card

    @property
    def name(self) -> str:
        return self.card.name

    @property
    def kind(self) -> Kind | None:
        """Of the images that it reads. The guard has none."""
        return Kind(self.card.kind) if self.card.kind else _KINDS.get(self.name)

    @property
    def title(self) -> str:
        return f"{self.card.name} {self.card.version}"

    @property
    def identity(self) -> str:
        """It differs between two bundles that give other numbers, even under one title."""
        card = self.card
        parts = [card.sha256, card.preprocessing, card.decisions, card.descriptors_shown]
        return f"{self.title} {digest_of(parts, 12)}"


def training_command(name: str, recipe: str | None = None) -> str:
    recipe = recipe or (f"{name}-cpu" if name in PAPERS else name)
    return f"python -m training run {recipe} --data DIR --out weights/{name}"


def find_bundle(name: str, folders: Sequence[Path]) -> Path | None:
    """The user's folders come first; each may be a bundle, or hold bundles by name."""
    for root in folders:
        if not root.is_dir():
            raise ModelError(f"BREASTCAD_WEIGHTS names {root}, which is not a folder.")
        if (root / name / CARD).is_file():
            return root / name
        if (root / CARD).is_file() and _read_card(root).get("name") == name:
            return root
    return SHIPPED / name if (SHIPPED / name / CARD).is_file() else None


def open_bundle(name: str, folders: Sequence[Path]) -> Bundle:
    """The bundle of that name, or in that folder, provided that it is fit to read images."""
    if Path(name).name == name and (folder := find_bundle(name, folders)):
        card = _read_card(folder)
    elif ((folder := Path(name).expanduser()) / CARD).is_file():
        card = _read_card(folder)
        name = str(card.get("name"))
    elif name in NAMES:
        raise ModelError(f"There is no {name} bundle.", f"Train it with: {training_command(name)}")
    else:
        raise ModelError(
            f"There is no model named {name}, nor such a folder with a {CARD}.",
            "`breastcad models` lists the models.",
        )
    try:
        return _checked(name, folder, card)
    except _UnfitError as fault:
        raise ModelError(
            f"The {name} bundle is refused: {fault}.",
            f"Remove it, or train it again with: {training_command(name, card.get('recipe'))}",
        ) from None


class _UnfitError(Exception):
    """Why a bundle must not read."""


def _checked(name: str, folder: Path, stored: dict[str, Any]) -> Bundle:
    version = stored.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise _UnfitError(f"it is in format {version}, which needs a later release of BreastCAD")
    try:
        opened = Bundle(folder, Card.model_validate(stored, strict=True))
    except ValidationError as error:
        raise _UnfitError(f"its card is incomplete or malformed ({faults_of(error)})") from error
    if fault := _fault(name, opened.card, opened.kind):
        raise _UnfitError(fault)
    return opened


def _fault(name: str, card: Card, kind: Kind | None) -> str | None:
    if card.name != name:
        return f"its card says that it is {card.name}"
    if card.quick:
        return "it comes from a --quick run, which only proves that training works"
    if not kind and name != GUARD:
        return "its card does not say which kind of image it reads"
    # The guard reads an image before its kind is known.
    known = kind.traits.preprocessings if kind else Kind.ULTRASOUND.traits.preprocessings[:1]
    known = (PAPER_PREPROCESSING,) if card.classifier else known
    if card.preprocessing not in known:
        given = " or ".join(known)
        return f"it needs the preprocessing {card.preprocessing}, and can only be given {given}"
    for check in card.must_beat_chance:
        found = card.estimate(check)
        if not found or min(found["value"], found["low"] or 0) <= check.chance:
            return f"its card shows no better than chance ({check.section}: {check.measure})"
    return None


def _read_card(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / CARD).read_text(encoding="utf-8")))
    except (ValueError, TypeError) as error:
        raise ModelError(f"The {CARD} of the bundle in {folder.name} is not valid JSON.") from error

"""What a table's cells say about a file, in whatever way people spell it."""

import re
from collections.abc import Mapping
from typing import TypeVar

from breastcad.batch.tables import Row
from breastcad.errors import BreastCADError
from breastcad.imaging.kinds import Kind, Modality
from breastcad.imaging.scan import Labels, Side, View

T = TypeVar("T")

_MODALITIES = {m.value: m for m in Modality} | {"us": Modality.ULTRASOUND, "cem": Modality.CESM}
_KINDS = {k.value: k for k in Kind} | {"subtracted": Kind.RECOMBINED, "le": Kind.LOW_ENERGY}
_VIEWS = {view.lower(): view for view in View}
_SIDES = {"l": Side.LEFT, "r": Side.RIGHT, "left": Side.LEFT, "right": Side.RIGHT}


def parse_labels(row: Row) -> Labels:
    """The row's word on its file."""
    modality, kind = choice(row, "modality", _MODALITIES), choice(row, "kind", _KINDS)
    if modality and kind and kind.modality is not modality:
        raise BreastCADError(f"the kind '{kind}' does not go with the modality '{modality}'")
    view, side = choice(row, "view", _VIEWS), choice(row, "side", _SIDES)
    return Labels(modality, kind, view, side, row["patient"].lower() or None)


def choice(row: Row, column: str, choices: Mapping[str, T]) -> T | None:
    word = re.sub(r"[\s_]+", "-", row[column].lower())
    if word in ("", "-", "n/a", "na"):
        return None
    if word not in choices:
        allowed = ", ".join(dict.fromkeys(map(str, choices.values())))
        raise BreastCADError(f"'{row[column]}' is not a {column} ({allowed})")
    return choices[word]

"""What a file's name says, as in P12_L_CM_MLO.jpg or 'right cc low energy.png'."""

import contextlib
import datetime
import re
import unicodedata
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TypeVar

from breastcad.imaging.kinds import Kind
from breastcad.imaging.scan import Labels, Side, View
from breastcad.imaging.special_views import named_in
from breastcad.notes import Note, Why

T = TypeVar("T")

# A generated name can hold "cc" by chance.
_HEXADECIMAL = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}")
_SIDES = {Side.LEFT: r"left|lt|l|l(cc|mlo)", Side.RIGHT: r"right|rt|r|r(cc|mlo)"}
_VIEWS = {View.CC: r"[lr]?cc", View.MLO: r"[lr]?mlo"}
_KINDS = {
    Kind.RECOMBINED: r"cm|des|recombined|subtracted|subtraction",
    Kind.LOW_ENERGY: r"dm|le|low ?energy",
    Kind.ULTRASOUND: r"us|usg|ultrasound",
}
_MODALITIES = r"cesm|cem|mg|mammo(gra(m|ms|phy))?"
_NO_DAYS = ("19000101", "19010101", "19700101", "20000101", "18581117", "11111111", "99991231")
_DAY = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_./]?([01]\d)[-_./]?([0-3]\d)(?!\d)")


@dataclass(frozen=True)
class FileName:
    labels: Labels
    labels_if_ultrasound: Labels
    # Without their side, view and kind, so these are what may tell people apart.
    folder: str
    stem: str
    undated_folder: str  # without a date either, so that one patient's visits have the same
    undated_stem: str
    day: str
    number: str  # the patient's, from the stem or else the nearest folder that has one

    @classmethod
    def parse(cls, name: str) -> "FileName":
        path = PurePosixPath(name)
        undated = _DAY.sub(lambda day: " " if day_in(day[0]) else day[0], name)
        numbers = map(number_in, (path.stem, *reversed(path.parent.parts)))
        return cls(
            labels_from_name(name),
            labels_from_name(name, ultrasound=True),
            *_without_labels(name),
            *_without_labels(undated),
            day_in(name),
            next(filter(None, numbers), ""),
        )


def labels_from_name(name: str, ultrasound: bool = False) -> Labels:
    stem = _HEXADECIMAL.sub(" ", PurePosixPath(name).stem.lower())
    words = _words(stem)
    if ultrasound:  # there, a lone L or R is as likely to mean longitudinal or radial
        words = re.sub(r"\b[lr]\b", "", words)
    view, kind = _only(_VIEWS, words), _only(_KINDS, words)
    if (
        (kind is None or kind.is_mammogram)
        and not view
        and not re.search("recombined|subtract|energy", stem)
    ):
        kind = None  # alone, "cm" and "le" are as likely to be centimetres and French
    return Labels(None, kind, view, _only(_SIDES, words))


def labels_from_folder(folder: str) -> Labels:
    """As in Case_7_RIGHT_MLO or 'left breast'. Among other words, "right" need not be a side."""
    as_file = f"{folder}.png"
    named = labels_from_name(as_file)
    rest = re.sub(r"\b(breast|side|\d+)\b", "", _without_labels(as_file)[1]).strip()
    return Labels(view=named.view, side=named.side) if named.view or not rest else Labels()


def number_in(name: str) -> str:
    """'p12' for P12 or 'patient 012', 'case7' for Case_7; empty where a name has no such number."""
    plain = _HEXADECIMAL.sub(" ", name.lower())
    for word, spelt in (("p", "p|pt|pat|patient"), ("case", "case")):
        if found := re.search(rf"(?<![a-z\d])(?:{spelt})[ _-]?0*(\d+)", plain):
            return word + found[1]
    return ""


def day_in(text: str) -> str:
    """The first date, in ISO 8601. An anonymiser's placeholder is none."""
    if (found := _DAY.search(text)) and "".join(found.groups()) not in _NO_DAYS:
        with contextlib.suppress(ValueError):
            return datetime.date(*map(int, found.groups())).isoformat()
    return ""


def special_views_in_name(name: str, mammogram: bool) -> list[Note]:
    """Unless it is known to be a mammogram, only a name that gives a view is believed."""
    if not mammogram and not labels_from_name(name).view:
        return []
    return [Note(Why.SPECIAL_VIEW, (view,)) for view in named_in(PurePosixPath(name).stem)]


def _only(patterns: dict[T, str], words: str) -> T | None:
    found = [value for value, pattern in patterns.items() if re.search(rf"\b({pattern})\b", words)]
    return found[0] if len(found) == 1 else None


def _without_labels(name: str) -> tuple[str, str]:
    """The folder and the stem without their side, view and kind: what may tell people apart."""
    labels = "|".join([*_SIDES.values(), *_VIEWS.values(), *_KINDS.values(), _MODALITIES])
    path = PurePosixPath(name.lower())
    folder, stem = (
        " ".join(re.sub(rf"\b({labels})\b", "", _words(text)).split())
        for text in (str(path.parent), path.stem)
    )
    return folder, stem


def _words(text: str) -> str:
    composed = unicodedata.normalize("NFC", text)  # a Mac stores an accent apart from its letter
    return " ".join(re.findall(r"[^\W\d_]+|\d+", composed))

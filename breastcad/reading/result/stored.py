"""A Reading to JSON and back, whole but for its pictures, which can be computed again."""

from dataclasses import dataclass, fields
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from breastcad.errors import BreastCADError
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.record import Record


@dataclass(frozen=True)
class _Stored:
    format: Literal[1]
    record: Record


_STORED = TypeAdapter(_Stored)


def record_of(reading: Reading) -> Record:
    return Record(**{each.name: getattr(reading, each.name) for each in fields(Record)})


def reading_to_json(reading: Reading) -> str:
    return _STORED.dump_json(_Stored(1, record_of(reading))).decode()


def reading_from_json(text: str) -> Reading:
    try:
        return Reading(**vars(_STORED.validate_json(text).record))
    except ValidationError as error:
        raise BreastCADError(
            "The stored reading is damaged, or is from a later release."
        ) from error

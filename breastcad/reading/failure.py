"""The one place where a crash becomes a refusal. The remedy and the details go to the log."""

import logging
import traceback
from collections.abc import Callable

from breastcad.errors import (
    BreastCADError,
    MissingExtraError,
    ModelError,
    RefusedError,
    is_out_of_memory,
)
from breastcad.reading.result.reading import Reading

log = logging.getLogger("breastcad.reading")
log.addHandler(logging.NullHandler())  # a terminal shows a radiologist the refusal alone


class Failure(Reading):
    """BreastCAD itself failed. That says nothing of the files, so it is not final."""


class PassingFailure(Failure):
    """The machine was short of memory, or its disk failed. It is tried again, and never stored."""


def refusal_for(case: str, error: Exception) -> Reading:
    if isinstance(error, RefusedError):
        return Reading.refusal(case, str(error))
    if isinstance(error, ModelError):
        log.error("%s", error)
        return PassingFailure.refusal(case, error.cause)
    if isinstance(error, MissingExtraError):
        log.error("%s", error)
        advice = "This installation lacks a part that is needed. Tell whoever runs BreastCAD."
        return PassingFailure.refusal(case, advice)
    if isinstance(error, BreastCADError):  # of the machine, such as a decoder that won't start
        return PassingFailure.refusal(case, str(error))
    if is_out_of_memory(error):
        return PassingFailure.refusal(case, "The computer ran out of memory. Try again.")
    if isinstance(error, OSError):
        return PassingFailure.refusal(case, "A disk or the network failed, or is full. Try again.")
    # Where it happened, but not the error's text, which can hold a file's name.
    log.error("%s in\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return Failure.refusal(case, "BreastCAD failed on this case, through a fault of its own.")


def explain(error: Exception) -> str:
    """In words for a radiologist."""
    return refusal_for("", error).message


def guarded(read: Callable[[], list[Reading]]) -> list[Reading]:
    try:
        return read()
    except Exception as error:
        return [refusal_for("", error)]

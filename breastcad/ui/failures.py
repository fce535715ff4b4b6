"""A failure as a radiologist is told of it. The remedy and the details go to the log."""

import sys
import traceback
from collections.abc import Callable

from breastcad.errors import BreastCADError, MissingExtraError, ModelError
from breastcad.reading.result import Reading


def explain(error: Exception) -> str:
    if isinstance(error, ModelError):
        print(error, file=sys.stderr)
        return error.cause
    if isinstance(error, MissingExtraError):
        print(error, file=sys.stderr)
        return "This installation lacks a part that is needed. Tell whoever runs BreastCAD."
    if isinstance(error, BreastCADError):
        return str(error)
    # Log where it happened, but not the error's text, which can hold a file's name.
    traceback.print_tb(error.__traceback__)
    print(type(error).__name__, file=sys.stderr)
    return "BreastCAD failed on this case, through a fault of its own."


def guarded(read: Callable[[], list[Reading]]) -> list[Reading]:
    """A missing model is told like a refusal, and the app goes on."""
    try:
        return read()
    except Exception as error:
        return [Reading.refusal("", explain(error))]

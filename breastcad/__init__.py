"""BreastCAD: an open second reader for breast imaging. Research use only, not a medical device.

The names below are the public API; every submodule is internal.
"""

import importlib
from typing import TYPE_CHECKING, Any

from breastcad.errors import BreastCADError

if TYPE_CHECKING:
    from breastcad.api import audit, read_cesm, read_many, read_ultrasound, save_phantoms
    from breastcad.reading.result.reading import Reading

__version__ = "0.2.0"
__all__ = [
    "BreastCADError",
    "Reading",
    "audit",
    "read_cesm",
    "read_many",
    "read_ultrasound",
    "save_phantoms",
]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `breastcad --help` does not wait for torch."""
    if name not in __all__:
        raise AttributeError(f"module 'breastcad' has no attribute '{name}'")
    return getattr(importlib.import_module("breastcad.api"), name)

"""BreastCAD: an open second reader for breast imaging. Research use only, not a medical device.

The names below are the public API; every submodule is internal.
"""

import importlib
from typing import TYPE_CHECKING, Any

from breastcad.errors import BreastCADError

if TYPE_CHECKING:
    from breastcad.api.auditing import audit
    from breastcad.api.drawing import save_phantoms
    from breastcad.api.many_cases import read_many
    from breastcad.api.one_case import read_cesm, read_ultrasound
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
_MODULES = {
    "Reading": "reading.result.reading",
    "audit": "api.auditing",
    "read_cesm": "api.one_case",
    "read_many": "api.many_cases",
    "read_ultrasound": "api.one_case",
    "save_phantoms": "api.drawing",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `breastcad --help` waits for neither torch nor pandas."""
    if name not in _MODULES:
        raise AttributeError(f"module 'breastcad' has no attribute '{name}'")
    return getattr(importlib.import_module(f"breastcad.{_MODULES[name]}"), name)

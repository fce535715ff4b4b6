"""All of reading that needs torch.

Torch takes seconds to import. So other folders reach this one only as `inference.name(...)`, and
the name's module is imported at its first use. A bad file is refused, a study is served and the
page is up without it.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from breastcad.reading.inference.breakdown import breakdown_of
    from breastcad.reading.inference.group import read_group
    from breastcad.reading.inference.identify import identify_scan
    from breastcad.reading.inference.loaded import load_any, warm
    from breastcad.reading.inference.pointer import evidence_of, judge_outline, judge_place
    from breastcad.reading.inference.similar import similar_cases

__all__ = [
    "breakdown_of", "evidence_of", "identify_scan", "judge_outline", "judge_place", "load_any",
    "read_group", "similar_cases", "warm",
]  # fmt: skip
_MODULES = ("identify", "loaded", "pointer", "group", "breakdown", "similar")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    modules = (importlib.import_module(f"{__name__}.{each}") for each in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))

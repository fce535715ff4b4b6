"""The pipeline's functions, imported at first use so that the page need not wait for torch."""

import importlib
import threading
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from breastcad.batch.cases import cases_of_files, read_case
    from breastcad.export.dicom import write_dicom
    from breastcad.export.pdf import write_pdf
    from breastcad.reading.loaded import warm
    from breastcad.reading.opinion import with_opinion
    from breastcad.reading.pipeline import read_cesm, read_study, read_ultrasound
    from breastcad.reading.pointer import point_at
    from breastcad.reading.similar import similar_cases

__all__ = [
    "cases_of_files", "point_at", "read_case", "read_cesm", "read_study", "read_ultrasound",
    "similar_cases", "warm", "with_opinion", "write_dicom", "write_pdf",
]  # fmt: skip

_HOMES = {
    "batch.cases": ("cases_of_files", "read_case"),
    "export.dicom": ("write_dicom",),
    "export.pdf": ("write_pdf",),
    "reading.loaded": ("warm",),
    "reading.opinion": ("with_opinion",),
    "reading.pipeline": ("read_cesm", "read_study", "read_ultrasound"),
    "reading.pointer": ("point_at",),
    "reading.similar": ("similar_cases",),
}
# Two threads that import torch at once can each meet the other's half-made modules.
_importing = threading.Lock()


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            with _importing:
                return getattr(importlib.import_module(f"breastcad.{module}"), name)
    raise AttributeError(name)

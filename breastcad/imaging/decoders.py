"""Import the decoders. One that won't load is the installation's fault, and never the file's."""

import importlib
import importlib.util
import sys
from types import ModuleType

from breastcad.errors import BreastCADError

# GDCM looks for these modules of Python 2, and fails if it finds anything under either name. A
# folder is enough, and Python searches the working folder or the script's. pydicom fails with it.
_MISTAKEN_BY_GDCM = ("dl", "DLFCN")


class DecoderMissingError(BreastCADError):
    def __init__(self, what: str = "An image decoder") -> None:
        super().__init__(what)

    def __str__(self) -> str:
        return (
            f"{self.args[0]} could not be loaded, so the file was not opened. The installation may "
            "be incomplete, or a file in the working folder may have the name of one of its parts. "
            "Tell whoever runs BreastCAD."
        )


def imported(module: str) -> ModuleType:
    """One of this folder's modules, with the decoders that it imports."""
    if module.startswith("dicom"):
        _import_gdcm()
    try:
        return importlib.import_module(f"{__package__}.{module}")
    except Exception as error:  # a broken package raises nearly any type
        raise failure_to_import(error) from None


def failure_to_import(error: Exception) -> DecoderMissingError:
    name = error.name if isinstance(error, ImportError) else None
    return DecoderMissingError(f"The decoder {name}") if name else DecoderMissingError()


def protect_gdcm() -> None:
    """For a process that may come to import pydicom by itself, as the node and the exports do."""
    if any(name in sys.modules or importlib.util.find_spec(name) for name in _MISTAKEN_BY_GDCM):
        _import_gdcm()


def _import_gdcm() -> None:
    if "gdcm" in sys.modules:
        return
    modules: dict = sys.modules  # in which None stands for a module that can't be imported
    theirs = {name: modules[name] for name in _MISTAKEN_BY_GDCM if name in modules}
    modules.update(dict.fromkeys(_MISTAKEN_BY_GDCM))
    try:
        importlib.import_module("gdcm").Version.GetVersion()
    except Exception:
        modules["gdcm"] = None  # pydicom then goes without it, and most files need none
    finally:
        for name in _MISTAKEN_BY_GDCM:
            del modules[name]
        modules.update(theirs)

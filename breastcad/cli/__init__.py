"""The `breastcad` command. Each subcommand has a module, which is imported only when it runs."""

import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from breastcad.cli.parser import parser
from breastcad.disk import DiskError
from breastcad.errors import BreastCADError, MissingExtraError, ModelError


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 1 a model, a package or the disk failed, 2 the input was refused."""
    args = parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every terminal can show every file's name
        sys.stdout.reconfigure(errors="replace")
    # The libraries read these as they load. A thread that spins while it waits would take its core
    # from other programs, and NumPy's work is too small to share out.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # torch's import makes a great many lasting objects. Searching them for garbage, as it loads and
    # again at exit, would take a quarter of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        return int(importlib.import_module(f"{__name__}.{args.command}").run(args) or 0)
    except BreastCADError as error:
        print(error, file=sys.stderr)
        return 1 if isinstance(error, ModelError | MissingExtraError | DiskError) else 2
    except OSError as error:
        print(f"{error.filename or 'Error'}: {error.strerror or error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("The computer ran out of memory. Try again.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130

"""End as Ctrl-C does, by unwinding, when asked to end in any other way."""

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator

# A request to terminate, and a closed terminal; the last is Windows's.
_NAMES = ("SIGTERM", "SIGHUP", "SIGBREAK")


@contextlib.contextmanager
def ending_tidily(status: int | None = None) -> Iterator[None]:
    """So that temporary files are removed. The exit `status` is by default the signal's."""
    numbers = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    # One that is ignored, as under nohup, stays so.
    before = {n: signal.getsignal(n) for n in numbers if signal.getsignal(n) != signal.SIG_IGN}

    def end(number: int, _: object) -> None:
        for each in before:  # a terminal and its shell each send one, and tidying takes a moment
            signal.signal(each, signal.SIG_IGN)
        sys.exit(128 + number if status is None else status)

    for number in before:
        signal.signal(number, end)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

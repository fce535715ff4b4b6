"""When a ZeroGPU Space may ask for its GPU. A request can queue for a minute, and uses a quota."""

import contextlib
import time
from collections.abc import Iterator
from contextvars import ContextVar

PAUSE_SECONDS = 3600  # after a failure
_unspent = ContextVar("GPU request", default=False)
_paused_until = 0.0


@contextlib.contextmanager
def one_request(allowed: bool) -> Iterator[None]:
    """Put it round all that answers one upload. Outside it, nothing asks."""
    token = _unspent.set(allowed)
    try:
        yield
    finally:
        _unspent.reset(token)


def may_ask() -> bool:
    return _unspent.get() and time.monotonic() >= _paused_until


def spend() -> None:
    _unspent.set(False)


def pause() -> None:
    global _paused_until
    _paused_until = time.monotonic() + PAUSE_SECONDS

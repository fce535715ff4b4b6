"""The one lock round every use of the models.

One reading at a time fills a laptop's cores, and two threads on Apple's GPU kill the process.
"""

import contextlib
import itertools
import os
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from enum import IntEnum


class Urgency(IntEnum):
    ON_SCREEN = 0  # somebody is looking at the screen
    NEXT = 1  # the case after the open one
    BACKLOG = 2


_urgency = ContextVar("urgency", default=Urgency.ON_SCREEN)


@contextlib.contextmanager
def with_urgency(urgency: Urgency) -> Iterator[None]:
    """For whatever this thread asks of the models meanwhile."""
    token = _urgency.set(urgency)
    try:
        yield
    finally:
        _urgency.reset(token)


class ModelLock:
    """It goes to the most urgent, and among equals to the first to ask."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Also in a forked process, which has none of the threads that held or awaited it."""
        self._changed = threading.Condition()
        self._tickets = itertools.count()
        self._waiting: set[tuple[Urgency, int]] = set()
        self._holder: int | None = None

    @property
    def is_ours(self) -> bool:
        return self._holder == threading.get_ident()

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Also a decorator. The thread that has the lock may take it again."""
        if self.is_ours:
            yield
            return
        try:
            self._acquire()
            yield
        finally:
            self._release()

    @contextlib.contextmanager
    def released(self) -> Iterator[None]:
        """Let others have the models while this thread waits for something else."""
        was_ours = self.is_ours
        self._release()
        try:
            yield
        finally:
            if was_ours:
                self._acquire()

    def _acquire(self) -> None:
        with self._changed:
            ticket = (_urgency.get(), next(self._tickets))
            self._waiting.add(ticket)
            try:
                self._changed.wait_for(lambda: not self._holder and min(self._waiting) == ticket)
                self._holder = threading.get_ident()
            finally:
                self._waiting.remove(ticket)

    def _release(self) -> None:
        with self._changed:
            if self.is_ours:
                self._holder = None
            self._changed.notify_all()


MODELS = ModelLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=MODELS.reset)

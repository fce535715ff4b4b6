"""Who has the models next. One reading at a time fills a laptop's cores, and keeps memory flat."""

import contextlib
import heapq
import itertools
import threading
from collections.abc import Iterator
from enum import IntEnum


class Urgency(IntEnum):
    AWAITED = 0  # somebody is looking at the screen
    NEXT = 1  # the case after the open one
    BACKLOG = 2


class Turns:
    """A lock that goes to the most urgent, and among equals to the first to ask."""

    def __init__(self) -> None:
        self._changed, self._tickets = threading.Condition(), itertools.count()
        self._waiting: list[tuple[Urgency, int]] = []
        self._taken = False

    @contextlib.contextmanager
    def take(self, urgency: Urgency = Urgency.AWAITED) -> Iterator[None]:
        with self._changed:
            heapq.heappush(self._waiting, ticket := (urgency, next(self._tickets)))
            self._changed.wait_for(lambda: not self._taken and self._waiting[0] == ticket)
            heapq.heappop(self._waiting)
            self._taken = True
        try:
            yield
        finally:
            with self._changed:
                self._taken = False
                self._changed.notify_all()


MODELS = Turns()

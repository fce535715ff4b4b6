"""A store in use: its pictures in memory, and a thread that reads its backlog and expires lists."""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from breastcad.cases import backlog, files, lists, readings
from breastcad.cases.lists import CaseList
from breastcad.cases.pictures import Loaded, Pictures
from breastcad.cases.store import DATABASE, Store
from breastcad.errors import BreastCADError
from breastcad.reading.result import Reading

log = logging.getLogger("breastcad.cases")
_RETRY_SECONDS = 30


class CaseService:
    def __init__(
        self,
        store: Store,
        idle_seconds: float = 3600,
        on_delete: Callable[[str], None] = lambda list_id: None,
    ) -> None:
        """Pictures leave memory `idle_seconds` after their last use."""
        self.store, self.pictures = store, Pictures()
        self._idle_seconds, self._on_delete = idle_seconds, on_delete
        self._woken, self._stopped = threading.Event(), threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._work, daemon=True).start()

    def wake(self) -> None:
        """There is something new to read."""
        self._woken.set()

    def stop(self) -> None:
        self._stopped.set()
        self.wake()

    def keep_readings(self, of: CaseList, read: Sequence[Reading]) -> list[str]:
        """Save the readings of all of a single-case tab's files; returns their cases' ids."""
        with self.store.writing() as database:
            ids = readings.save_tie(database, of, "", files.select(database, of.id), read)
        self.pictures.forget(of.id)
        for case_id, reading in zip(ids, read, strict=True):
            self.pictures.put(of.id, case_id, reading, Loaded(reading.pictures))
        return ids

    def delete(self, list_id: str) -> None:
        lists.delete(self.store, list_id)
        self.pictures.forget(list_id)
        readings.forget_opened()
        self._on_delete(list_id)

    def expire(self) -> None:
        for list_id in lists.expired(self.store):
            self.delete(list_id)
        self.pictures.forget_unused(self._idle_seconds)

    def _work(self) -> None:
        retry_at = 0.0
        while not self._stopped.is_set():
            self._woken.clear()
            retries, busy = time.monotonic() >= retry_at, False
            try:
                if (self.store.folder / DATABASE).exists():
                    self.expire()
                    busy = backlog.read_a_round(self.store, retries)
            except BreastCADError as error:  # the page says so too, at its next event
                log.error("%s", error)
            if not busy:
                retry_at = time.monotonic() + _RETRY_SECONDS if retries else retry_at
                self._woken.wait(min(_RETRY_SECONDS, max(self._idle_seconds / 20, 0.5)))

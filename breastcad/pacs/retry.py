"""When to try again."""

import time

_LONGEST_WAIT = 60


class Retry:
    """Waits that double from a second to a minute."""

    def __init__(self) -> None:
        self._wait, self._at = 0, 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._at

    def later(self) -> int:
        """Returns the wait, in seconds."""
        self._wait = min(2 * self._wait or 1, _LONGEST_WAIT)
        self._at = time.monotonic() + self._wait
        return self._wait

"""How the page's events are queued."""

from typing import Any

Updates = dict[Any, Any]
QUIET: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
# One reading at a time already fills two cores, and the queue keeps memory flat.
HEAVY: dict[str, Any] = {"concurrency_id": "models", "concurrency_limit": 1}
# Whatever edits a case or draws the screen takes its turn, and none is dropped for coming too
# soon. So an older picture of the screen can never arrive after a newer one.
IN_TURN: dict[str, Any] = QUIET | {
    "concurrency_id": "screen",
    "concurrency_limit": 1,
    "trigger_mode": "multiple",
}
# For what draws nothing, and waits its own turn for the models if it needs them.
AT_ONCE: dict[str, Any] = QUIET | {"concurrency_limit": None, "trigger_mode": "multiple"}


def triggered(mode: str, queue: dict[str, Any] = IN_TURN) -> dict[str, Any]:
    """The queue, with another rule for an event that comes again before it has been handled."""
    return queue | {"trigger_mode": mode}

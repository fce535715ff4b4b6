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

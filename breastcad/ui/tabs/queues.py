"""How the page's events are queued."""

from typing import Any

from breastcad.settings import Settings

Updates = dict[Any, Any]
# Once a component has been told of an event's progress, even hidden, Gradio's page copies its state
# and its children's at every later message. That would keep one of the computer's cores busy.
QUIET: dict[str, Any] = {
    "api_visibility": "private",
    "show_progress": "hidden",
    "show_progress_on": [],
}
# Whatever edits a case or draws the screen takes its turn, and none is dropped for coming too
# soon. So an older picture of the screen can never arrive after a newer one.
IN_TURN: dict[str, Any] = QUIET | {
    "concurrency_id": "screen",
    "concurrency_limit": 1,
    "trigger_mode": "multiple",
}
# For what draws nothing, and waits its own turn for the models if it needs them.
AT_ONCE: dict[str, Any] = QUIET | {"concurrency_limit": None, "trigger_mode": "multiple"}


def for_readings(settings: Settings) -> dict[str, Any]:
    """One at a time keeps memory flat. But on ZeroGPU nobody waits while another queues for it."""
    return {"concurrency_id": "models", "concurrency_limit": 8 if settings.zero_gpu else 1}


def with_progress_on(component: Any, queue: dict[str, Any] = AT_ONCE) -> dict[str, Any]:
    return queue | {"show_progress": "full", "show_progress_on": component}


def triggered(mode: str, queue: dict[str, Any] = IN_TURN) -> dict[str, Any]:
    """The queue, with another rule for an event that comes again before it has been handled."""
    return queue | {"trigger_mode": mode}

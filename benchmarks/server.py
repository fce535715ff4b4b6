"""Run the app on a free loopback port, for the load benchmark and the browser tests."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

APP = (sys.executable, "-m", "breastcad", "app")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_for_port(port: int, process: subprocess.Popen[bytes], seconds: float = 180) -> None:
    deadline = time.monotonic() + seconds
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return
        time.sleep(0.1)
    raise RuntimeError(f"{process.args!r} did not start listening")


@contextlib.contextmanager
def running_app(
    log: Path,
    command: Sequence[str] = APP,
    folder: Path | None = None,
    port: int = 0,
    **variables: str,
) -> Iterator[tuple[str, int]]:
    """Yields the app's address and its process id."""
    port = port or free_port()
    environment = os.environ | variables | {"GRADIO_SERVER_PORT": str(port)}
    with log.open("w") as output:
        app = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
    try:
        wait_for_port(port, app)
        yield f"http://127.0.0.1:{port}", app.pid
    finally:
        app.terminate()
        app.wait(60)

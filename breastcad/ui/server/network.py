"""Where the app may listen, and how it reaches itself."""

import contextlib
import ipaddress
import os
import socket
from collections.abc import Iterator

from breastcad.errors import BreastCADError
from breastcad.settings import Settings


def check_address(settings: Settings) -> None:
    if not (
        settings.space or settings.password or settings.allow_no_password or _is_local(settings)
    ):
        raise BreastCADError(
            f"On {settings.host}, other computers could use the app with no password. Set "
            "BREASTCAD_PASSWORD; or, if that is what you want, BREASTCAD_ALLOW_NO_PASSWORD=1."
        )


@contextlib.contextmanager
def without_proxies() -> Iterator[None]:
    """For Gradio, whose import fails on some proxies, and which calls its own address as it starts.

    It is undone afterwards: on macOS and Windows, any such variable hides the system's proxy.
    """
    before = os.environ.get("no_proxy")
    os.environ["no_proxy"] = "*"
    try:
        yield
    finally:
        del os.environ["no_proxy"]
        os.environ.update({} if before is None else {"no_proxy": before})


def _is_local(settings: Settings) -> bool:
    try:
        found = socket.getaddrinfo(settings.host.strip("[]"), None)
    except (OSError, UnicodeError) as error:
        raise BreastCADError(f"GRADIO_SERVER_NAME, {settings.host}, is no address.") from error
    return all(ipaddress.ip_address(entry[4][0]).is_loopback for entry in found)

"""A study's sign-in. A session lasts only as long as the password that began it."""

import contextlib
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Receive, Scope, Send

from breastcad.cases import study
from breastcad.cases.store.connection import Store
from breastcad.errors import BreastCADError


class StudySessions:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._versions: dict[str, bytes | None] = {}  # of the password that each reader last gave

    def admits(self, name: str, password: str) -> bool:
        version = study.password_version(self._store, name)
        if admitted := study.admits(self._store, name, password):
            self._versions[name] = version
        return admitted

    def middleware(self, app: ASGIApp) -> ASGIApp:
        """Another process replaces a password, so every request asks, a new sign-in too."""

        async def checked(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] == "http" and not scope["path"].startswith(("/assets/", "/static/")):
                await run_in_threadpool(self._end_outdated, scope["app"])
            await app(scope, receive, send)

        return checked

    def _end_outdated(self, gradio: Any) -> None:
        with contextlib.suppress(BreastCADError):  # nor can anything be read or recorded then
            for token, name in list(gradio.tokens.items()):
                if study.password_version(self._store, name) != self._versions.get(name):
                    gradio.tokens.pop(token, None)

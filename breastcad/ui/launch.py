"""Start the server: on loopback, with no analytics, and with uploads that expire."""

import contextlib
import logging
import os
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from starlette.middleware import Middleware
from starlette.routing import Route

from breastcad.cases.example_download import download_with_a_bar
from breastcad.cases.examples import Examples
from breastcad.cases.store.connection import Store
from breastcad.errors import BreastCADError
from breastcad.imaging import limits
from breastcad.models.bundles import catalogue
from breastcad.models.encoders.specs import fetch_shared
from breastcad.reading import inference
from breastcad.settings import Settings
from breastcad.signals import ending_tidily
from breastcad.ui.server import network, scratch, sending, uploads
from breastcad.ui.server.sessions import StudySessions

_SESSIONS = 200  # beyond this, the oldest page finds its place again from the store
_FILE_ROUTES = [Route(f"/gradio_api/file{each}{{path:path}}", sending.send) for each in "=/"]


def launch(settings: Settings) -> None:
    network.check_address(settings)
    with ending_tidily(0), _private_folder(settings) as temporary:
        _prepare_models(settings)
        with network.without_proxies():
            from breastcad.ui import page
            from breastcad.ui.stores import Stores

        stores = Stores.open(temporary, settings)
        if settings.space:
            _fetch_examples(stores.examples, settings)
        for service in {stores.single_cases, stores.worklists}:
            service.start()
        login = (settings.user, settings.password) if settings.password else None
        options = {"auth": login, "max_file_size": limits.FILE_BYTES, "footer_links": ["api"]}
        routes = [Route("/gradio_api/upload", uploads.receive, methods=["POST"]), *_FILE_ROUTES]
        blocks = page.build(stores)
        address = _start(blocks, settings, options, routes=routes)
        link = f"{address}?key={stores.key}" if stores.key else address
        print(f"BreastCAD is running at {link}", flush=True)
        if stores.key:
            print("That link opens all your worklists, so keep it to yourself.", flush=True)
        threading.Thread(target=_warm, args=(settings,), daemon=True).start()
        blocks.block_thread()


def launch_study(store: Store, settings: Settings) -> None:
    """The study's page alone, as any other would let a reader ask the model first."""
    with ending_tidily(0), _private_folder(settings):
        with network.without_proxies():
            from breastcad.ui import study_page
            from breastcad.ui.stores import service_for

        service = service_for(store, settings)
        service.start()
        sessions = StudySessions(store)
        blocks = study_page.build(service)
        options = {"auth": sessions.admits, "max_file_size": 1, "footer_links": []}
        checks = [Middleware(sessions.middleware)]
        address = _start(blocks, settings, options, routes=_FILE_ROUTES, middleware=checks)
        print(f"The study is running at {address}", flush=True)
        blocks.block_thread()


@contextlib.contextmanager
def _private_folder(settings: Settings) -> Iterator[Path]:
    logging.getLogger("breastcad").addHandler(logging.StreamHandler())
    with scratch.expiring_folder(settings) as folder:
        # Gradio reads these as it is imported.
        os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
        # Or it tabulates every event so far after each one, for a dashboard that we don't serve.
        os.environ["GRADIO_ANALYTICS_CACHE_FREQUENCY"] = str(sys.maxsize)
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        yield folder


def _prepare_models(settings: Settings) -> None:
    """Without its backbones the page still opens, and says what is missing at each reading."""
    try:
        fetch_shared(settings)
        if settings.zero_gpu:
            from breastcad.models.encoders import zero_gpu

            zero_gpu.start(settings.backbones)
        for opened in catalogue.in_use(settings):
            catalogue.fetch_backbones(opened, settings)
    except BreastCADError as error:
        print(error, file=sys.stderr)


def _fetch_examples(examples: Examples, settings: Settings) -> None:
    if not any(example.source for example in examples.all()):
        try:
            download_with_a_bar(examples.downloads, settings)
        except BreastCADError as error:
            print(error, file=sys.stderr)
        examples.look_again()


def _start(blocks: Any, settings: Settings, options: dict[str, Any], **ours: Any) -> str:
    """Returns the address. `ours` are routes and middleware, which come before Gradio's own."""
    from breastcad.ui import look

    with network.without_proxies():
        blocks.launch(
            server_name=settings.host,
            share=False,
            ssr_mode=False,
            enable_monitoring=False,
            state_session_capacity=_SESSIONS,
            theme=look.THEME,
            css=look.static("page.css", "viewer.css", "panel.css", "lists.css", "editor.css"),
            head=f"<script>{look.static('access.js', 'page.js')}</script>",
            app_kwargs=ours,
            prevent_thread_lock=True,
            quiet=True,  # the address that it would print has no key
            **options,
        )
    threading.Thread(target=_keep_forgetting, args=(blocks,), daemon=True).start()
    return str(blocks.local_url)


def forget_sent_images(blocks: Any) -> None:
    """Gradio keeps what it last sent to each page, for deep links, even once the page is closed."""
    for session in list(blocks.state_holder.session_data.values()):
        for sent in list(session.config_values.values()):
            if sent and sent["type"] == "html":
                sent["props"]["value"] = None


def _keep_forgetting(blocks: Any) -> None:
    while True:
        time.sleep(5)
        forget_sent_images(blocks)


def _warm(settings: Settings) -> None:
    try:
        inference.warm(settings)
    except BreastCADError as error:
        print(error, file=sys.stderr)  # the page says the same at the first reading

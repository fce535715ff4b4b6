"""Start the server: on loopback, with no analytics, and with uploads that expire."""

import contextlib
import functools
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from breastcad.cases.store import Store
from breastcad.errors import BreastCADError
from breastcad.imaging import limits
from breastcad.ui import scratch

PASSWORD_VARIABLE, USER_VARIABLE = "BREASTCAD_PASSWORD", "BREASTCAD_USER"
_SESSIONS = 200  # beyond this, the oldest page finds its place again from the store


def launch() -> None:
    with _private_folder() as temporary:
        from breastcad.ui import page
        from breastcad.ui.stores import Stores

        stores, password = Stores.open(temporary), os.environ.get(PASSWORD_VARIABLE)
        for service in {stores.single_cases, stores.worklists}:
            service.start()
        login = (os.environ.get(USER_VARIABLE, "breastcad"), password) if password else None
        _serve(
            page.build(stores), auth=login, max_file_size=limits.FILE_BYTES, footer_links=["api"]
        )


def launch_study(store: Store) -> None:
    """The study's page alone, as any other would let a reader ask the model first."""
    with _private_folder():
        from breastcad.cases.study import admits
        from breastcad.ui import study_page
        from breastcad.ui.stores import service_for

        (service := service_for(store)).start()
        login = functools.partial(admits, store)
        _serve(study_page.build(service), auth=login, max_file_size=1, footer_links=[])


@contextlib.contextmanager
def _private_folder() -> Iterator[Path]:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that the uploads are removed
    with scratch.expiring_folder() as folder:
        # Gradio reads these as it is imported.
        os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        yield folder


def _serve(blocks: Any, **options: Any) -> None:
    from breastcad.ui import look

    blocks.launch(
        server_name=os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1"),
        share=False,
        ssr_mode=False,
        enable_monitoring=False,
        state_session_capacity=_SESSIONS,
        theme=look.THEME,
        css=look.static("page.css"),
        head=f"<script>{look.static('page.js')}</script>",
        prevent_thread_lock=True,
        **options,
    )
    threading.Thread(target=_warm, daemon=True).start()
    threading.Thread(target=_keep_forgetting, args=(blocks,), daemon=True).start()
    blocks.block_thread()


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


def _warm() -> None:
    from breastcad.reading.loaded import warm

    try:
        warm()
    except BreastCADError as error:
        print(error, file=sys.stderr)  # the page says the same at the first reading

"""Start the server: on loopback, with no analytics, and with uploads that expire."""

import os
import signal
import sys
import threading

from breastcad.errors import BreastCADError
from breastcad.imaging import limits
from breastcad.ui import scratch

PASSWORD_VARIABLE, USER_VARIABLE = "BREASTCAD_PASSWORD", "BREASTCAD_USER"


def launch() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that the uploads are removed
    with scratch.expiring_folder():
        # Gradio reads these as it is imported.
        os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        from breastcad.ui import page

        password = os.environ.get(PASSWORD_VARIABLE)
        blocks = page.build()
        blocks.launch(
            server_name=os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1"),
            auth=(os.environ.get(USER_VARIABLE, "breastcad"), password) if password else None,
            max_file_size=limits.FILE_BYTES,
            share=False,
            ssr_mode=False,
            enable_monitoring=False,
            state_session_capacity=page.SESSIONS,
            footer_links=["api"],
            theme=page.THEME,
            css=page.CSS,
            head=page.HEAD,
            prevent_thread_lock=True,
        )
        threading.Thread(target=_warm, daemon=True).start()
        blocks.block_thread()


def _warm() -> None:
    from breastcad.reading.loaded import warm

    try:
        warm()
    except BreastCADError as error:
        print(error, file=sys.stderr)  # the page says the same at the first reading

"""Stand-ins on loopback for BrEaST's publisher and for the Hugging Face Hub."""

import base64
import contextlib
import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from breastcad.models.bundles import bundle
from tests.release.record import IMAGES


@contextlib.contextmanager
def serving(answer):
    """`answer(method, path, body)` gives a status and bytes. Yields the address."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, content = answer(self.command, self.path, body)
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def publishers_zip():
    """Phantoms, named and laid out as BrEaST's images are."""
    examples = bundle.open_bundle(bundle.ULTRASOUND, ()).card.model_dump()["examples"]
    stems = [*(example["images"][0] for example in examples), "case256", "case256_tumor"]
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for number, stem in enumerate(stems):
            picture = (IMAGES / "irregular.png").read_bytes() + bytes(number)
            archive.writestr(f"BrEaST-Lesions_USG-images_and_masks/{stem}.png", picture)
    return packed.getvalue()


class Hub:
    """Enough of it to make a Space that holds `files`, and to take a commit."""

    def __init__(self, files):
        self.files, self.made = dict.fromkeys(files, b"old"), None

    def __call__(self, method, path, body):
        answer = {}
        if path.endswith("/repos/create"):
            self.made = json.loads(body)
            answer = {"url": "https://huggingface.co/spaces/me/demo"}
        elif "/tree/" in path:
            answer = [{"type": "file", "path": name, "size": 3, "oid": "0"} for name in self.files]
        elif "/preupload/" in path:
            sent = {"uploadMode": "regular", "shouldIgnore": False}
            answer = {"files": [sent | {"path": x["path"]} for x in json.loads(body)["files"]]}
        elif "/commit/" in path:
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    self.files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
                elif line["key"] == "deletedFile":
                    del self.files[line["value"]["path"]]
            url = "https://huggingface.co/spaces/me/demo/commit/0"
            answer = {"commitUrl": url, "commitOid": "0" * 40}
        return 200, json.dumps(answer).encode()

"""Take uploads in the place of Gradio's own route.

That one keeps all of an upload's files open, which is more than macOS allows; cuts long names, and
with them the folders that tell patients apart; and gives one path to all who send the same file.
Here each request has a folder that nobody can guess, and each file's name lies in a file beside it.
"""

import contextlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import File, create_form_parser
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from breastcad import disk
from breastcad.errors import RefusedError
from breastcad.imaging import limits
from breastcad.ui.server import scratch
from breastcad.ui.state.reader import digest

_NAME = ".name"
_HEADER_BYTES = 10_000  # at most, before each file
_PARSED_AT_ONCE = 1 << 20  # bytes; each hand-over to a thread takes as long as parsing this


async def receive(request: Request) -> Response:
    """Answers with the files' paths, which the page or the client then hands to an event."""
    if not await request.app.is_authenticated(request):
        return PlainTextResponse("Sign in first.", 401)
    with contextlib.ExitStack() as undo:
        try:
            folder = scratch.new_folder()
            undo.callback(shutil.rmtree, folder, ignore_errors=True)
            with disk.writing("The upload"):
                paths = await _received(request, folder)
        except disk.DiskError as error:
            return PlainTextResponse(str(error), 507)
        except RefusedError as error:
            return PlainTextResponse(str(error), 413)
        except (FormParserError, ValueError, ClientDisconnect):
            return PlainTextResponse("The upload did not arrive whole. Send it again.", 400)
        undo.pop_all()
    return JSONResponse(paths)


def name_of(path: Path) -> str:
    """The user's own name for a file. An example, or one that Gradio fetched, still has it."""
    if path.is_dir() or scratch.is_download(path):
        raise RefusedError("That file was not uploaded.")
    return _label(path).read_text("utf-8") if _label(path).is_file() else path.name


def remove(paths: Iterable[str]) -> None:
    """Once they are stored or refused. Any file that was not uploaded stays."""
    for path in map(Path, paths):
        if _label(path).is_file():
            path.unlink(missing_ok=True)
            _label(path).unlink(missing_ok=True)


async def _received(request: Request, folder: Path) -> list[str]:
    paths: list[str] = []
    size, whole = 0, False  # of the file that is arriving; and whether the last one has

    def keep(file: File) -> None:
        nonlocal size
        paths.append(str(_kept(file, folder)))
        size = 0

    def end() -> None:
        nonlocal whole
        whole = True

    kind = {"Content-Type": request.headers.get("Content-Type", "").encode("latin-1")}
    parser = create_form_parser(
        kind, None, keep, config={"UPLOAD_DIR": str(folder), "UPLOAD_DELETE_TMP": False}
    )
    parser.on_end = end
    unparsed = bytearray()
    async for chunk in request.stream():
        unparsed += chunk
        if len(unparsed) >= _PARSED_AT_ONCE or not chunk:  # the stream ends with an empty one
            size += len(unparsed)
            await run_in_threadpool(parser.write, bytes(unparsed))
            unparsed.clear()
            _check_size(size)
    if not whole:
        raise FormParserError("cut short")
    return paths


def _check_size(size: int) -> None:
    if size > limits.FILE_BYTES + _HEADER_BYTES:
        raise RefusedError(f"A file is over the limit of {limits.FILE_BYTES // 10**6} MB.")


def _kept(file: File, folder: Path) -> Path:
    """In a folder named by its content, which tells two files of one name apart."""
    if file.in_memory:
        file.flush_to_disk()
    file.close()
    _check_size(file.size)
    arrived = Path(os.fsdecode(file.actual_file_name or b""))
    name = (file.file_name or b"file").decode(errors="replace")
    path = folder / disk.content_of(arrived)[:24] / digest(name)[:24]
    path.parent.mkdir(exist_ok=True)
    _label(path).write_text(name, "utf-8")
    return arrived.replace(path)


def _label(path: Path) -> Path:
    return path.with_name(path.name + _NAME)

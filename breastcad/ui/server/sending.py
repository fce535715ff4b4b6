"""Serve files in the place of Gradio's own route, which gives any of them to anybody who asks."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response

from breastcad.ui.server import scratch

_TICKET = "breastcad-ticket"  # static/access.js sends it as a header, and in cookies


async def send(request: Request) -> Response:
    """A download goes to the browser that it was made for. An upload goes to nobody."""
    if not await request.app.is_authenticated(request):
        return PlainTextResponse("Sign in first.", 401)
    cookies = (value for name, value in request.cookies.items() if name.startswith(_TICKET))
    tickets = filter(None, (request.headers.get(_TICKET), *cookies))
    path = Path(request.path_params["path"])
    if not any(scratch.is_download(path, ticket) for ticket in tickets):
        return PlainTextResponse("Only the browser that prepared a file can download it.", 403)
    if not path.is_file():
        return PlainTextResponse("That file has expired. Prepare it again.", 404)
    return FileResponse(path, filename=path.name, headers={"Cache-Control": "no-store"})

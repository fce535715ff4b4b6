"""Fetch BrEaST from its publisher, and keep the few images that are examples."""

import contextlib
import http.client
import ssl
import urllib.request
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import certifi
from tqdm import tqdm

from breastcad import __version__, disk
from breastcad.cases.examples import LICENCE, copy_examples
from breastcad.errors import BreastCADError
from breastcad.imaging import limits
from breastcad.imaging.gather.collect import collect
from breastcad.imaging.gather.unpacked import unpacking_folder
from breastcad.settings import Settings

Progress = Callable[[int, int | None], object]  # is told the bytes so far, and in all if known
_PATIENCE_SECONDS = 15


def what_is_fetched(settings: Settings) -> str:
    return (
        f"the BrEaST ultrasound set (Pawłowska et al., {LICENCE}), about 70 MB, from "
        f"{(urlsplit(settings.examples_url).hostname or 'a file').removeprefix('www.')}"
    )


def download_examples(out: Path, settings: Settings, progress: Progress) -> int:
    """Returns how many cases it wrote."""
    disk.check_folder(out)
    with unpacking_folder() as scratch:
        archive = scratch / "download.zip"
        _fetch(settings.examples_url, archive, progress)
        images = {}
        for source in collect([archive], scratch):
            if source.problem or source.path == archive:
                raise BreastCADError("The download is damaged, or is not BrEaST's zip. Try again.")
            name = PurePosixPath(source.name)
            images[name.stem] = source.path.replace(source.path.with_name(name.name))
        with disk.writing(out):
            return copy_examples(images, out, settings)


def download_with_a_bar(out: Path, settings: Settings) -> int:
    with tqdm(desc="BrEaST", unit="B", unit_scale=True) as bar:

        def show(done: int, total: int | None) -> None:
            bar.total = total
            bar.update(done - bar.n)

        return download_examples(out, settings, show)


def _trusted() -> ssl.SSLContext:
    """The system's certificates, which know a hospital's proxy; and Mozilla's, as macOS's Python
    finds none."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def _fetch(url: str, path: Path, progress: Progress) -> None:
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(path.open("wb"))
        try:
            request = urllib.request.Request(
                url, headers={"User-Agent": f"BreastCAD/{__version__}"}
            )
            answer = stack.enter_context(
                urllib.request.urlopen(request, timeout=_PATIENCE_SECONDS, context=_trusted())
            )
            total = int(answer.headers.get("Content-Length", 0)) or None
            while file.tell() < limits.FILE_BYTES and (chunk := answer.read(1 << 18)):
                with disk.writing("The download"):
                    file.write(chunk)
                progress(file.tell(), total)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise BreastCADError(
                f"The examples could not be downloaded from {url} ({error}). This computer may be "
                "offline. The app shows drawn phantoms until there are real examples."
            ) from error

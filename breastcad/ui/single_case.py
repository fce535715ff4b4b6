"""What the Ultrasound and CESM tabs share: read the inputs, and clear when they change."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import gradio as gr

from breastcad.cases import files, lists
from breastcad.cases.store import content_of
from breastcad.cases.turns import MODELS
from breastcad.errors import RefusedError
from breastcad.imaging.collect import Source
from breastcad.reading.result import Reading
from breastcad.ui import scratch
from breastcad.ui.failures import explain, guarded
from breastcad.ui.open_list import OpenList
from breastcad.ui.queues import HEAVY, IN_TURN, QUIET, triggered
from breastcad.ui.reading_view import ReadingView


@dataclass(frozen=True)
class Upload:
    """What a tab's inputs come to: the files, and how they are read."""

    sources: list[Source]
    read: Callable[[Sequence[Source]], list[Reading]]


Gather = Callable[..., Upload]  # from a folder to unpack in, and the inputs' values


def connect(
    view: ReadingView, gather: Gather, inputs: Sequence[Any], button: gr.Button
) -> Callable[[Any], None]:
    """Returns a function that makes another event end in a reading too."""

    def finish(tab: OpenList, *values: Any) -> None:
        if repr(values) == tab.screen.inputs and tab.screen.message is not None:
            turn, unpacked = tab.screen.turn, scratch.new_folder()
            try:
                read_into(tab, gather(unpacked, *values), turn)
            except Exception as error:
                if tab.screen.turn == turn:
                    tab.screen.message = f"Not read. {explain(error)}"
            finally:
                shutil.rmtree(unpacked, ignore_errors=True)

    def then_read(event: Any) -> None:
        started = view.on(event, _start, inputs, **IN_TURN)
        # Drawing is a step of its own, so that it obeys the mode as it is when the result lands.
        options = triggered("multiple", QUIET | HEAVY)
        view.show_after(view.on(started.then, finish, inputs, draws=False, **options).then)

    for component in inputs:
        view.on(component.change, _clear, inputs, **triggered("always_last"))
    then_read(button.click)
    return then_read


def read_into(tab: OpenList, upload: Upload, turn: int) -> None:
    """Images that the reader had open before go back to their list, which has their opinions."""
    contents = {content_of(source.path) for source in upload.sources if source.path.is_file()}
    earlier = (each for each in tab.readers_lists if contents & files.ever_held(tab.store, each.id))
    chosen = next(earlier, None) or lists.create(tab.store, tab.reader.owner, tab.purpose)
    last = tab.stored or chosen
    lists.save(tab.store, chosen := replace(chosen, operating_point=last.operating_point))
    files.replace_all(tab.store, chosen, upload.sources)
    sources = [file.source(tab.store) for file in files.files_of(tab.store, chosen.id)]
    with MODELS.take():
        read = guarded(lambda: upload.read(sources))
    first, *_ = tab.service.keep_readings(chosen, read)
    lists.touch(tab.store, chosen.id)
    if tab.screen.turn == turn:
        tab.open(chosen, first)
        tab.screen.message = None


def results_of(upload: Upload) -> list[dict[str, Any]]:
    """For a route, which stores nothing."""
    with MODELS.take():
        return [reading.to_dict() for reading in guarded(lambda: upload.read(upload.sources))]


def _start(tab: OpenList, *values: Any) -> None:
    screen = tab.screen
    paths = tuple(str(path) for value in values if isinstance(value, list) for path in value)
    if not paths and tab.current:  # a reload brings the case back, but not the upload
        raise RefusedError("This case has been read. Upload images to read another.")
    screen.message, screen.inputs, screen.turn = "Reading…", repr(values), screen.turn + 1
    screen.uploads = paths


def _clear(tab: OpenList, *values: Any) -> None:
    screen = tab.screen
    if repr(values) != screen.inputs:  # else an example set the inputs, and its reading has begun
        screen.message, screen.inputs, screen.turn = "", "", screen.turn + 1

"""The PDF, JSON and DICOM results of the examination on the screen."""

import json
import shutil
from collections.abc import Sequence
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from breastcad.cases.pictures import bare_picture, sources_of
from breastcad.cases.store import files
from breastcad.errors import RefusedError
from breastcad.export.names import file_stem
from breastcad.export.pdf import Document, write_pdf
from breastcad.export.signing import issued, why_another_frame
from breastcad.reading.examination.work import KeyImage
from breastcad.reading.failure import explain
from breastcad.reading.result.reading import Picture, Reading
from breastcad.ui.actions.context import Action
from breastcad.ui.server import scratch
from breastcad.ui.state import loading
from breastcad.ui.state.open_list import OpenList
from breastcad.ui.state.screen import Offer


def prepare(tab: OpenList, action: Action) -> None:
    """Start again if the examination is edited meanwhile, and give up if another is opened."""
    while (own := tab.examination) and own.file_at(action["case"]) and tab.call:
        if own.hidden or tab.busy or prepared(tab):
            return
        if cause := why_another_frame(tab.call):
            raise RefusedError(cause)
        # The DICOM results need each picture, and read each file's header again.
        dicom = [case for case in own.cases if own.saved.files[case.evidence.files[0]].whose.study]
        if any(case.needs_pictures for case in dicom):
            loading.load(tab, dicom)
        else:
            for case in own.cases:
                sources_of(tab.store, case.worked, own.saved.files)
            made_from = _made_from(tab)  # now, as the tick may change while the files are written
            patient = own.identity * made_from[-1]
            whole = issued(tab.call, own.saved.fact("date"))
            document = Document(whole, own.saved.id, partial(_picture_of, tab), patient)
            readings = [case.reading for case in own.cases]
            unnamed = " + " in own.saved.name  # its files' names have nothing in common
            name = f"examination {own.saved.id[:8]}" if unnamed else own.saved.name
            paths = write_files(name, document, readings, new_folder(tab))
            tab.screen.downloads = Offer(made_from, paths)
        tab = tab.afresh()


def prepared(tab: OpenList) -> tuple[Path, ...]:
    """The files, for as long as they say what the screen says."""
    offer, own = tab.screen.downloads, tab.examination
    return offer.paths_for(_made_from(tab)) if offer and own and not own.hidden else ()


def offered(paths: Sequence[Path]) -> dict[str, Any]:
    return {"value": list(map(str, paths)) or None, "visible": bool(paths)}


def write_files(
    name: str, document: Document, readings: Sequence[Reading], folder: Path
) -> tuple[Path, ...]:
    stem = file_stem(name)
    paths = [folder / f"{stem}.pdf", folder / f"{stem}.json{'l' * (len(readings) > 1)}"]
    write_pdf([document], paths[0])
    paths[1].write_text("".join(json.dumps(reading.to_dict()) + "\n" for reading in readings))
    results = folder / f"{stem}-dicom"
    for reading in filter(is_dicom, readings):
        try:
            from breastcad.export.dicom import write_dicom  # needs the 'pacs' extra

            write_dicom(reading, results)
        except Exception as error:  # whatever was written is still worth having
            gr.Warning(escape(f"DICOM results are missing. {explain(error)}"))
    if any(results.glob("*.dcm")):
        paths.append(Path(shutil.make_archive(str(results), "zip", results)))
    return tuple(paths)


def is_dicom(reading: Reading) -> bool:
    return bool(reading.pictures) and all(picture.scan.is_dicom for picture in reading.pictures)


def new_folder(tab: OpenList) -> Path:
    return scratch.download_folder(tab.reader.ticket, tab.stored.id if tab.stored else "")


def _picture_of(tab: OpenList, key: KeyImage) -> Picture:
    """From the store, as a signed report may show an image or a frame that is no longer open."""
    with tab.store.reading() as database:
        file = tab.stored and files.named(database, tab.stored.id, key.image.file)
    if not file or (source := tab.store.source(file)).problem:
        raise RefusedError("An image of the report is missing or damaged. Add its file again.")
    return bare_picture(key.image, source)


def _made_from(tab: OpenList) -> tuple[object, str, bool]:
    """The last is whether the PDF names the patient."""
    assert tab.examination is not None and tab.stored is not None and tab.call is not None
    own, linked = tab.examination.saved, [lesion.prior for lesion in tab.call.lesions]
    facts = [own.id, own.work.steps, own.opinions, [each.id for each in own.evidence], linked]
    return facts, tab.stored.operating_point, tab.screen.named_in_pdf == own.id

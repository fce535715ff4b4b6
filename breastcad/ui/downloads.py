"""The PDF, JSON and DICOM results of the patient on the screen."""

import json
import shutil
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from breastcad.cases.pictures import sources_of
from breastcad.export.names import file_stem
from breastcad.reading.failure import explain
from breastcad.reading.result import Reading
from breastcad.reading.stored import record_of
from breastcad.ui import scratch
from breastcad.ui.actions import Action
from breastcad.ui.open_list import OpenList
from breastcad.ui.screen import Offer


def prepare(tab: OpenList, action: Action) -> None:
    """Start again if the patient is edited meanwhile, and give up if another is opened."""
    while (patient := tab.patient) and tab.find(action["case"]) in patient.cases:
        if patient.hidden or prepared(tab):
            return
        if any(case.needs_pictures for case in patient.cases):
            tab.load(patient.cases)
        else:
            readings = [case.reading for case in patient.cases]
            for reading in readings:  # the DICOM results read each file's header again
                sources_of(tab.store, reading, tab.files)
            folder = new_folder(tab)
            paths = write_files(patient.name, readings, tab.reader.name, folder)
            tab.screen.downloads = Offer(_made_from(tab), paths)
        tab = tab.afresh()


def prepared(tab: OpenList) -> tuple[Path, ...]:
    """The files, for as long as they say what the screen says."""
    offer, patient = tab.screen.downloads, tab.patient
    return offer.paths_for(_made_from(tab)) if offer and patient and not patient.hidden else ()


def offered(paths: Sequence[Path]) -> dict[str, Any]:
    return {"value": list(map(str, paths)) or None, "visible": bool(paths)}


def write_files(
    name: str, readings: Sequence[Reading], reader: str, folder: Path
) -> tuple[Path, ...]:
    from breastcad.export.pdf import write_patient_pdf

    stem = file_stem(name)
    paths = [folder / f"{stem}.pdf", folder / f"{stem}.json{'l' * (len(readings) > 1)}"]
    write_patient_pdf(name, readings, paths[0], reader)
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


def _made_from(tab: OpenList) -> object:
    assert tab.patient is not None
    records = [record_of(case.stored.reading) for case in tab.patient.cases]
    return tab.patient.name, records, tab.reader.name

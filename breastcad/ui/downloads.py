"""The PDF, JSON and DICOM results of the case on the screen."""

import json
import shutil
from html import escape
from pathlib import Path

import gradio as gr

from breastcad.export.names import file_stem
from breastcad.reading.result import Reading
from breastcad.ui import scratch
from breastcad.ui.failures import explain
from breastcad.ui.open_cases import Downloads, OpenCases


def prepare(tab: OpenCases, case_id: object, second_reader: bool) -> None:
    """Start again if the case is edited meanwhile, and give up if another is opened."""
    while (case := tab.current) and case.id == case_id and not case.hidden(second_reader):
        reading, reader = case.reading, tab.reader
        if not tab.matching_downloads():
            tab.downloads = Downloads(reading, reader, write_files(reading, reader))
        if case.reading is reading and tab.reader == reader:
            return


def write_files(reading: Reading, reader: str) -> tuple[Path, ...]:
    from breastcad.export.pdf import write_pdf

    folder, stem = scratch.new_folder(), file_stem(reading.case)
    paths = [folder / f"{stem}.pdf", folder / f"{stem}.json"]
    write_pdf([reading], paths[0], reader)
    paths[1].write_text(json.dumps(reading.to_dict()) + "\n")
    if reading.pictures and all(picture.scan.is_dicom for picture in reading.pictures):
        results = folder / f"{stem}-dicom"
        try:
            from breastcad.export.dicom import write_dicom  # needs the 'pacs' extra

            write_dicom(reading, results)
        except Exception as error:  # whatever was written is still worth having
            gr.Warning(escape(f"DICOM results are missing. {_why(reading, error)}"))
        if any(results.glob("*.dcm")):
            paths.append(Path(shutil.make_archive(str(results), "zip", results)))
    return tuple(paths)


def _why(reading: Reading, error: Exception) -> str:
    if all(picture.scan.path.exists() for picture in reading.pictures):
        return explain(error)
    return "The upload has expired; upload it again."

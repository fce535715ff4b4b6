"""How each of a worklist's files was read, as a table that the reader can correct."""

from html import escape

from breastcad.cases.files import CELLS, CHOICES, ListedFile
from breastcad.ui.controls import folded, menu, paragraphs, text_box
from breastcad.ui.open_list import OpenList

_HELP = (
    "A change reads that patient again. Files with the same patient share a row. With no kind, "
    "side or view, a mammogram's is taken from its pixels."
)


def sorting_html(tab: OpenList) -> str:
    if tab.stored is None or not tab.files:
        return '<div class="result"></div>'
    read = {
        image.file: {"kind": image.kind, "side": reading.side or "", "view": image.view or ""}
        for reading in (case.stored.reading for case in tab.cases)
        for image in reading.images
    }
    # The reader's word stands in a cell whatever was then read, so a cleared cell stays cleared.
    rows = "".join(_row(file, read.get(name, {}) | file.said) for name, file in tab.files.items())
    header = "".join(f"<th>{name.capitalize()}</th>" for name in ("file", *CELLS))
    table = f'<table class="sorting"><tr>{header}</tr>{rows}</table>'
    content = folded("How the files were sorted", paragraphs([_HELP], "small") + table)
    return f'<div class="result" data-list="{tab.stored.id}">{content}</div>'


def _row(file: ListedFile, values: dict[str, str]) -> str:
    controls = [
        menu(name, "correct", {"": "–"} | {str(c): str(c) for c in choices}, values.get(name, ""))
        for name, choices in CHOICES.items()
    ]
    controls.append(text_box("patient", "correct", values.get("patient", "")))
    cells = "".join(f"<td>{each}</td>" for each in (escape(file.name), *controls))
    return f'<tr data-file="{file.position}">{cells}</tr>'

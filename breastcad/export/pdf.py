"""The report as a PDF: one page for an ordinary examination, and in smaller type two at most."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas

from breastcad.export import key_images
from breastcad.export.signing import APPENDIX, FOOTER, history, signature
from breastcad.export.typeset import BOLD, Type
from breastcad.reading.examination.signed import KeyImage, Version
from breastcad.reading.result.reading import NOTICE, Picture

_MARGIN, _TOP = 42, A4[1] - 58
_WIDTH = A4[0] - 2 * _MARGIN
_GAP = 5
# The type's size and the pictures to a row. The first that fits is used; no word is ever left out.
_STYLES = ((9, 4), (8.5, 5), (7.5, 7), (6.5, 10))
_MOST_PAGES = 2


@dataclass(frozen=True)
class Document:
    versions: list[Version]
    reference: str  # the examination's id
    picture_of: Callable[[KeyImage], Picture]
    named: bool = False  # whether it gives her name, age and date
    number: int = 0  # of the version to print, from 1; or else the last

    @property
    def version(self) -> Version:
        return self.versions[self.number - 1]


def write_pdf(documents: Sequence[Document], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    canvas = Canvas(str(path), A4)
    canvas.setTitle("BreastCAD report")
    for document in documents:
        fitting = (x for x in _STYLES if _Pages(None, document, *x).lay_out() <= _MOST_PAGES)
        _Pages(canvas, document, *next(fitting, _STYLES[-1])).lay_out()
        canvas.showPage()
    canvas.save()


class _Pages:
    """Filled from the top. Without a canvas, they are only counted."""

    def __init__(self, canvas: Canvas | None, document: Document, size: float, across: int) -> None:
        self._is_trial, self._canvas = canvas is None, canvas or Canvas(io.BytesIO(), A4)
        self._document, self._across, self._count, self._y = document, across, 0, _TOP
        self._body, self._small = Type(size), Type(max(size - 1.5, 6))
        self._heading, self._large = Type(size + 0.5, BOLD), Type(size + 2, BOLD)

    def lay_out(self) -> int:
        """Returns how many pages it took."""
        versions, version = self._document.versions, self._document.version
        report = version.report
        self._begin()
        for line in history(versions, self._document.number or len(versions)):
            is_heading = line.startswith(("Version", "Superseded"))
            self._write(line, self._heading if is_heading else self._body)
        for line in report.assessments:
            is_models = line.startswith(" ")  # in a report from case store 2
            self._skip(0 if is_models else 4)
            self._write(line, self._small if is_models else self._large)
        self._rule()
        for name, lines in report.sections.items():
            self._section(name, lines, self._body)
            if name == "Findings" and report.key_images:
                self._pictures(report.key_images)
        self._skip(6)
        by_hand = "" if version.time else f" Reader and date: {'_' * 40}"
        self._write(signature(version) + by_hand, self._heading)
        if report.appendix:
            self._rule()
            self._section(APPENDIX, report.appendix, self._small)
        self._rule()
        self._write(" ".join([*report.notes, FOOTER]), self._small)
        return self._count

    def _begin(self) -> None:
        self._count, self._y, canvas = self._count + 1, _TOP, self._canvas
        Type(15, BOLD).draw(canvas, _MARGIN, _TOP + 10, "Breast imaging report")
        self._body.draw(canvas, _MARGIN + _WIDTH - self._body.width(NOTICE), _TOP + 10, NOTICE)
        patient = self._document.version.patient
        named = f"{patient} · " if patient and self._document.named else ""
        for line in self._body.wrap(f"{named}Examination {self._document.reference}", _WIDTH)[:4]:
            self._y -= self._body.leading
            self._body.draw(canvas, _MARGIN, self._y, line)
        self._rule()

    def _skip(self, height: float, then: float = 0) -> None:
        """Move down, to a new page unless there is room for `then` as well."""
        if self._y - height - then < _MARGIN:
            self._canvas.showPage()
            self._begin()
        self._y -= height

    def _rule(self) -> None:
        self._skip(7)
        self._canvas.setLineWidth(0.5)
        self._canvas.line(_MARGIN, self._y, _MARGIN + _WIDTH, self._y)

    def _write(self, paragraph: str, face: Type) -> None:
        for line in face.wrap(paragraph, _WIDTH):
            self._skip(face.leading)
            face.draw(self._canvas, _MARGIN, self._y, line)

    def _section(self, name: str, paragraphs: Sequence[str], face: Type) -> None:
        self._skip(5, then=self._heading.leading + self._body.leading)
        self._write(name, self._heading)
        for paragraph in paragraphs:
            self._write(paragraph, face)

    def _pictures(self, images: Sequence[KeyImage]) -> None:
        """The diagram comes first, and then each lesion's key image."""
        side = (_WIDTH + _GAP) / self._across - _GAP
        for place, image in enumerate([None, *images]):
            if place % self._across == 0:
                if place:
                    self._skip(self._small.leading)  # past the captions of the row above
                self._skip(side + _GAP, then=self._small.leading)
            frame = (_MARGIN + place % self._across * (side + _GAP), self._y, side)
            if self._is_trial:
                continue
            if image is None:
                caption = key_images.draw_diagram(self._canvas, images, frame, self._small)
            else:
                picture = self._document.picture_of(image)
                caption = key_images.draw_key_image(self._canvas, image, picture, frame)
            line = self._small.wrap(caption, side)[0]
            self._small.draw(self._canvas, frame[0], self._y - self._small.size - 1, line)
        self._skip(self._small.leading)

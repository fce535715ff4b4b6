"""The report as a PDF. Each report starts a page, and runs on to more rather than shrink."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from PIL import Image
from reportlab.lib.pagesizes import A4
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from breastcad.export import patient, text
from breastcad.export.overlay import OUTLINE, draw_overlay, marks_on, number_place
from breastcad.export.typeset import BOLD, Type
from breastcad.reading.result import NOTICE, Picture, Reading

_MARGIN, _TOP = 42, A4[1] - 62
_WIDTH = A4[0] - 2 * _MARGIN
_BODY, _HEADING, _SMALL, _NUMBER = Type(9.5), Type(11, BOLD), Type(8), Type(9, BOLD)
_BADGE = 6.5  # the radius of the disc behind a finding's number
_GAP, _HEAT, _TALLEST = 4, 0.55, 290


def write_pdf(readings: Sequence[Reading], path: Path, reader: str = "") -> None:
    """A report for each reading. Without `reader`, a line is left for the name."""
    _write([("", [reading]) for reading in readings], path, reader)


def write_patient_pdf(name: str, readings: Sequence[Reading], path: Path, reader: str) -> None:
    """One report for them all."""
    _write([(name, readings)], path, reader)


def _write(reports: Sequence[tuple[str, Sequence[Reading]]], path: Path, reader: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    canvas = Canvas(str(path), A4)
    canvas.setTitle("BreastCAD reading")
    date = datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z")
    for name, readings in reports:
        pages = _Pages(canvas, patient.patient_title(name, readings))
        pages.write(f"Date: {date}  ·  Reader: {reader.strip() or '_' * 32}", _BODY)
        parts = list(zip(patient.part_titles(readings), readings, strict=True))
        if len(parts) > 1:  # their pictures fill the first page
            pages.skip(7)
            for title, reading in parts:
                pages.write(f"{title}: {text.at_a_glance(reading)}", _BODY)
        for title, reading in parts:
            if len(parts) > 1 and reading.pictures:
                pages.skip(7, then=_TALLEST + 4 * _HEADING.leading)
                pages.write(title, _HEADING)
            _draw_pictures(pages, reading)
        for heading, paragraphs in patient.patient_sections(readings).items():
            pages.skip(7, then=_HEADING.leading + _BODY.leading)
            pages.write(heading, _HEADING)
            for paragraph in paragraphs:
                pages.write(paragraph, _BODY)
        pages.skip(7)
        pages.write(text.signature(readings), _SMALL)
        canvas.showPage()
    canvas.save()


class _Pages:
    """One case's pages, filled from the top. Each is headed with the case's name."""

    def __init__(self, canvas: Canvas, title: str) -> None:
        self.canvas, self.title = canvas, title
        self._begin()

    def skip(self, height: float, then: float = 0) -> None:
        """Move down, to a new page unless there is room for `then` as well."""
        if self.y - height - then < _MARGIN:
            self.canvas.showPage()
            self._begin()
        self.y -= height

    def write(self, paragraph: str, face: Type) -> None:
        for line in face.wrap(paragraph, _WIDTH):
            self.skip(face.leading)
            face.draw(self.canvas, _MARGIN, self.y, line)

    def _begin(self) -> None:
        Type(15, BOLD).draw(self.canvas, _MARGIN, _TOP + 10, "BreastCAD second reading")
        _BODY.draw(self.canvas, _MARGIN + _WIDTH - _BODY.width(NOTICE), _TOP + 10, NOTICE)
        self.y = _TOP
        for line in _HEADING.wrap(self.title, _WIDTH)[:8]:
            self.y -= _HEADING.leading
            _HEADING.draw(self.canvas, _MARGIN, self.y, line)


def _draw_pictures(pages: _Pages, reading: Reading) -> None:
    """Each picture with its outlines; one or two get a heatmap too."""
    tiles = [(picture, 0.0) for picture in reading.pictures]
    if len(tiles) <= 2:
        tiles += [(picture, _HEAT) for picture, _ in tiles if picture.heat is not None]
    shapes = [picture.scan.pixels.shape for picture, _ in tiles]
    tallness = max((rows / columns for rows, columns in shapes), default=1)
    across = 4 if tallness > 1.2 and len(tiles) > 2 else 2
    width = (_WIDTH + _GAP) / across - _GAP
    height = min(width * tallness, _TALLEST if len(tiles) <= across else 215)
    for start in range(0, len(tiles), across):
        row = tiles[start : start + across]
        captions = [
            _SMALL.wrap("Grad-CAM (yellow is strongest)" if heat else text.caption(picture), width)
            for picture, heat in row
        ]
        below = _SMALL.leading * min(max(map(len, captions)), 8)
        pages.skip(height + 8, then=below)
        for column, ((picture, heat), lines) in enumerate(zip(row, captions, strict=True)):
            x = _MARGIN + column * (width + _GAP)
            _draw_tile(pages.canvas, reading, picture, heat, (x, pages.y, width, height))
            for number, line in enumerate(lines[:8], 1):
                _SMALL.draw(pages.canvas, x, pages.y - number * _SMALL.leading, line)
        pages.skip(below)


def _draw_tile(
    canvas: Canvas,
    reading: Reading,
    picture: Picture,
    heat: float,
    frame: tuple[float, float, float, float],
) -> None:
    x, y, width, height = frame
    image = Image.fromarray(draw_overlay(reading, picture, heat, numbered=False))
    scale = min(width / image.width, height / image.height)
    left, top = x + (width - scale * image.width) / 2, y + (height + scale * image.height) / 2
    image.thumbnail((1000, 1000))
    canvas.rect(*frame, stroke=0, fill=1)
    canvas.drawImage(ImageReader(image), *frame, preserveAspectRatio=True)
    # The numbers are type, not pixels, so that they keep their size however small the picture is.
    canvas.saveState()
    for listed, mark in marks_on(reading, picture.scan.name):
        if not listed.finding.rejected:
            column, row = number_place(mark)
            centre_x = min(left + scale * column + _BADGE, x + width - _BADGE)
            centre_y = min(top - scale * row + _BADGE, y + height - _BADGE)
            canvas.setFillColorRGB(*(level / 255 for level in OUTLINE))
            canvas.circle(centre_x, centre_y, _BADGE, stroke=0, fill=1)
            canvas.setFillColorRGB(0, 0, 0)
            number = str(listed.number)
            _NUMBER.draw(canvas, centre_x - _NUMBER.width(number) / 2, centre_y - 3.2, number)
    canvas.restoreState()

"""A one-page PDF for each Reading. Text is drawn as plain strings, so none of it is markup."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import matplotlib
from PIL import Image
from reportlab.lib.pagesizes import A4
from reportlab.lib.utils import ImageReader, simpleSplit
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

from breastcad.export.overlay import draw_overlay
from breastcad.export.text import caption, report_text
from breastcad.reading.result import NOTICE, Reading

_MARGIN, _MOST_PICTURES = 42, 8
_WIDTH = A4[0] - 2 * _MARGIN
# The PDF standard's own fonts cover Latin only; matplotlib ships one that covers far more.
for _name in ("DejaVuSans", "DejaVuSans-Bold"):
    _file = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{_name}.ttf")
    pdfmetrics.registerFont(TTFont(_name, _file))


def write_pdf(readings: Sequence[Reading], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    canvas = Canvas(str(path), A4)
    canvas.setTitle("BreastCAD reading")
    for reading in readings:
        canvas.setFont("DejaVuSans-Bold", 15)
        canvas.drawString(_MARGIN, A4[1] - 52, "BreastCAD second reading")
        canvas.setFont("DejaVuSans", 9)
        canvas.drawRightString(A4[0] - _MARGIN, A4[1] - 52, NOTICE)
        _write(canvas, reading, _draw_pictures(canvas, reading, A4[1] - 68))
        canvas.showPage()
    canvas.save()


def _draw_pictures(canvas: Canvas, reading: Reading, top: float) -> float:
    """Each picture with its outlines; one or two get a heatmap too. Returns where they end."""
    tiles = [(picture, 0.0) for picture in reading.pictures[:_MOST_PICTURES]]
    if len(tiles) <= 2:
        tiles += [(picture, 0.55) for picture, _ in tiles if picture.heat is not None]
    if not tiles:
        return top
    columns = 2 if len(tiles) <= 4 else 4
    rows = -(-len(tiles) // columns)
    width, height = _WIDTH / columns, 280 if rows == 1 else 215
    for place, (picture, heat) in enumerate(tiles):
        x, y = _MARGIN + place % columns * width, top - (place // columns + 1) * height
        image = Image.fromarray(draw_overlay(reading, picture, heat))
        image.thumbnail((1000, 1000))
        canvas.rect(x, y + 14, width - 4, height - 16, stroke=0, fill=1)
        canvas.drawImage(
            ImageReader(image), x, y + 14, width - 4, height - 16, preserveAspectRatio=True
        )
        canvas.setFont("DejaVuSans", 7)
        words = "Grad-CAM (yellow is strongest) · " * bool(heat) + caption(picture)
        canvas.drawString(x, y + 5, words[: int(width / 4)])
    return top - rows * height


def _write(canvas: Canvas, reading: Reading, top: float) -> None:
    """In the largest type that keeps every word on the page."""
    for size in (10, 9, 8, 7, 6, 5, 4):
        lines = []
        for number, paragraph in enumerate(report_text(reading).splitlines()):
            font = "DejaVuSans-Bold" if number < 2 else "DejaVuSans"
            breakable = " ".join(
                part for word in paragraph.split() for part in textwrap.wrap(word, 60)
            )
            lines += [(font, line) for line in simpleSplit(breakable, font, size, _WIDTH)]
        if len(lines) * size * 1.5 < top - _MARGIN:
            break
    for number, (font, line) in enumerate(lines):
        canvas.setFont(font, size)
        canvas.drawString(_MARGIN, top - 18 - number * size * 1.5, line)

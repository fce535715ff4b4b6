"""A reading as a matplotlib figure, for notebooks and papers."""

import io
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import matplotlib.figure
from matplotlib.patches import Polygon

from breastcad.imaging.scan import Floats, Scan
from breastcad.reading.result.record import Mark

_AMBER, _INCHES = "#ffb000", 4


class Panel(NamedTuple):
    scan: Scan
    marks: Sequence[tuple[int, Mark]]  # each with its finding's number
    heat: Floats | None


class Figure(matplotlib.figure.Figure):
    """It is outside pyplot, so it needs no display, and shows itself in Jupyter."""

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png", dpi=90)
        return png.getvalue()


def figure_of(panels: Sequence[Panel], title: str, footnote: str) -> Figure:
    """An image's map lies beside it if it is alone, and else below."""
    maps = 1 + any(panel.heat is not None for panel in panels)
    rows, columns = (1, maps) if len(panels) < 2 else (maps, len(panels))
    tallness = max((len(p.scan.pixels) / p.scan.pixels.shape[1] for p in panels), default=0.1)
    width = _INCHES / max(tallness, 1)
    figure = Figure((max(width * columns, 5), width * tallness * rows + 1), layout="constrained")
    figure.suptitle(textwrap.fill(title, round(11 * figure.get_figwidth())), parse_math=False)
    figure.supxlabel(footnote, fontsize=8)
    for place, (scan, marks, heat) in enumerate([*panels] * maps, 1):
        axes = figure.add_subplot(rows, columns, place)
        extent = (0, scan.pixels.shape[1], scan.pixels.shape[0], 0)
        axes.imshow(scan.shown, "gray", vmin=0, vmax=255, extent=extent)
        axes.set_axis_off()
        if place > len(panels):
            if heat is not None:
                axes.imshow(heat, vmin=0, vmax=1, alpha=0.6 * (3 * heat).clip(0, 1), extent=extent)
                axes.set_title("Grad-CAM", fontsize=9)
            continue
        axes.set_title(scan.name, fontsize=9, parse_math=False)
        for number, mark in marks:
            axes.add_patch(Polygon(mark.outline, fill=False, color=_AMBER))
            top = min(mark.outline, key=lambda point: point[1])
            axes.text(*top, str(number), color=_AMBER, weight="bold", va="bottom")
    return figure

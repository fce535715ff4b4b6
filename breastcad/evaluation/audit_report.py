"""An audit as a page of HTML, and its figures as CSV."""

import base64
import io
from typing import Any

import pandas as pd
from PIL import Image

from breastcad.birads import CATEGORY_ORDER
from breastcad.errors import BreastCADError
from breastcad.evaluation import plots
from breastcad.evaluation.audit import CARD, LESIONS, READINGS, Audit
from breastcad.evaluation.labelled import Labelled
from breastcad.export.overlay import draw_overlay
from breastcad.imaging.scan import Box
from breastcad.preprocessing.framing import Framing
from breastcad.preprocessing.reload import reloaded
from breastcad.reading.result.headline import percent
from breastcad.reading.result.reading import NOTICE, Picture
from breastcad.templating import render

_WORST, _THUMBNAIL = 9, 320


def audit_html(audit: Audit) -> str:
    models = [
        _about(str(model), own, audit) for model, own in audit.figures.groupby("model", sort=False)
    ]
    title = "BreastCAD audit"
    return str(
        render("audit.html", title=title, notice=NOTICE, models=models, left_out=audit.left_out)
    )


def _about(model: str, figures: pd.DataFrame, audit: Audit) -> dict[str, Any]:
    """What the page shows of one model, or of the difference between two."""
    shown = {
        str(name): {row.measure: _with_interval(row) for row in rows.itertuples()}
        for name, rows in figures.groupby("section", sort=False)
    }
    # These share their measures, so they stand side by side.
    columns = {name: shown.pop(name) for name in (READINGS, LESIONS, CARD) if name in shown}
    rows = audit.readings[audit.readings.model == model]
    about = {"name": model, "columns": columns, "sections": shown, "readings": len(rows)}
    if rows.empty:
        return about
    scored = rows.dropna(subset="malignant")
    cancer = scored.label == "malignant"
    worst = (scored.malignant - cancer).abs()[scored.called != cancer].nlargest(_WORST)
    return about | {
        "patients": rows.group.nunique(),
        "cancers": int((rows.label == "malignant").sum()),
        "summary": _summary(rows, columns[READINGS]),
        "categories": _categories(rows),
        "rated": rows.birads.notna().any(),
        "plots": _plots(scored) if len(scored) else "",
        "errors": [
            {"row": row, "score": percent(row.malignant), "rated": pd.notna(row.birads)}
            | _thumbnail(audit.labelled[row.Index])
            for row in scored.loc[worst.index].itertuples()
        ],
    }


def _summary(rows: pd.DataFrame, figures: dict[str, str]) -> list[str]:
    cancers, others = rows[rows.label == "malignant"], rows[rows.label != "malignant"]
    lines = [
        f"It flagged {int(cancers.called.sum())} of {len(cancers)} cancers, and "
        f"{int(others.called.sum())} of {len(others)} other cases."
    ]
    if area := figures.get("Malignant AUC"):
        lines.append(f"Its AUC for cancer is {area}.")
    if rows.suggested.notna().any():
        told = [
            int((x.suggested.map(CATEGORY_ORDER).astype(float) >= 4).sum())
            for x in (cancers, others)
        ]
        lines.append(
            f"It suggested a biopsy for {told[0]} of the cancers, and {told[1]} of the others."
        )
    return lines


def _categories(rows: pd.DataFrame) -> dict[str, tuple[list[str], list[list[object]]]]:
    """How often each suggested category met each truth, and each of the readers' categories."""
    tables = {}
    suggested = rows.suggested.fillna("none")
    for title, column in (("the truth", rows.label), ("the reader's", rows.birads)):
        if rows.suggested.notna().any() and column.notna().any():
            counts = pd.crosstab(suggested, column)
            cells = [[name, *own] for name, own in counts.iterrows()]
            tables[f"Suggested category against {title}"] = (["Suggested", *counts.columns], cells)
    return tables


def _with_interval(row: Any) -> str:
    if pd.isna(row.low) or row.low == row.high:  # every resample was alike, which proves nothing
        return f"{row.value:.3f}"
    return f"{row.value:.3f} ({row.low:.3f} to {row.high:.3f})"


def _thumbnail(case: Labelled) -> dict[str, str]:
    """The image that has the strongest mark, with its outlines."""
    reading = case.reading
    files = [image.file for image in reading.images]
    place = files.index(reading.marks[0].file) if reading.marks else 0
    image = reading.images[place]
    try:
        scan = reloaded(case.sources[place].path, image.file, image.frame, image.restored)
    except BreastCADError as error:
        return {"png": "", "words": str(error)}
    whole = Framing(Box(0, 0, *scan.pixels.shape[::-1]))
    drawn = Image.fromarray(draw_overlay(reading, Picture(scan, image.kind, image.view, whole)))
    drawn.thumbnail((_THUMBNAIL, _THUMBNAIL))
    png = io.BytesIO()
    drawn.save(png, "PNG")
    return {"png": base64.b64encode(png.getvalue()).decode(), "words": image.file}


def _plots(rows: pd.DataFrame) -> str:
    figure, (roc, reliability) = plots.panels(2)
    curves = {"malignant": (rows.label == "malignant", rows.malignant)}
    rated = rows[rows.birads.isin(CATEGORY_ORDER)]
    readers = {"readers": (rated.label == "malignant", rated.birads.map(CATEGORY_ORDER))}
    plots.plot_roc(roc, {"model": curves["malignant"]} | readers)
    plots.plot_reliability(reliability, curves)
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=100)
    return base64.b64encode(png.getvalue()).decode()

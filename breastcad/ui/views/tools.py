"""The panel's menu of rare tools: corrections, the patient, Move, and how the model decided."""

from typing import Any

from breastcad.calibration.decisions import BALANCED, point_label
from breastcad.cases import priors
from breastcad.export.prose import counted
from breastcad.export.text import capital
from breastcad.imaging import limits
from breastcad.reading.result.headline import percent
from breastcad.reading.result.reading import Reading
from breastcad.templating import render
from breastcad.ui.actions.on_images import CHOICES, NEW_PATIENT, NEW_VISIT
from breastcad.ui.state.open_case import OpenCase, OpenExamination
from breastcad.ui.state.open_list import PAGE, OpenList
from breastcad.ui.views.detail import detail_html, ensemble_html


def tools_html(tab: OpenList, own: OpenExamination) -> str:
    case, saved = tab.current, own.saved
    parts: dict[str, Any] = {"ensemble": "", "detail": "", "settings": {}, "filing": None}
    if case and case.breast and case.reading.pictures and not case.hidden:
        parts["ensemble"] = ensemble_html(case)
        parts["settings"] = _settings(case.worked)
        parts["detail"] = detail_html(case, tab.service.settings.data)
    if not saved.is_locked:
        removed = sorted(saved.members.keys() - saved.files.keys())
        parts["filing"] = {
            "images": [_image(case, name) for name in case.evidence.files] if case else [],
            "removed": [(own.id_of(name), name) for name in removed],
            "name": saved.patient.name,
            "date": own.date,
            "move": _move(tab, own),
        }
    return render("app/tools.html", **parts)


def _called(own: OpenExamination, file: str) -> str:
    return f"{capital(own.labels[file])} ({file})" if file in own.labels else file


def _image(case: OpenCase, name: str) -> dict[str, Any]:
    """The reader's word stands in a cell whatever was then read, so a cleared one stays cleared."""
    own = case.examination
    image = next((each for each in case.worked.images if each.file == name), None)
    values: dict[str, Any] = {"kind": image.kind, "view": image.view} if image else {}
    values |= {"side": case.worked.side} | own.saved.files[name].said
    cells = {
        cell: ({"": f"{cell}: –"} | {str(x): str(x) for x in choices}, values.get(cell) or "")
        for cell, choices in CHOICES.items()
        if cell != "view" or not image or image.view
    }
    scaled = name in case.worked.reader_scales
    return {"id": own.id_of(name), "name": _called(own, name), "cells": cells, "scaled": scaled}


def _move(tab: OpenList, own: OpenExamination) -> dict[str, Any]:
    """Its own images are ticked one by one, and another examination's all together."""
    with tab.store.reading() as database:
        near = priors.near(database, own.saved, limits.FILES_PER_CASE)
    every = {each.saved.id: each for each in (own, *map(tab.opened, near), *tab.rows)}
    titles = {key: f"{each.title} {each.date}".strip() for key, each in every.items()}
    others = {k: x for k, x in every.items() if k != own.saved.id and not x.saved.is_locked}
    visits = {x.saved.patient.id: (NEW_VISIT + key, x.title) for key, x in every.items()}
    return {
        "own": {own.id_of(name): _called(own, name) for name in own.saved.files},
        "others": {
            " ".join(map(each.id_of, each.saved.files)): f"{titles[key]}: {counted(count, 'image')}"
            for key, each in others.items()
            if (count := len(each.saved.files))
        },
        "targets": {
            "An examination": {own.saved.id: "This one"} | {key: titles[key] for key in others},
            "A new visit": {key: f"A new visit of {title}" for key, title in visits.values()},
            "Somebody else": {NEW_PATIENT: "A new patient"},
        },
        "is_long": tab.totals.examinations > PAGE,
    }


def _settings(reading: Reading) -> dict[str, object]:
    if not reading.thresholds:
        return {}
    points = {point: point_label(point) for point in reading.thresholds}
    if (site := reading.site.get("malignant")) and site.threshold is not None:
        points[BALANCED] = points.pop(site.point)
    # A worklist's point may be one that this case's model lacks, as a warning then says.
    points.setdefault(reading.chosen_point, f"{point_label(reading.operating_point)} (stand-in)")
    limit = percent(reading.thresholds[reading.operating_point])
    return {"points": points, "chosen": reading.chosen_point, "limit": limit}

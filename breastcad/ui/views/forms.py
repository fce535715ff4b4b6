"""The panel's two forms: the report, and the corrections to how the images were sorted."""

from typing import Any

from breastcad.birads import BREAST_FIELDS
from breastcad.cases import priors
from breastcad.export.report import IN_THE_READERS_WORDS, SECTIONS
from breastcad.export.signing import ADDENDUM, as_text, issued, version_of, why_another_frame
from breastcad.imaging import limits
from breastcad.imaging.scan import Side
from breastcad.reading.examination.examination import Breast
from breastcad.reading.sorting.visits import conflict_between
from breastcad.templating import render
from breastcad.ui.actions.on_examination import CHOICES, LONGEST_TEXT
from breastcad.ui.state.open_case import OpenCase, OpenExamination
from breastcad.ui.state.open_list import OpenList

_ANOTHER_PATIENT = " (another patient)"  # static/controls.js asks before it joins such an option


def report_html(tab: OpenList, own: OpenExamination, breast: Breast) -> str:
    assert tab.call is not None
    values, written = (
        breast.suggested_fields | breast.reader_fields,
        own.saved.work.texts(own.saved.id),
    )
    known = {
        k: v for x in breast.readings if x.modality for k, v in BREAST_FIELDS[x.modality].items()
    }
    whole, named = issued(tab.call, own.saved.fact("date")), tab.screen.named_in_pdf == own.saved.id
    hints = dict.fromkeys(IN_THE_READERS_WORDS, "In the place of the text below")
    sections = (*SECTIONS, *[ADDENDUM] * bool(whole.signature))
    return render(
        "app/report.html",
        fields=[(name, terms, values.get(name, "")) for name, terms in known.items()],
        sections=[(name, written.get(name, ""), hints.get(name, "")) for name in sections],
        longest=LONGEST_TEXT,
        text="" if own.hidden else as_text(whole, own.identity * named),
        can_name=bool(own.identity),
        named=named,
        to_sign="" if whole.is_signed else "Sign the addendum" if whole.signature else "Sign",
        version=version_of(tab.call, own.saved.fact("date")),
        warning=why_another_frame(tab.call),
        is_dicom=bool(own.saved.fact("study")),
    )


def sorting_html(tab: OpenList, own: OpenExamination) -> str:
    case, removed = tab.current, own.saved.members.keys() - own.saved.files.keys()
    count = len(case.breast.files) if case and case.breast else 0
    sides = {"": "Are of the…"} | {side.value: f"{side.name.lower()} breast" for side in Side}
    return render(
        "app/sorting.html",
        images=[_image(case, name) for name in case.evidence.files] if case else [],
        removed=[(own.id_of(name), name) for name in sorted(removed)],
        can_part=len(own.saved.files) > 1,
        patient=own.saved.fact("patient"),
        count=count,
        sides=count > 1 and sides,
        others={"": "Join with…"} | _joinable(tab, own),
    )


def _image(case: OpenCase, name: str) -> dict[str, Any]:
    """The reader's word stands in a cell whatever was then read, so a cleared one stays cleared."""
    image = next((each for each in case.worked.images if each.file == name), None)
    values: dict[str, Any] = {"kind": image.kind, "view": image.view} if image else {}
    values |= {"side": case.worked.side} | case.examination.saved.files[name].said
    cells = {
        cell: (
            {"": f"{cell}: –"} | {str(each): str(each) for each in choices},
            values.get(cell) or "",
        )
        for cell, choices in CHOICES.items()
        if cell != "view" or not image or image.view
    }
    scaled = name in case.worked.reader_scales
    return {"id": case.examination.id_of(name), "name": name, "cells": cells, "scaled": scaled}


def _joinable(tab: OpenList, own: OpenExamination) -> dict[str, str]:
    """Each is known by one of its files. A folder's examinations can be joined all at once."""
    with tab.store.reading() as database:
        sharing = priors.sharing_anything(database, own.saved, limits.FILES_PER_CASE)
    near = {each.saved.id: each for each in (*map(tab.opened, sharing), *tab.rows)}
    others = {str(x.saved.summary["position"]): x for key, x in near.items() if key != own.saved.id}
    strangers = {k for k, x in others.items() if conflict_between(own.saved.whose, x.saved.whose)}
    options = {
        key: f"{each.title} {each.date}".strip() + _ANOTHER_PATIENT * (key in strangers)
        for key, each in others.items()
    }
    folder = own.saved.fact("folder")
    beside = [key for key, each in others.items() if each.saved.fact("folder") == folder]
    if len(beside) > 1 and (sharing or len(near) == tab.totals.examinations):
        whole = f"All {len(beside)} others{' in this folder' * bool(folder)}"
        whole += _ANOTHER_PATIENT * (not strangers.isdisjoint(beside))
        return {" ".join(beside): whole} | options
    return options

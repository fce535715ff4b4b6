"""Lists in a store of the test's own, whose images are sorted for real and scored by no model."""

import shutil
from dataclasses import replace

import pytest

from breastcad.cases import backlog, files, lists, pictures
from breastcad.cases.lists import Purpose
from breastcad.cases.service import CaseService
from breastcad.cases.store import Store
from breastcad.imaging.collect import Source
from breastcad.reading import pipeline
from breastcad.reading.record import ImageFacts
from breastcad.reading.result import Picture, Reading
from breastcad.settings import Settings
from breastcad.ui import actions
from breastcad.ui.open_case import finding_key
from breastcad.ui.open_list import OpenList
from breastcad.ui.reader import Reader
from breastcad.ui.screen import Screen
from tests.export.made_up import RULES, lesion, mark
from tests.release.record import IMAGES

# The phantom that a file is, by the word in its name.
PHANTOMS = {"oval": "oval", "irregular": "irregular", "CC": "P1_L_CM_CC", "MLO": "P1_L_CM_MLO"}


@pytest.fixture
def groups_read(monkeypatch):
    """The names of the files of each group that has been read."""
    read = []

    def read_group(images, settings, heatmaps=True):
        read.append(names := [image.scan.name for image in images])
        found = replace(lesion(0.1 if "oval" in names[0] else 0.6), marks=(mark(names[0]),))
        return Reading(
            pipeline.common_name(names),
            images[0].kind.modality,
            side=images[0].side,
            model_name="made-up",
            images=tuple(ImageFacts(i.scan.name, i.kind, i.view, i.scan.frame) for i in images),
            candidates=(found,),
            rules=RULES,
            pictures=tuple(Picture(i.scan, i.kind, i.view, i.prepared.framing) for i in images),
        )

    for module in (pipeline, pictures):
        monkeypatch.setattr(module, "read_group", read_group)
    monkeypatch.setattr("breastcad.ui.viewer._signed_maps", lambda *_: {})
    monkeypatch.setattr("breastcad.ui.detail._similar_figures", lambda *_: "")
    return read


@pytest.fixture
def service(tmp_path, groups_read, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "not made yet"))
    return CaseService(Store(tmp_path / "store"), Settings.from_environment())


def source(name):
    word = next(word for word in PHANTOMS if word in name)
    return Source(IMAGES / f"{PHANTOMS[word]}.png", name)


def uploaded(folder, *names):
    folder.mkdir(exist_ok=True)
    return [str(shutil.copy(source(name).path, folder / name)) for name in names]


def settle(service):
    while backlog.read_a_round(service.store, service.settings):
        pass


def visit(service, owner="me", blind=False, purpose=Purpose.WORKLIST, has_key=False):
    """As after a reload: a page that remembers nothing."""
    return OpenList(service, purpose, Screen(), Reader(owner, "Dr A", blind, has_key=has_key))


def worklist(service, *names, **reader):
    tab = visit(service, **reader)
    tab.open(made := lists.create(service.store, tab.reader.owner, Purpose.WORKLIST, "List"))
    files.add(service.store, made, [source(name) for name in names])
    settle(service)
    return tab.afresh()


def drawn(tab):
    """As the page is after its events have run."""
    tab.afresh().note_use()
    tab = tab.afresh()
    tab.load(tab.hung_with(tab.current))
    return tab.afresh()


def case_of(tab, name):
    return next(c for c in tab.afresh().cases if name in [i.file for i in c.reading.images])


def event(case, verb, number=None, **more):
    finding = number and finding_key(case.reading.call.findings[number - 1])
    return {"case": case.id, "verb": verb, "finding": finding, **more}


def answer(tab, name, category, stage="first"):
    actions.apply(tab.afresh(), event(case_of(tab, name), "opinion", name=stage, value=category))

"""How release 83a4990 wrote `fixtures/83a4990/`. A later release never writes them again.

It uses that release's internals, so it runs only with a checkout of that commit on PYTHONPATH:
`python -P tests/release/record_83a4990.py`. Every image is a drawn phantom.
"""

import contextlib
import hashlib
import io
import json
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from breastcad.cases.lists import Purpose
from breastcad.imaging.collect import Source
from breastcad.models.specs import BackboneSpec
from breastcad.reading.pointer import evidence_of
from breastcad.ui.open_case import finding_key
from breastcad.ui.open_list import OpenList, Screen
from breastcad.ui.top_bar import Reader
from safetensors.torch import save

import breastcad
from breastcad import cli
from breastcad.calibration.site import write_site_calibration
from breastcad.cases import backlog, files, lists, study
from breastcad.cases.service import CaseService
from breastcad.cases.store import Store
from breastcad.evaluation.recalibrate import fit_site_calibration
from breastcad.imaging.load import load_scan
from breastcad.models import bundle
from breastcad.models.heads import Architecture, Heads
from breastcad.reading import loaded
from breastcad.settings import Settings
from breastcad.ui import actions, list_actions, worklist

IMAGES = Path(__file__).resolve().parent / "fixtures" / "images"
OUT = IMAGES.with_name("83a4990")
BROWSER = f"browser:{hashlib.sha256(b'1-2-3-4-5-6').hexdigest()}"  # of that token


def write_bundle():
    """Seeded random weights, with every part that format 2 added."""
    torch.manual_seed(0)
    shape = {"judges": "findings", "channels": [384, 384], "width": 8, "close_up": True}
    shape |= {"landmarks": 4, "descriptors": {"margin": ["circumscribed", "not circumscribed"]}}
    heads = Heads(Architecture(**shape))
    heads.likeness.axes[:, :4].normal_(0, 0.005)
    heads.likeness.landmarks[:, :4].normal_(0, 0.2)
    heads.likeness.weights.normal_()
    tensors = dict(torch.nn.ModuleList([heads]).state_dict())
    tensors["adapters.blocks.1.attn.proj.down"] = torch.randn(2, 384) / 10
    tensors["adapters.blocks.1.attn.proj.up"] = torch.randn(384, 2) / 10
    # Likeness has a column for each of 192 axes, which would make the file large.
    weights = save(
        {
            name: values.to(torch.float8_e4m3fn if name.endswith("axes") else torch.half)
            for name, values in tensors.items()
        }
    )
    card = bundle.open_bundle(bundle.ULTRASOUND, ()).card
    (check,) = card["must_beat_chance"]
    section, measure = check["section"], check["measure"]
    card |= {
        "version": "0002tiny",
        "sha256": hashlib.sha256(weights).hexdigest(),
        "intended_use": "A test of the format. Its weights are random, and its figure is borrowed.",
        "known_failures": [],
        "data": [],
        "examples": [],
        "backbones": [BackboneSpec("dinov2-s", 112, (1,)).to_dict()],
        "close_up": BackboneSpec("dinov2-s", 56, (1,)).to_dict() | {"tuned": True},
        "architecture": shape,
        "descriptors_shown": ["margin"],
        "metrics": {section: {measure: card["metrics"][section][measure]}},
    }
    (folder := OUT / "weights" / bundle.ULTRASOUND).mkdir(parents=True)
    (folder / bundle.WEIGHTS).write_bytes(weights)
    (folder / bundle.CARD).write_text(json.dumps(card, indent=1) + "\n")


def write_calibration(model):
    rng = np.random.default_rng(0)
    scores = rng.uniform(0.06, 0.9, 400)
    labels = np.where(rng.random(400) < scores**2, "malignant", "benign")
    table = {"model": model, "group": range(400), "label": labels, "marked": True}
    table = pd.DataFrame(table | {"malignant": scores, "abnormal": 0.95})
    write_site_calibration(fit_site_calibration(table, 0.9)[0], OUT / "site-calibration.json")


def write_clip(path):
    from pydicom import Dataset, uid

    cine = Dataset()
    cine.SOPClassUID, cine.Modality = uid.UltrasoundMultiFrameImageStorage, "US"
    frames = [load_scan(IMAGES / f"{name}.png").pixels for name in ("oval", "irregular")]
    cine.set_pixel_data(np.stack(frames), "MONOCHROME2", 8)
    cine.save_as(path, enforce_file_format=True)
    return path


def settle(service):
    while backlog.read_a_round(service.store, service.settings):
        pass


def act(tab, file, verb, number=None, **more):
    def find():
        return next(c for c in tab.afresh().cases if file in [i.file for i in c.reading.images])

    tab.afresh().load([find()])
    case = find()
    keys = [finding_key(listed) for listed in case.reading.call.findings]
    if verb == "join":
        more["value"] = keys[more["value"] - 1]
    finding = number and keys[number - 1]
    actions.apply(tab.afresh(), {"case": case.id, "verb": verb, "finding": finding, **more})


def correct(tab, file, cell, value):
    tab = tab.afresh()
    place = {"list": tab.stored.id, "file": tab.files[file].position}
    list_actions.apply(tab, {"verb": "correct", **place, "name": cell, "value": value})
    settle(tab.service)


def new_list(service, reader, name, sources):
    tab = OpenList(service, Purpose.WORKLIST, Screen(), reader)
    tab.open(made := lists.create(service.store, reader.owner, Purpose.WORKLIST, name))
    files.add(service.store, made, sources)
    settle(service)
    return tab.afresh()


def write_store(scratch):
    """Read by the release's own weights. Returns what it gave for each list."""
    service = CaseService(Store(OUT / "store"), Settings.from_environment())
    (scratch / "notes.png").write_text("not a picture")
    breast = {f"_L_CM_{view}.png": IMAGES / f"P1_L_CM_{view}.png" for view in ("CC", "MLO")}
    sources = [Source(IMAGES / name, name) for name in ("oval.png", "irregular.png")]
    sources += [Source(path, f"P{n}{end}") for n in (1, 2, 3) for end, path in breast.items()]
    sources += [Source(write_clip(scratch / "clip.dcm"), "clip.dcm")]
    sources += [Source(scratch / "notes.png", "notes.png")]
    tab = new_list(service, Reader(BROWSER, "Reader A", blind=True), "Понедельник", sources)
    for name, value in (("name", "Reader A"), ("mode", "True"), ("tab", "worklist")):
        service.store.prefer(BROWSER, name, value)
    answers = {"oval.png": "3", "irregular.png": "4b", "clip.dcm": "4a"}
    for file, category in (answers | {f"P{n}_L_CM_CC.png": "5" for n in (1, 2, 3)}).items():
        act(tab, file, "opinion", name="first", value=category)
    act(tab, "irregular.png", "opinion", name="final", value="4c")
    act(tab, "oval.png", "reject", 1)
    act(tab, "oval.png", "point", picture=0, box=[30, 150, 70, 190])
    outline = [[110, 80], [180, 80], [185, 140], [105, 135]]
    act(tab, "irregular.png", "redraw", 1, picture=0, outline=outline)
    act(tab, "irregular.png", "scale", picture=0, pixels=100, value="20")
    act(tab, "irregular.png", "term", 1, name="margin", value="spiculated")
    act(tab, "irregular.png", "term", 1, name="shape", value="")
    act(tab, "irregular.png", "term", 1, name="distance from the nipple", value="=3 cm")
    act(tab, "irregular.png", "field", name="side", value="right")
    act(tab, "clip.dcm", "frame", picture=0, value="1")
    act(tab, "P1_L_CM_CC.png", "field", name="background enhancement", value="mild")
    for file in ("P1_L_CM_CC.png", "P2_L_CM_CC.png"):
        act(tab, file, "split", 1)
    act(tab, "P2_L_CM_CC.png", "join", 1, value=2)
    act(tab, "oval.png", "operating point", value="high specificity")
    correct(tab, "oval.png", "patient", "Patient Ü")
    correct(tab, "P3_L_CM_MLO.png", "side", "R")  # which parts a case that has an opinion

    other = new_list(service, Reader("login:breastcad", "breastcad"), "Half read", sources[:1])
    other.note_use()
    act(other, "oval.png", "opinion", name="first", value="2")
    files.add(service.store, other.stored, sources[1:2])  # and left unread
    return {
        each.stored.name: {
            "results": [case.reading.to_dict() for case in each.cases],
            "worklist.csv": worklist.readings_csv(each),
            "opinions.csv": worklist.opinions_csv(each),
        }
        for each in (tab.afresh(), other.afresh())
    }


def write_study(scratch):
    """One reader has finished, one is in the middle of a case, and one has not begun."""
    shutil.copytree(IMAGES, scratch, dirs_exist_ok=True)
    rows = "oval.png,one,benign\nirregular.png,two,malignant\n"
    (scratch / "cases.csv").write_text(f"file,case,label\n{rows}")
    command = ["study", "create", str(scratch / "cases.csv"), "--out", str(OUT / "study")]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert cli.main([*command, "--readers", "reader1", "reader2", "reader3"]) == 0
    passwords = dict(line.strip().split(": ") for line in printed.getvalue().splitlines()[1:])
    service = CaseService(study.open_study(OUT / "study"), Settings.from_environment())
    for name, stages in (("reader1", ["first", "final"] * 2), ("reader2", ["first"])):
        tab = OpenList(service, Purpose.STUDY, Screen(), Reader(f"login:{name}", name, True))
        for number, stage in enumerate(stages):
            given = {"name": stage, "value": "4a", "suspicion": str(20 + 10 * number)}
            actions.apply(tab := tab.afresh(), {"case": tab.current.id, "verb": "opinion", **given})
    assert cli.main(["study", "analyse", str(OUT / "study"), "--out", str(scratch)]) == 0
    maps = evidence_of(breastcad.read_ultrasound(IMAGES / "oval.png"), 1)
    return {
        "passwords": passwords,
        "ratings.csv": (scratch / "ratings.csv").read_text("utf-8-sig"),
        "evidence of oval.png": maps["oval.png"][::24, ::24].astype(float).round(3).tolist(),
    }


def write_batches():
    for suffix in (".jsonl", ".csv"):
        calibration = ["--calibration", str(OUT / "site-calibration.json")]
        for name, options in (("batch", []), ("calibrated-batch", calibration)):
            out = OUT / f"{name}{suffix}"
            assert cli.main(["batch", str(OUT / "manifest.csv"), "--out", str(out), *options]) == 0
            out.with_name(f".{out.name}.lock").unlink(missing_ok=True)


def write_fixtures(scratch):
    def result():
        return breastcad.read_ultrasound(IMAGES / "irregular.png").to_dict()

    write_bundle()
    pinned = {"store": write_store(scratch)}
    os.environ["BREASTCAD_WEIGHTS"] = str(OUT / "weights")
    loaded._model.cache_clear()
    pinned |= {"bundle": result(), "study": write_study(scratch)}
    write_calibration(pinned["bundle"]["model"])
    (OUT / "manifest.csv").write_text("file\n../images/oval.png\n../images/irregular.png\n")
    write_batches()
    os.environ["BREASTCAD_CALIBRATION"] = str(OUT / "site-calibration.json")
    pinned["calibrated"] = result()
    (OUT / "pinned.json").write_text(json.dumps(pinned) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_fixtures(Path(folder))

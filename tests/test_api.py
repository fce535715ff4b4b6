"""The Python calls, as a researcher uses them in a notebook."""

import io
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pydicom
import pytest
import torch
from nbclient import NotebookClient
from PIL import Image

import breastcad
from breastcad.cli import main
from breastcad.imaging.kinds import Kind
from breastcad.imaging.load import load_scan
from breastcad.imaging.scan import Labels
from breastcad.models.bundles import bundle
from breastcad.reading import pipeline
from breastcad.reading.result.record import Finding, Probabilities
from tests.export.made_up import lesion, mark, ultrasound
from tests.forms import dicom, save
from tests.release.record import FIXTURES, IMAGES
from tests.shortcuts import phantom, quick  # noqa: F401

IN_MEMORY = {
    "array": lambda grey, _: grey,
    "floats from 0 to 1": lambda grey, _: grey / 255,
    "floats from 0 to 255": lambda grey, _: grey.astype(np.float32),
    "floats that overshoot 1": lambda grey, _: np.where(grey == 255, 1.1, grey / 255 - 0.001),
    "RGB, channels first": lambda grey, _: np.stack([grey] * 3),
    "64-bit integers": lambda grey, _: grey.astype(int),
    "12 bits": lambda grey, _: (grey * (4095 / 255)).round().astype(np.uint16),
    "RGB": lambda grey, _: np.dstack([grey] * 3),
    "a tensor, channels first": lambda grey, _: torch.from_numpy(grey.copy())[None] / 255,
    "PIL": lambda grey, _: Image.fromarray(grey).convert("RGB"),
    "a data set": lambda grey, tmp: pydicom.dcmread(save(dicom(grey, "US"), tmp / "a.dcm")),
    "bytes": lambda *_: (IMAGES / "irregular.png").read_bytes(),
    "a file": lambda *_: io.BytesIO((IMAGES / "irregular.png").read_bytes()),
}


@pytest.mark.parametrize("form", IN_MEMORY)
def test_an_image_in_memory_reads_as_its_file_does(form, quick, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "load_scan", as_phantom)
    image = IN_MEMORY[form](phantom(), tmp_path)
    for _ in range(2):  # a file object has been read to its end by then
        reading = breastcad.read_ultrasound(image)
        assert np.array_equal(reading.pictures[0].scan.pixels, phantom()) and reading.marks


def as_phantom(*given):
    """An array has no tag to say that it was drawn."""
    return replace(load_scan(*given), synthetic=True, tags=Labels(kind=Kind.ULTRASOUND))


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.zeros((300, 300), np.uint8), "blank"),
        (np.zeros((9, 300, 300)), "its shape is (9, 300, 300)"),
        (np.linspace(-1, 1, 90000).reshape(300, 300), "normalised"),
        (np.linspace(0, 1.5, 90000).reshape(300, 300), "reach 1.5"),
        (np.stack([phantom(), phantom()[:, ::-1], np.roll(phantom(), 50, 1)]), "three pictures"),
        (np.ones((300, 300), bool), "bool"),
        (io.StringIO("text"), "'rb'"),
        (b"%PDF-1.4 and so on", "PDF"),
    ],
)
def test_a_bad_one_is_refused_with_its_cause(image, cause):
    reading = breastcad.read_ultrasound(image)
    assert reading.status == "refused" and reading.message.startswith("image 1: ")
    assert cause in reading.message and "Not read" in reading._repr_html_()


def test_a_closed_picture_costs_only_its_own_row(phantoms):
    with Image.open(phantoms["irregular"]) as closed:
        pass
    table = breastcad.read_many([phantoms["oval"], closed], progress=False)
    assert list(table.status) == ["read", "refused"] and "closed" in table.message[1]


def test_made_up_names_raise_no_doubt_of_the_patient(phantoms):
    reading = breastcad.read_cesm(*(phantoms[view].read_bytes() for view in ("CM_CC", "CM_MLO")))
    assert len(reading.images) == 2 and "named_apart" not in reading.warning_kinds


def test_a_reading_is_pickled_whole_and_is_brief_in_a_list(phantoms):
    reading = breastcad.read_ultrasound(phantoms["irregular"])
    copy = pickle.loads(pickle.dumps(reading))
    assert copy.to_dict() == reading.to_dict() and copy.marks[0].finding == 1
    assert np.array_equal(copy.heatmaps["irregular.png"], reading.heatmaps["irregular.png"])
    assert f"irregular.png: BI-RADS {reading.category}, " in repr(copy) and len(repr(copy)) < 250


def test_the_title_gives_the_categorys_own_probability_and_not_a_possible_findings():
    possible = Finding((mark(x=120),), 0.5, Probabilities(0.45, 0.4))
    reading = ultrasound(lesion(0.05), possible)
    assert reading.probabilities["malignant"] == 0.4
    assert "BI-RADS 4a, 5% malignant" in repr(reading)


def test_a_column_of_paths_is_read_from_the_home_folder(phantoms, monkeypatch):
    breastcad.read_ultrasound(phantoms["oval"])  # the models are not in this home
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(phantoms["oval"].parent))
    column = pd.Series(["~/oval.png", "~missing.png"])
    for given in (column, column.to_numpy(), column.values):
        assert list(breastcad.read_many(given, progress=False).status) == ["read", "refused"]


@pytest.mark.parametrize(
    ("call", "given", "advice"),
    [
        ("read_many", np.zeros((3, 300, 300)), r"list\(stack\)"),
        ("read_many", pd.DataFrame({"file": ["a.png"]}), "one of its columns"),
        ("read_many", {"a": "a.png"}, "its values"),
        ("audit", pd.DataFrame({"file": ["a.png"]}), "to_csv"),
    ],
)
def test_a_container_that_could_be_misread_is_an_error(call, given, advice):
    with pytest.raises(TypeError, match=advice):
        getattr(breastcad, call)(given)


def test_a_reading_has_every_field_its_masks_and_a_figure(phantoms, tmp_path):
    odd = shutil.copy(phantoms["CM_CC"], tmp_path / "<i>$_{.png")
    with Image.open(odd) as cc, phantoms["CM_MLO"].open("rb") as mlo:
        reading = breastcad.read_cesm(cc, [mlo])
    assert all(hasattr(reading, name) for name in reading.to_dict())
    assert list(reading.masks) == [odd.name, "P1_L_CM_MLO.png"]
    for mask in reading.masks.values():
        assert mask.dtype == bool and mask.shape == (900, 560) and mask[360, 250]
        assert mask.mean() < 0.05
    assert len(reading.plot().axes) == 4 and len(reading.plot(heatmaps=False).axes) == 2
    assert "data:image/png" in (html := reading._repr_html_()) and "<i>" not in html


def test_many_images_give_a_table(phantoms, capsys):
    given = [phantoms["CM_CC"], phantoms["CM_MLO"], Image.open(phantoms["oval"]), b"nothing"]
    table = breastcad.read_many(given)
    assert list(table.case) == ["P1_L_CM", "oval.png", "image 4"]
    assert list(table.status) == ["read", "read", "refused"] and "3/3" in capsys.readouterr().err
    assert table.malignant[1] == breastcad.read_ultrasound(given[2]).probabilities["malignant"]


def test_an_audit_uses_masks_counts_patients_and_compares_two_models(phantoms, tmp_path):
    y, x = np.indices((460, 580))
    Image.fromarray(np.hypot((x - 290) / 95, (y - 185) / 52) < 1).save(tmp_path / "oval.png")
    Image.fromarray((x < 60) & (y > 400)).save(tmp_path / "corner.png")
    (manifest := tmp_path / "m.csv").write_text(
        "file,case,patient,label,mask\n"
        f"{phantoms['oval']},a,A,benign,oval.png\n"
        f"{phantoms['irregular']},b,B,malignant,corner.png\n"
        f"{phantoms['oval']},c,B,benign,\n"
    )
    models = ["ultrasound", str(FIXTURES / "tiny/ultrasound")]
    figures = breastcad.audit(manifest, model=models, cache=tmp_path)
    ours, theirs, paired = (
        rows.set_index(["section", "measure"]) for _, rows in figures.groupby("model", sort=False)
    )
    masks = ours.value["Against your masks"]
    assert masks["Top mark inside the mask"] == 0.5 and 0.42 < masks["Dice"] <= 0.5
    assert ours.n["Each patient, by her worst reading", "Malignant AUC"] == 2
    areas = [each.value["Each reading", "Malignant AUC"] for each in (ours, theirs)]
    assert paired.value["Paired, on the same readings", "Malignant AUC"] == areas[0] - areas[1]

    command = ["audit", str(manifest), "--out", str(tmp_path / "a.html")]
    assert main([*command, "--model", models[0], "--model", models[1]]) == 0
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "a.figures.csv"), figures)
    assert "Paired, on the same readings" in (tmp_path / "a.html").read_text("utf-8")


def test_an_audit_says_what_it_left_out_and_what_it_assumed(phantoms, tmp_path, capsys):
    Image.new("L", (580, 460)).save(tmp_path / "black.png")
    oval, irregular = phantoms["oval"], phantoms["irregular"]
    (manifest := tmp_path / "m.csv").write_text(
        "file,case,patient_id,label,mask\n"
        f"{oval},a,A,benign,{oval}\n{irregular},b,B,malignant,black.png\n"
        f"{oval},c,A,benign,gone.png\ngone.png,d,D,malignant,\n"
    )
    figures = breastcad.audit(manifest, model="cesm-recombined")
    notes = capsys.readouterr().err
    causes = ("no such file", "many greys", "all black", "The mask gone.png of")
    assert len(figures.attrs["left_out"]) == 4 and all(cause in notes for cause in causes)
    assert "'patient id' is not read as 'patient'" in notes and "3 of 3 readings name no" in notes
    assert "cesm-recombined scored no case" in notes

    copy = shutil.copytree(bundle.SHIPPED / "ultrasound", tmp_path / "ultrasound")
    with pytest.raises(breastcad.BreastCADError, match="can't be compared"):
        breastcad.audit(manifest, model=["ultrasound", copy])
    manifest.write_text(f"file,case,patient,label\n{oval},1,1,benign\n{irregular},2,2,malignant\n")
    breastcad.audit(manifest)
    assert "name no patient" not in capsys.readouterr().err
    manifest.write_text(f"file,label\n{oval},0\n{irregular},1\n")
    with pytest.raises(breastcad.BreastCADError, match="Row 2: '0' is not a label"):
        breastcad.audit(manifest)


def test_the_notebook_runs(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[1] / "docs/tour.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [each.get("data", {}) for cell in notebook.cells for each in cell.get("outputs", ())]
    assert any("image/png" in each for each in shown)
    assert sum("<table" in each.get("text/html", "") for each in shown) >= 3

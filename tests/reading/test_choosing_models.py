"""The papers' own models, and the ways in which any model is chosen."""

import json
import shutil

import numpy as np
import pytest

import breastcad
from breastcad.cli import main
from breastcad.errors import ModelError
from breastcad.export.pdf import write_pdf
from breastcad.export.text import report_text
from breastcad.models import bundle
from breastcad.reading.breakdown import breakdown
from breastcad.reading.stored import reading_from_json, reading_to_json


@pytest.fixture(scope="module")
def scan(phantoms):
    return breastcad.read_ultrasound(phantoms["irregular"], model="ultrasound-paper")


@pytest.fixture(scope="module")
def breast(phantoms):
    return breastcad.read_cesm(phantoms["DM_CC"], phantoms["DM_MLO"], model="cesm-paper")


@pytest.mark.parametrize(
    ("case", "classes", "members"),
    [
        ("scan", {"normal", "benign", "malignant"}, ["vit-b", "dinov2-s"]),
        ("breast", {"normal", "tumorous"}, ["resnet50", "densenet121"]),
    ],
)
def test_a_papers_model_gives_classes_a_spread_and_maps_but_no_outline(
    case, classes, members, request, tmp_path
):
    reading = request.getfixturevalue(case)
    result = json.loads(json.dumps(reading.to_dict()))
    assert result["classes"].keys() == classes == result["class_uncertainty"].keys()
    assert sum(result["classes"].values()) == pytest.approx(1, abs=1e-3)
    assert max(result["class_uncertainty"].values()) > 0
    assert result["marks"] == result["findings"] == [] and result["category"] is None
    assert any("Its own figures: " in each and "AUC" in each for each in result["warnings"])
    first, second = reading.pictures[0].member_heat.values()
    assert list(reading.pictures[0].member_heat) == members and not np.allclose(first, second)
    assert all(0.99 < heat.max() <= 1 for heat in reading.heatmaps.values())
    assert "Nothing is marked" not in report_text(reading)
    assert reading_from_json(reading_to_json(reading)).to_dict() == reading.to_dict()
    write_pdf([reading], tmp_path / "a.pdf")
    assert list(breakdown(reading, None).members) == members


def test_each_papers_model_answers_only_its_own_questions(scan, breast):
    assert scan.probabilities["malignant"] == scan.classes["malignant"]
    assert list(scan.to_dict()["birads_classes"]) == ["2", "3", "4", "5"]
    assert breast.probabilities is None and breast.to_dict()["birads_classes"] is None


def test_a_model_is_never_given_what_it_was_not_trained_for(phantoms):
    refused = breastcad.read_cesm(phantoms["CM_CC"], model="cesm-paper")
    assert refused.status == "refused" and "reads low-energy images" in refused.message
    both = breastcad.read_cesm([phantoms["CM_CC"], phantoms["DM_CC"]], model="cesm-low-energy")
    assert both.classes == breastcad.read_cesm(phantoms["DM_CC"]).classes
    boxed = breastcad.read_ultrasound(
        phantoms["oval"], box=(1, 1, 99, 99), model="ultrasound-paper"
    )
    assert "takes no box" in boxed.message
    for name, cause in (
        ("cesm-paper", "not read Ultra"),
        ("guard", "no reading"),
        ("x", "named x"),
    ):
        with pytest.raises(ModelError, match=cause):
            breastcad.read_ultrasound(phantoms["oval"], model=name)


def test_the_ensembles_parts_are_scored_by_themselves(phantoms):
    pair = breastcad.read_cesm(phantoms["CM_CC"], phantoms["CM_MLO"])
    parts = breakdown(pair, None)
    assert parts.fused == pytest.approx(pair.probabilities["malignant"], abs=1e-3)
    alone = breastcad.read_cesm(phantoms["CM_CC"]).probabilities["malignant"]
    assert parts.views["CC view"] == pytest.approx(alone, abs=1e-3)
    assert len(parts.passes) == 20 and np.shape(parts.attention) == (len(parts.tokens),) * 2
    scores = []
    for name in ("oval", "irregular"):
        lesion = breastcad.read_ultrasound(phantoms[name])
        scores.append(breakdown(lesion, lesion.call.findings[0]).members)
    assert all(scores[0][member] < scores[1][member] for member in ("whole image", "close-up"))


def test_the_models_are_listed_with_their_figures(weights, capsys):
    shutil.copytree(bundle.SHIPPED / "cesm-paper", weights / "mine")
    card = json.loads((weights / "mine/card.json").read_text("utf-8"))
    (weights / "mine/card.json").write_text(json.dumps(card | {"name": "mine"}))
    assert main(["models"]) == 0
    lines = capsys.readouterr().out.splitlines()
    named = [line for line in lines if " images" in line and not line.startswith(" ")]
    assert [line.partition(":")[0] for line in named] == [*bundle.NAMES[:-1], "mine"]
    assert sum("the default" in line for line in named) == 3
    assert all("AUC" in " ".join(lines[lines.index(line) + 1 :][:2]) for line in named)


def test_a_batch_is_read_again_by_another_model_of_its_modality(phantoms, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for name in ("oval", "DM_CC", "CM_CC"):
        shutil.copy(phantoms[name], folder)

    def models(*more):
        assert main(["batch", str(folder), "--out", str(tmp_path / "a.jsonl"), *more]) == 0
        rows = (tmp_path / "a.jsonl").read_text("utf-8").splitlines()
        return sorted(json.loads(row)["model"].split()[0] for row in rows)

    assert models() == ["cesm-recombined", "ultrasound"]
    assert models("--model", str(bundle.SHIPPED / "cesm-low-energy")) == [
        "cesm-low-energy",
        "ultrasound",
    ]
    assert models() == ["cesm-recombined", "ultrasound"]
    assert main(["read", "a.png", "--model", "ultrasound", "--model", "ultrasound-paper"]) == 2

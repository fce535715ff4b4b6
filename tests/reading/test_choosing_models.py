"""The ways in which a model is chosen, and what each part of it says."""

import json
import shutil

import numpy as np
import pytest

import breastcad
from breastcad.cli import main
from breastcad.errors import ModelError
from breastcad.models.bundles import bundle
from breastcad.reading.inference.breakdown import breakdown_of


def test_a_model_is_never_given_what_it_was_not_trained_for(phantoms):
    refused = breastcad.read_cesm(phantoms["CM_CC"], model="cesm-low-energy")
    assert refused.status == "refused" and "reads low-energy images" in refused.message
    both = breastcad.read_cesm([phantoms["CM_CC"], phantoms["DM_CC"]], model="cesm-low-energy")
    assert both.classes == breastcad.read_cesm(phantoms["DM_CC"]).classes
    for name, cause in (
        ("cesm-low-energy", "not read Ultra"),
        ("guard", "no reading"),
        ("x", "named x"),
    ):
        with pytest.raises(ModelError, match=cause):
            breastcad.read_ultrasound(phantoms["oval"], model=name)


def test_the_ensembles_parts_are_scored_by_themselves(phantoms):
    pair = breastcad.read_cesm(phantoms["CM_CC"], phantoms["CM_MLO"])
    parts = breakdown_of(pair, None)
    assert parts.fused == pytest.approx(pair.probabilities["malignant"], abs=1e-3)
    alone = breastcad.read_cesm(phantoms["CM_CC"]).probabilities["malignant"]
    assert parts.views["CC view"] == pytest.approx(alone, abs=1e-3)
    assert len(parts.passes) == 20 and np.shape(parts.attention) == (len(parts.tokens),) * 2
    scores = []
    for name in ("oval", "irregular"):
        lesion = breastcad.read_ultrasound(phantoms[name])
        scores.append(breakdown_of(lesion, lesion.call.findings[0]).members)
    members = ("whole image", "close-up", "second close-up")
    assert all(scores[0][member] < scores[1][member] for member in members)


def test_the_models_are_listed_with_their_figures(weights, capsys):
    shutil.copytree(bundle.SHIPPED / "cesm-low-energy", weights / "mine")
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
    assert main(["read", "a.png", "--model", "ultrasound", "--model", "ultrasound"]) == 2

"""A site's manifest continues a shipped bundle."""

import json
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import breastcad
from breastcad.evaluation.outlines import MaskError
from breastcad.imaging.kinds import Kind
from breastcad.imaging.phantoms import cesm_phantom, save_phantom, ultrasound_phantom
from breastcad.imaging.scan import View
from breastcad.reading.inference import loaded
from breastcad.settings import Settings
from breastcad.training import loop
from breastcad.training.cli import main
from breastcad.training.datasets.site import load_site
from breastcad.training.fitting.fit_classifiers import fit_ridge

SHORT = ["folds=2", "copies.altered=0", "localiser.epochs=2", "localiser.draws=16"]


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr("breastcad.evaluation.metrics.RESAMPLES", 50)
    monkeypatch.setattr("breastcad.training.datasets.site.FEWEST_PATIENTS", 4)


@pytest.fixture
def cases(tmp_path):
    """Rows for twelve patients' images. Only the ovals have a mask."""
    rows, (y, x) = [], np.indices((460, 580))
    Image.fromarray(np.hypot((x - 290) / 95, (y - 185) / 52) < 1).save(tmp_path / "oval.png")
    for seed in range(12):
        save_phantom(
            ultrasound_phantom(seed % 2 > 0, seed), tmp_path / f"{seed}.png", Kind.ULTRASOUND
        )
        label, mask = (("Benign", "oval.png"), ("Malignant", ""))[seed % 2]
        rows.append(
            {"file": f"{seed}.png", "patient": f"Secret{seed}", "label": label, "mask": mask}
        )
    return rows


def manifest(rows, folder):
    pd.DataFrame(rows).to_csv(path := folder / "ours.csv", index=False)
    return path


def train(recipe, data, out, *changes):
    options = [word for change in (*SHORT, *changes) for word in ("--set", change)]
    return main(["run", recipe, "--data", str(data), "--out", str(out), *options])


@pytest.mark.slow
def test_it_resumes_and_trains_an_ultrasound_bundle_that_the_app_loads(
    cases, tmp_path, weights, phantoms, capsys
):
    shipped = breastcad.read_ultrasound(phantoms["irregular"])
    loaded._model.cache_clear()
    short = ["tuning.epochs=2", "tuning.draws=8", "tuning.batch=8", "tuning.checkpoint_seconds=0"]
    short += ["outliner.draws=16", "copies.lesion_free=false", "copies.measured_share=0.2"]
    job = ("ultrasound-site", manifest(cases, tmp_path), weights / "ultrasound", *short)

    def stop_in_tuning(path, state, save=loop.save):
        save(path, state)
        if path.name.startswith("tuning"):
            raise KeyboardInterrupt

    with mock.patch.object(loop, "save", stop_in_tuning), pytest.raises(KeyboardInterrupt):
        train(*job)
    assert train(*job) == 0 and "tuning: resuming after epoch 1" in capsys.readouterr().out
    card = json.loads((weights / "ultrasound/card.json").read_text("utf-8"))
    assert card["continued_from"] == shipped.model and card["data"][0]["groups"] == 12
    assert "secret" not in "".join(p.read_text("utf-8") for p in weights.glob("*/*.[cj]s*")).lower()
    own = breastcad.read_ultrasound(phantoms["irregular"])
    assert own.model == f"ultrasound {card['version']}" != shipped.model and own.suspicious
    assert (own.marks[0].x, own.marks[0].y) == pytest.approx(
        (shipped.marks[0].x, shipped.marks[0].y), abs=25
    )
    assert train(*job) == 2 and "which the run starts from" in capsys.readouterr().err


@pytest.mark.slow
def test_it_trains_a_recombined_bundle_without_masks(tmp_path, weights, phantoms):
    rows = []
    for seed in range(8):
        pixels = cesm_phantom(Kind.RECOMBINED, View.CC, seed % 2 > 0, seed)
        save_phantom(pixels, tmp_path / f"{seed}.png", Kind.RECOMBINED)
        rows.append(
            {"file": f"{seed}.png", "view": "CC", "label": ("normal", "malignant")[seed % 2]}
        )
    assert train("cesm-site", manifest(rows, tmp_path), weights / "cesm-recombined") == 0
    card = json.loads((weights / "cesm-recombined/card.json").read_text("utf-8"))
    reading = breastcad.read_cesm(phantoms["CM_CC"])
    assert reading.model == f"cesm-recombined {card['version']}" and reading.marks


def test_one_picture_under_two_patients_is_one_group_and_bad_files_are_named(
    cases, tmp_path, capsys
):
    (tmp_path / "copy.png").write_bytes((tmp_path / "0.png").read_bytes())
    more = [{"file": name, "patient": name, "label": "benign"} for name in ("copy.png", "gone.png")]
    samples = load_site(
        manifest(cases + more, tmp_path), Kind.ULTRASOUND, Settings.from_environment()
    )
    assert samples[0].group == samples[-1].group and len({s.group for s in samples}) == 12
    assert "Left out: gone.png: there is no such file" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (None, "is missing"),
        (np.zeros((50, 200), bool), "200 × 50"),
        (np.ones((46, 58), bool), "black"),
    ],
)
def test_a_mask_that_cannot_be_right_stops_the_run(mask, cause, cases, tmp_path):
    (tmp_path / "oval.png").unlink()
    if mask is not None:
        Image.fromarray(mask).save(tmp_path / "oval.png")
    with pytest.raises(MaskError, match=cause):
        load_site(manifest(cases, tmp_path), Kind.ULTRASOUND, Settings.from_environment())


def test_a_judge_is_taught_to_ignore_a_change_that_predicts_the_label():
    noise = torch.randn(200, 2, generator=torch.Generator().manual_seed(0))
    truth = (torch.arange(200) % 2).float()
    vectors, calipers = noise + truth[:, None], torch.tensor([[0.0, 10.0]] * 200)
    plain = fit_ridge(vectors, truth, 1, torch.zeros(3))
    steady = fit_ridge(vectors, truth, 1, torch.zeros(3), irrelevant=calipers)
    assert plain[1] > 0.5 and abs(steady[1]) < 0.02 and steady[0] > 0.5

import json
import os
import subprocess
import sys
import time
from unittest import mock

import cv2
import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import breastcad
from benchmarks.server import free_port
from breastcad.imaging.kinds import Kind
from breastcad.imaging.phantoms import cesm_phantom
from breastcad.imaging.scan import View
from breastcad.models.bundles.bundle import open_bundle
from breastcad.models.papers.encoders import Encoder, Encoders
from breastcad.models.papers.heads import Dense, Network, head_named
from breastcad.training.cli import main
from breastcad.training.datasets.sample import DataError
from breastcad.training.datasets.ultrasound import load_ultrasound
from breastcad.training.papers.frozen import TunedEnd
from breastcad.training.recipe import read_recipe, recipe_names
from tests.training.runs import few_resamples, run, settings, stored  # noqa: F401

LABELS = ("Normal", "Benign", "Malignant")
TINY_CLOSE_UP = 'close_up={name="dinov2-s", size=56, taps=[1]}'
SMALL = ["--set", "networks.resnet101=resnet18", "--set", "size=64", "--set", "folds_to_run=1"]


def named_networks():
    recipes = [read_recipe(name) for name in ("cesm-ablations", "ultrasound-baselines")]
    return sorted(
        {r.networks.get(b, b) for r in recipes for m in r.models.values() for b in m.backbones}
    )


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    """Phantoms, laid out as the publisher's CDD-CESM unpacks."""
    root, rows, outlines = tmp_path_factory.mktemp("download"), [], []
    folders = {"DM": "Low energy images of CDD-CESM", "CM": "Subtracted images of CDD-CESM"}
    for patient in range(10, 28):
        label = LABELS[patient % 3]
        for view in list(View)[: 1 + patient % 2]:
            for tag, kind in (("DM", Kind.LOW_ENERGY), ("CM", Kind.RECOMBINED)):
                name, folder = f"P{patient}_L_{tag}_{view}", root / "PKG - CDD-CESM" / folders[tag]
                folder.mkdir(parents=True, exist_ok=True)
                pixels = cv2.resize(
                    cesm_phantom(kind, view, label != "Normal", patient), None, fx=2.5, fy=2.5
                )
                Image.fromarray(pixels).save(folder / f"{name}.jpg")
                rows.append([f"{name} ", "4$2", 1, "mass", label])
                if label != "Normal":
                    outlines.append(
                        [
                            f"{name}.jpg",
                            json.dumps({"name": "circle", "cx": 625, "cy": 900, "r": 110}),
                        ]
                    )
    columns = ["Image_name", "BIRADS", "Machine", "Tags", "Pathology Classification/ Follow up"]
    pd.DataFrame(rows, columns=columns).to_excel(
        root / "Radiology manual annotations.xlsx", sheet_name="all", index=False
    )
    table = pd.DataFrame(outlines, columns=["#filename", "region_shape_attributes"])
    table.to_csv(root / "Radiology_hand_drawn_segmentations_v2.csv", index=False)
    return root


def test_every_recipe_is_listed_and_the_baselines_are_all_there(capsys):
    assert main(["list"]) == 0 and len(capsys.readouterr().out.splitlines()) == len(recipe_names())
    assert all(read_recipe(name, quick=True) for name in recipe_names())
    assert len(read_recipe("ultrasound-baselines").models) == 8 + 6 + 7 + 1


@pytest.mark.slow
@pytest.mark.parametrize("name", named_networks())
def test_every_named_architecture_builds_and_steps(name, monkeypatch):
    # Drawing a transformer's weights a second time takes most of this test's time.
    monkeypatch.setattr("timm.layers.weight_init._trunc_normal_", lambda tensor, *_: tensor)
    size = 224 if any(word in name for word in ("swin", "beit", "dit")) else 96
    encoders = Encoders([Encoder(name, size, tune=3, random=True)])
    model = Network(encoders, Dense(encoders.widths, 3)).train()
    tuned = [p for p in encoders.parameters() if p.requires_grad]
    before = [p.clone() for p in tuned]
    loss = torch.nn.functional.cross_entropy(
        model(torch.rand(2, 1, size, size), None), torch.tensor([0, 2])
    )
    loss.backward()
    torch.optim.Adam(tuned).step()
    assert 0 < len(tuned) <= 9 and any(
        not torch.equal(a, b) for a, b in zip(before, tuned, strict=True)
    )


@pytest.mark.parametrize("name", ["deit_tiny_distilled_patch16_224", "beit_base_patch16_224"])
def test_a_transformer_gives_its_class_token(name):
    encoder, grey = Encoder(name, 224, random=True), torch.rand(1, 224, 224)
    tokens = encoder.network.forward_features((grey[:, None] - encoder.mean) / encoder.std)
    assert torch.equal(encoder(grey), tokens[:, 0])


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ("localiser.epoch=3", "localiser.epoch: no such setting"),
        ("folds=one", "folds: Input should be a valid integer"),
        ("precision=half", "'float32' or 'bfloat16'"),
        ("task=other", "needs a task"),
    ],
)
def test_a_misspelt_or_unfit_setting_is_named(change, fault, tmp_path, capsys):
    assert run("ultrasound", tmp_path, tmp_path, *settings(change)) == 2
    assert fault in capsys.readouterr().err


def test_breasts_table_is_found_in_a_folder_beside_its_images_and_needs_them(tmp_path):
    row = {"CaseID": 1, "Image_filename": "case001.png", "Classification": "benign"}
    row |= dict.fromkeys(("BIRADS", "Diagnosis", "Shape", "Margin", "Echogenicity"), "a")
    row |= {"Pixel_size": 0.01, "Posterior_features": "no"}
    for name in ("tables", "images"):
        (tmp_path / name).mkdir()
    pd.DataFrame([row]).to_excel(tmp_path / "tables/BrEaST-Lesions-USG-clinical-data-1.xlsx")
    with pytest.raises(DataError, match="none of its images, such as case001"):
        load_ultrasound(tmp_path)
    (tmp_path / "images/case001.png").touch()
    assert [sample.path for sample in load_ultrasound(tmp_path)] == [
        tmp_path / "images/case001.png"
    ]


def test_the_papers_fusion_has_its_full_width():
    head = head_named("transformer", [2048, 1024], read_recipe("cesm-paper").width)
    assert head.attention(torch.rand(3, 2, 3072)).shape == (3, 5, 5)
    assert sum(p.numel() for p in head.parameters()) == pytest.approx(28.6e6, rel=0.01)


def test_a_backbone_that_will_not_download_stops_the_run(download, tmp_path, capsys):
    with mock.patch("timm.create_model", side_effect=OSError):
        assert run("cesm-paper", download, tmp_path) == 2
    assert "--set networks.resnet101=NAME" in capsys.readouterr().err


@pytest.mark.parametrize("recipe", ["cesm-low-energy", "cesm-paper"])
def test_data_without_normals_stops_at_once(recipe, data, tmp_path, capsys):
    assert run(recipe, data / "cdd-cesm", tmp_path) == 2
    assert "no normal" in capsys.readouterr().err and not any(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "tune"), [("resnet18", 3), ("densenet121", 9)])
def test_a_tuned_end_on_cached_features_is_the_whole_network(name, tune):
    encoder, grey = Encoder(name, 64, tune, random=True), torch.rand(3, 64, 64)
    end = TunedEnd(encoder, 0).eval()
    features = end.frozen_features(grey)
    assert torch.allclose(end(features), encoder(grey), rtol=0.02, atol=0.01)
    end.train()(features).sum().backward()
    assert all((p.grad is not None) == p.requires_grad for p in encoder.parameters())


@pytest.mark.slow
def test_the_download_trains_a_low_energy_bundle_that_the_app_uses(download, phantoms, weights):
    small = settings("folds=2", "copies.altered=0", "precision=float32", "localiser.draws=160")
    small += settings("localiser={blocks=0, epochs=10, learning_rate=3e-3}")
    small += settings('backbones=[{name="resnet18", size=224, taps=[3]}]', TINY_CLOSE_UP)
    assert run("cesm-low-energy", download, weights / "cesm-low-energy", *small) == 0
    card = stored(weights / "cesm-low-energy", "card.json")
    # It has normal low-energy images, so the rate of false alarms on them is measured.
    marks = card["metrics"]["Marks, as the app shows them"]
    assert "Normal marked, per breast, CDD-CESM" in marks and "warnings" not in card
    reading = breastcad.read_cesm(phantoms["DM_CC"], phantoms["DM_MLO"])
    assert reading.probabilities["abnormal"] > 0.5
    assert (reading.marks[0].x, reading.marks[0].y) == pytest.approx((250, 360), abs=45)
    assert run("cesm-low-energy", download, weights / "cesm-low-energy", "--quick") == 2


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["ultrasound", "guard"])
def test_a_quick_run_writes_a_bundle_that_is_refused(recipe, data, weights):
    small = settings('backbones=[{name="dinov2-s", size=112, taps=[1]}]', TINY_CLOSE_UP)
    small += settings("localiser={blocks=1, draws=48}", "groups_each=4")
    if recipe == "guard":
        small = []
    assert run(recipe, data, weights / recipe, "--quick", *small) == 0
    assert stored(weights / recipe) and (weights / recipe / "plots.png").exists()
    with pytest.raises(breastcad.BreastCADError, match="--quick"):
        open_bundle(recipe, [weights])


@pytest.mark.slow
def test_the_ablations_report_every_model(download, tmp_path):
    assert (
        run(
            "cesm-ablations",
            download,
            tmp_path,
            "--quick",
            *SMALL,
            "--set",
            'models."E, 384 px".size=96',
        )
        == 0
    )
    metrics = stored(tmp_path)
    assert metrics.keys() == {*read_recipe("cesm-ablations").models, "E, fold 1"}
    assert {"ROC-AUC", "ECE", "NLL", "sensitivity at specificity 0.97", "ms per breast"} <= metrics[
        "E"
    ].keys()
    assert (tmp_path / "attention-and-grad-cam.png").exists()
    assert {"seed", "versions", "splits", "settings"} <= stored(tmp_path, "run.json").keys()


@pytest.mark.slow
def test_two_processes_resume_after_a_kill_as_if_unbroken(download, tmp_path):
    def start(out):
        command = [sys.executable, "-m", "training", "run", "cesm-paper", "--quick", *SMALL]
        command += ["--set", "loop.epochs=5", "--data", download, "--out", out]
        team = {
            "WORLD_SIZE": "2",
            "MASTER_ADDR": "127.0.0.1",
            "MASTER_PORT": str(free_port()),
            "OMP_NUM_THREADS": "1",
        }
        return [
            subprocess.Popen(
                command,
                env=os.environ | team | {"RANK": n, "LOCAL_RANK": n},
                stdout=subprocess.PIPE,
            )
            for n in "01"
        ]

    def finish(processes):
        printed = processes[0].communicate(timeout=300)[0].decode()
        assert [process.wait(60) for process in processes] == [0, 0]
        return printed

    finish(start(tmp_path / "whole"))
    killed = start(tmp_path / "broken")
    while not list(tmp_path.glob("broken/checkpoints/*.pt")):
        assert killed[0].poll() is None
        time.sleep(0.02)
    for process in killed:
        process.kill()
        process.communicate()
    assert "resuming after epoch" in finish(start(tmp_path / "broken"))
    whole, resumed = (
        pd.read_csv(tmp_path / name / "predictions.csv") for name in ("whole", "broken")
    )
    assert np.allclose(whole.probability, resumed.probability, atol=1e-3)
    assert stored(tmp_path / "whole", "run.json")["processes"] == 2

"""The shipped cards and the results page follow from the committed predictions."""

import json
import re
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import breastcad
from breastcad.calibration.decisions import Decisions
from breastcad.evaluation import metrics
from breastcad.imaging.kinds import Kind
from breastcad.models.bundles import bundle
from breastcad.reading.inference.loaded import load_model
from breastcad.settings import Settings
from breastcad.training.cards import decide, publish, start
from breastcad.training.cards.pages import pages
from breastcad.training.cesm import low_energy_figures, recombined_figures
from breastcad.training.cli import main
from breastcad.training.datasets.sample import Sample
from breastcad.training.features import PLAIN, encoded, load_items
from breastcad.training.guard import train as guard
from breastcad.training.recipe import Run, read_recipe
from breastcad.training.ultrasound import train, ultrasound_figures
from breastcad.training.ultrasound.rows import candidate_rows, image_row

ROOT = Path(__file__).parents[2]
SUMMARIES = {
    "ultrasound": lambda name: ultrasound_figures.summarise(
        predictions(name), candidates(name), card(name).normal_share
    ),
    "cesm-recombined": lambda name: recombined_figures.summarise(
        predictions(name), candidates(name)
    ),
    "cesm-low-energy": lambda n: low_energy_figures.summarise(predictions(n), candidates(n)),
    "guard": lambda name: guard.summarise(predictions(name)),
}
JUDGES = bundle.DEFAULTS


def predictions(name):
    return publish.read_predictions(bundle.SHIPPED / name / bundle.PREDICTIONS)


def candidates(name):
    return publish.read_predictions(bundle.SHIPPED / name / bundle.CANDIDATES)


def card(name):
    return bundle.open_bundle(name, ()).card


@pytest.mark.parametrize("name", SUMMARIES)
def test_every_figure_of_a_card_is_recomputed(name):
    found, stated = SUMMARIES[name](name), card(name).metrics
    assert found.keys() == stated.keys() and metrics.RESAMPLES == 1000
    for section, rows in stated.items():
        assert found[section] == {k: pytest.approx(v, abs=2e-3) for k, v in rows.items()}


@pytest.mark.parametrize("name", JUDGES)
def test_a_folds_calls_owe_nothing_to_its_own_labels(name):
    table, found = predictions(name).dropna(subset="malignant"), candidates(name)
    policy = start.policy_of(Run(name, read_recipe(name), Path(), Path(), False, Settings()))
    own = table.fold == 0
    scrambled = table.assign(label=table.label.mask(own, "malignant"))
    again, _ = decide.apply(decide.cross_fit(scrambled, found, policy)[:1], found)
    assert np.allclose(again.malignant, table.malignant[own], atol=1e-3)
    assert (again.marks == table.marks[own]).all()
    shipped = Decisions.from_dict(card(name).decisions).rules
    refitted = decide.fit_decisions(table, found, policy).rules
    assert shipped.operating_points == pytest.approx(refitted.operating_points, abs=1e-3)
    assert shipped.mark_from == pytest.approx(refitted.mark_from, abs=1e-3)


@pytest.mark.parametrize("name", JUDGES)
def test_no_score_counts_against_what_it_measures(name):
    fits = [card(name).decisions[key] for key in ("abnormal", "malignant_if_abnormal")]
    assert all(weight >= 0 for fit in fits for weight in fit["weights"].values())
    if name == "cesm-recombined":  # the page shows the fusion's attention, so it must count
        assert fits[0]["weights"]["fusion_abnormal"] > 0 < fits[1]["weights"]["fusion_malignant"]


def test_a_card_calls_an_image_as_the_app_does(real, tmp_path):
    model = load_model("ultrasound", Settings.from_environment())
    names = ("case011", "case021", "case209")
    samples = [Sample("", name, real(name), Kind.ULTRASOUND, "benign", name) for name in names]
    wanted = {sample: [PLAIN] for sample in samples}
    items = load_items(wanted, model.bundle.card.preprocessing)
    items = encoded(items, model.ensemble.backbones, tmp_path, "")
    table = pd.DataFrame(map(image_row, items))
    rows = (candidate_rows(model.ensemble, item, checked=True, heatmaps=True) for item in items)
    found = pd.DataFrame(row for own, _ in rows for row in own)
    called, _ = decide.apply([(table, model.decisions)], found)
    for row in called.itertuples():
        reading = breastcad.read_ultrasound(real(row.name))
        assert row.malignant == pytest.approx(reading.probabilities["malignant"], abs=2e-3)
        assert (row.marks, row.deferred) == (len(reading.marks), reading.defer)


def test_every_figure_in_the_readme_is_a_cards():
    stated = {
        f"{row['value']:{form}} ({row['low']:{form}} to {row['high']:{form}})"
        for name in bundle.NAMES
        for rows in card(name).metrics.values()
        for row in rows.values()
        for form in (".3f", ".2f", ".0%")
        if row["low"] is not None
    }
    quoted = re.findall(
        r"[\d.]+%? \([\d.]+%? to [\d.]+%?\)", (ROOT / "README.md").read_text("utf-8")
    )
    assert len(quoted) >= 10 and set(quoted) <= stated


@pytest.mark.parametrize("name", bundle.NAMES)
def test_no_patient_crosses_a_fold_and_no_file_is_large(name):
    table = predictions(name)
    table = table[table.kind != "wrong"] if name == "guard" else table
    within = ["experiment", "group"] if "experiment" in table else "group"
    assert (table.groupby(within).fold.nunique(dropna=False) == 1).all()
    assert all(path.stat().st_size < 10_000_000 for path in (bundle.SHIPPED / name).iterdir())


@pytest.mark.parametrize("name", ["cesm-recombined", "cesm-low-energy", "guard"])
def test_no_example_was_trained_on(name):
    splits = json.loads((bundle.SHIPPED / name / "run.json").read_text("utf-8"))["splits"]
    kept_out = splits["kept out as examples"]
    assert kept_out and not predictions(name).group.isin(kept_out).any()


def test_each_ultrasound_model_is_kept_from_what_it_is_judged_on(monkeypatch):
    folds = {"case011": 0, "case002": 0, "case003": 1, "case010": 1, "elsewhere": 1}
    samples = [
        Sample(
            "" if name == "elsewhere" else "BrEaST", name, Path(), Kind.ULTRASOUND, "benign", name
        )
        for name in folds
    ]
    items = [mock.Mock(sample=sample) for sample in samples]
    run = Run("a", read_recipe("ultrasound"), Path(), Path(), False, Settings())

    def trained_on(training, *_):
        return {item.sample.name for item in training.items}

    monkeypatch.setattr(train, "fit_tensors", trained_on)
    monkeypatch.setattr(train.Study, "_test", staticmethod(trained_on))
    study = train.Study(run, samples, folds, items, [], None)
    assert study.fit_served() == {"case002", "case003", "elsewhere"}
    assert study.test_fold(0) == {"case003", "case010", "elsewhere"}
    assert study.test_set("BrEaST") == {"elsewhere"}
    assert card("ultrasound").examples == run.recipe.examples


def test_refitting_a_cesm_bundle_moves_its_rules_and_keeps_its_version(tmp_path, monkeypatch):
    monkeypatch.setattr(metrics, "RESAMPLES", 10)
    own = shutil.copytree(bundle.SHIPPED / "cesm-recombined", tmp_path / "own")
    assert (
        main(["refit", "cesm-recombined", "--out", str(own), "--set", "deferred_share=0.05"]) == 0
    )
    before, after = card("cesm-recombined"), card(str(own))
    deferred = after.metrics["Deferral, at the balanced point"]["Cases deferred"]["value"]
    assert deferred == pytest.approx(0.05, abs=0.02) and after.version == before.version
    assert after.decisions["abnormal"] == before.decisions["abnormal"]
    assert main(["refit", "cesm-low-energy", "--out", str(own)]) == 2


@pytest.mark.slow
def test_refitting_ultrasound_calls_every_trial_again(tmp_path, monkeypatch):
    monkeypatch.setattr(metrics, "RESAMPLES", 2)
    own = shutil.copytree(bundle.SHIPPED / "ultrasound", tmp_path / "own")
    assert main(["refit", "ultrasound", "--out", str(own), "--set", "mark_from=0.02"]) == 0
    before, after = predictions("ultrasound"), publish.read_predictions(own / bundle.PREDICTIONS)
    assert list(after) == list(before) and card(str(own)).version != card("ultrasound").version
    for column in ("marks", "unseen_marks"):
        assert after[column].sum() > before[column].sum()
    for column in ("spread", "boxed"):
        assert np.allclose(after[column], before[column], atol=1e-3, equal_nan=True)


def test_the_pages_of_results_are_current():
    assert all((ROOT / path).read_text("utf-8") == text for path, text in pages().items())

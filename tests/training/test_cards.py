"""The shipped cards and the results page follow from the committed predictions."""

import json
from pathlib import Path

import numpy as np
import pytest

from breastcad.calibration.decisions import Decisions
from breastcad.evaluation import metrics
from breastcad.models import bundle
from training.shipped import cesm_figures, decide, guard, publish, ultrasound_figures

SUMMARIES = {
    "ultrasound": ultrasound_figures.summarise,
    "cesm-recombined": cesm_figures.summarise,
    "cesm-low-energy-marks": cesm_figures.summarise,
    "guard": guard.summarise,
}


def predictions(name):
    return publish.read_predictions(bundle.SHIPPED / name / bundle.PREDICTIONS)


@pytest.mark.parametrize("name", SUMMARIES)
def test_every_figure_of_a_card_is_recomputed(name):
    found, stated = SUMMARIES[name](predictions(name)), bundle.open_bundle(name).card["metrics"]
    assert found.keys() == stated.keys() and metrics.RESAMPLES == 1000
    for section, rows in stated.items():
        assert found[section] == {k: pytest.approx(v, abs=2e-3) for k, v in rows.items()}


@pytest.mark.parametrize(
    ("name", "task"), [("ultrasound", "ultrasound"), ("cesm-recombined", "cesm")]
)
def test_a_folds_probabilities_owe_nothing_to_its_own_labels(name, task):
    table = predictions(name)
    own = table.fold == 0
    scrambled = table.assign(label=table.label.mask(own, "malignant"))
    assert np.allclose(
        decide.cross_fit(scrambled, task).malignant[own], table.malignant[own], atol=1e-3
    )
    shipped = Decisions.from_dict(bundle.open_bundle(name).card["decisions"])
    assert shipped.operating_points == pytest.approx(
        decide.fit_decisions(table, task).operating_points, abs=1e-3
    )


@pytest.mark.parametrize("name", SUMMARIES)
def test_no_patient_crosses_a_fold_and_no_example_was_trained_on(name):
    table = predictions(name)
    table = table[table.kind != "wrong"] if name == "guard" else table
    assert (table.groupby("group").fold.nunique() == 1).all()
    kept_out = json.loads((bundle.SHIPPED / name / "run.json").read_text("utf-8"))["splits"][
        "kept out as examples"
    ]
    assert kept_out and not table.group.isin(kept_out).any()
    assert all(path.stat().st_size < 10_000_000 for path in (bundle.SHIPPED / name).iterdir())


def test_the_results_page_is_current():
    assert (Path(__file__).parents[2] / "docs/results.md").read_text(
        "utf-8"
    ) == publish.results_page()

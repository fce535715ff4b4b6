"""Fit a bundle's calibration and rules again from its stored out-of-fold scores."""

import json
from dataclasses import asdict, replace
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from breastcad.calibration.decisions import Decisions
from breastcad.errors import BreastCADError
from breastcad.imaging.kinds import Kind
from breastcad.models.bundles import bundle
from breastcad.training import bundles
from breastcad.training.cards import decide, publish, start
from breastcad.training.cesm import low_energy_figures, recombined_figures
from breastcad.training.recipe import Run
from breastcad.training.schema import ModelRecipe
from breastcad.training.ultrasound import trials, ultrasound_figures

Refitted = tuple[pd.DataFrame, pd.DataFrame, Figure, dict[str, Any]]  # with the card's changes
_OF_THE_PASSES = ["spread", "logit_spread"]  # the passes themselves are not stored


def refit(run: Run[ModelRecipe]) -> None:
    opened = bundle.open_bundle(str(run.out.absolute()), ())
    if opened.card.recipe != run.name or not (run.out / bundle.CANDIDATES).exists():
        raise BreastCADError(f"{run.out} holds no scores from a run of the recipe {run.name}.")
    table, candidates = (
        publish.read_predictions(run.out / name) for name in (bundle.PREDICTIONS, bundle.CANDIDATES)
    )
    again = _ultrasound if opened.kind is Kind.ULTRASOUND else _mammograms
    table, candidates, figure, changes = again(run, opened, table, candidates)
    stored = json.loads((run.out / bundle.CARD).read_text("utf-8"))
    bundles.withdraw(run)
    publish.write_table(run, bundle.PREDICTIONS, table)
    publish.write_table(run, bundle.CANDIDATES, candidates)
    figure.savefig(run.out / bundle.FIGURES, dpi=90)
    run.write_json(bundle.CARD, stored | changes | {"format": bundle.FORMAT})


def _mammograms(
    run: Run[ModelRecipe], opened: bundle.Bundle, table: pd.DataFrame, candidates: pd.DataFrame
) -> Refitted:
    """Only the rules change, so the version stays, and with it a site's calibration."""
    policy = start.policy_of(run)
    table, candidates = decide.apply(decide.cross_fit(table, candidates, policy), candidates)
    table, candidates = publish.as_stored(table), publish.as_stored(candidates)
    rules = decide.fit_decisions(table, candidates, policy).rules
    decisions = replace(Decisions.from_dict(opened.card.decisions or {}), rules=rules)
    if opened.kind is Kind.LOW_ENERGY and not policy.start:
        metrics = low_energy_figures.summarise(table, candidates)
        figure = low_energy_figures.plot(table)
    else:
        metrics = recombined_figures.summarise(table, candidates)
        figure = recombined_figures.plot(table, candidates)
    return table, candidates, figure, {"decisions": asdict(decisions), "metrics": metrics}


def _ultrasound(
    run: Run[ModelRecipe], opened: bundle.Bundle, before: pd.DataFrame, candidates: pd.DataFrame
) -> Refitted:
    if not (run.out / trials.FILE).exists():
        raise BreastCADError(f"{run.out} has no {trials.FILE}, so it must be trained again.")
    policy = start.policy_of(run)
    others = publish.read_predictions(run.out / trials.FILE)
    images = before[before.columns[: list(before).index("fold") + 1]]  # the calls come after that
    table, candidates = trials.with_calls(images, candidates, others, policy)
    table[_OF_THE_PASSES] = before[_OF_THE_PASSES]
    table, candidates = publish.as_stored(table), publish.as_stored(candidates)
    changes = trials.fitted_details(table, candidates, policy)
    weights = (run.out / bundle.WEIGHTS).read_bytes()
    changes["version"] = bundles.version_of(weights, changes["decisions"])
    changes["known_failures"] = run.recipe.card.known_failures
    return table, candidates, ultrasound_figures.plot(table), changes

"""Fit calibration and thresholds on out-of-fold scores, and apply them fold by fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from breastcad.birads import COMBINABLE
from breastcad.calibration.decisions import (
    BALANCED,
    EDITION,
    SENSITIVE,
    SPECIFIC,
    Decisions,
    Rules,
    reader_terms,
    stretches,
)
from breastcad.calibration.logistic import Logistic, logit, sigmoid
from breastcad.evaluation import metrics
from breastcad.models.scores import CNN, LIKENESS
from breastcad.training.cards import figures
from breastcad.training.cards.calls import called, shown, weighed
from breastcad.training.datasets.sample import DataError
from breastcad.training.fitting.balance import GROWTH

_LIKELY = 0.5  # the P(lesion) from which an ultrasound candidate is marked, whatever its risk
CANCERS_FOR_98 = 250  # fewer, and the threshold would rest on under five missed cancers
FEWEST_NORMALS = 30  # with fewer, a continued model keeps its starting point's idea of normal
_CURVE_FIRMNESS = 0.3
_SITE_CURVE_FIRMNESS = 2.0  # a site has too few cancers at low risk to bend it
_FINDING_SCORES = (
    ("presence", "linear_abnormal", "scene_abnormal", "close_up_abnormal"),
    ("linear_malignant", "scene_malignant", "close_up_malignant", LIKENESS, CNN),
)
# A breast's scores are too alike for a few hundred breasts to weigh, so they are mixed by rule.
# The fusion's are the linear head's, corrected, so the linear head's are not used again.
_BREAST_BLENDS = (
    {"presence": 1.0, "fusion_abnormal": 0.5},
    {"presence": 1.0, "vote": 1.0, "fusion_malignant": 1.0},
)


@dataclass(frozen=True)
class Policy:
    """A recipe's choices about calling cases."""

    benign_worth: float
    deferred_share: float  # of the cases, for lying near the threshold
    marked_share: float = 0.0  # of the CESM cancers
    mark_from: float = 0.0  # in ultrasound, the risk of cancer that earns a faint candidate a mark
    further_from: float = 0.0  # as Rules has it
    cnn_share: float = 0.0  # of an ultrasound finding's logit of malignancy
    normal_share: float | None = None  # of each set, in calibrating; None: the data's own
    normal_or_tumorous: bool = False  # as Rules has it
    start: Decisions | None = None  # those of the bundle that a run continues from


def case_weights(cases: pd.DataFrame, normal_share: float | None) -> pd.Series:
    """Weights that make that share of each set normal, if it has enough normal cases.

    Small sets count for more, or the largest one's scanner would set the scale for all.
    """
    if normal_share is None:
        return pd.Series(1.0, cases.index)
    normal, sizes = cases.label == "normal", cases.groupby("source").label.transform("size")
    normals = normal.groupby(cases.source).transform("sum")
    own = (normal_share / normals).where(normal, (1 - normal_share) / (sizes - normals))
    weights = own.where((normals >= FEWEST_NORMALS) & (normals < sizes), 1 / sizes) * sizes**GROWTH
    return weights / weights.mean()


def prevalence(cases: pd.DataFrame, policy: Policy) -> dict[str, float]:
    """The case mix that the probabilities are calibrated at."""
    cases = cases[cases.scored]
    weights = case_weights(cases, policy.normal_share)
    truths = {"abnormal": cases.label != "normal", "malignant": cases.label == "malignant"}
    return {k: round(float(np.average(truth, weights=weights)), 3) for k, truth in truths.items()}


def fit_decisions(cases: pd.DataFrame, candidates: pd.DataFrame, policy: Policy) -> Decisions:
    cases, start, whole = cases[cases.scored], policy.start, "presence" in cases
    normal, cancer = cases.label == "normal", cases.label == "malignant"
    if cancer.all() or not cancer.any() or (cases.label.nunique() < 3 and not start):
        raise DataError("Too few cases: calibration needs normal, benign and malignant ones.")
    cases = cases.assign(weight=case_weights(cases, policy.normal_share))
    if whole:
        rows = cases.assign(real=~normal)
        fits = [partial(fit_blend, blend) for blend in _BREAST_BLENDS]
    else:
        rows = candidates.dropna(subset="real").merge(cases[["name", "label", "weight"]])
        fits = [partial(fit_rising, list(rows.filter(names))) for names in _FINDING_SCORES]
        if CNN in rows and not start:
            fits[1] = partial(_fit_with_cnn, policy.cnn_share)
    lesions = rows[rows.real > 0].drop_duplicates("name")  # an image's label is of its main lesion
    lesions = figures.classed(lesions)
    keeps_normal = start if normal.sum() < FEWEST_NORMALS else None
    earlier = (start.abnormal, start.malignant_if_abnormal) if start else (None, None)
    decisions = Decisions(
        keeps_normal.abnormal if keeps_normal else fits[0](rows, rows.real > 0, earlier[0]),
        fits[1](lesions, lesions.label == "malignant", earlier[1]),
        Rules({BALANCED: 0.5}, 0, policy.mark_from, None, policy.normal_or_tumorous),
        policy.benign_worth,
    )
    if not whole:
        curve = _curve(decisions.malignant_if_abnormal, lesions, start)
        decisions = replace(decisions, benign_from=_LIKELY, curve=curve)
    found = weighed(cases, candidates, decisions)
    rules = replace(decisions.rules, further_from=policy.further_from, edition=EDITION)
    if whole:
        mark_from = _mark_from(cases, found, policy.marked_share)
        rules = replace(
            rules, mark_from=keeps_normal.rules.mark_from if keeps_normal else mark_from
        )
    decisions = replace(decisions, rules=rules)
    # Normal ultrasound images are easy to clear, and would flatter a threshold's specificity.
    judged = figures.classed(cases if whole else cases[~normal])
    judged = called(judged.assign(birads=None), found, decisions).assign(birads=judged.birads)
    rules = _with_thresholds(rules, judged, policy.deferred_share)
    return replace(decisions, rules=rules if whole else _with_reader(rules, judged))


def _fit_with_cnn(share: float, lesions: pd.DataFrame, truth: pd.Series, _start: None) -> Logistic:
    """The transformers and the CNN are calibrated apart, and their logits are averaged.

    A joint fit would give the CNN little weight, as it sees only the hospitals of the training
    sets, where the tuned close-up is at home. The CNN is there for the others.
    """
    names = [name for name in _FINDING_SCORES[1] if name in lesions and name != CNN]
    rest, cnn = fit_rising(names, lesions, truth), fit_rising([CNN], lesions, truth)
    weights = {name: (1 - share) * weight for name, weight in rest.weights.items()}
    weights[CNN] = share * cnn.weights[CNN]
    return Logistic(weights, (1 - share) * rest.bias + share * cnn.bias)


def _curve(straight: Logistic, lesions: pd.DataFrame, start: Decisions | None) -> Logistic:
    """One line overstates low risks, so each stretch gets its own slope, near 1 unless shown."""
    parts = stretches(straight(dict(lesions)))
    centre = (start and start.curve) or Logistic(dict.fromkeys(parts, 1.0), 0.0)
    firmness = _SITE_CURVE_FIRMNESS if start else _CURVE_FIRMNESS
    truth = lesions.label == "malignant"
    return fit_rising(list(parts), lesions.assign(**parts), truth, centre, firmness)


def cross_fit(
    cases: pd.DataFrame, candidates: pd.DataFrame, policy: Policy
) -> Sequence[tuple[pd.DataFrame, Decisions]]:
    """Each fold's cases, with decisions that were fitted to the other folds' alone."""
    return [
        (rows, fit_decisions(cases[cases.fold != fold], candidates, policy))
        for fold, rows in cases.groupby("fold")
    ]


def apply(
    parts: Sequence[tuple[pd.DataFrame, Decisions]], candidates: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The cases with their calls, and their candidates with whether each is shown."""
    tables, found = [], []
    for cases, decisions in parts:
        own = weighed(cases, candidates, decisions)
        found.append(own.assign(shown=shown(cases, own, decisions)))
        tables.append(called(cases, own, decisions))
    return pd.concat(tables).sort_index(), pd.concat(found).sort_index()


def fit_rising(
    names: Sequence[str],
    rows: pd.DataFrame,
    truth: pd.Series,
    start: Logistic | None = None,
    toward_start: float = 30.0,
) -> Logistic:
    """A logistic fit with no negative weight: a score that can't help is left out, not reversed.

    It is shrunk toward nothing, or more firmly toward `start`.
    """
    design = np.column_stack([rows[list(names)], np.ones(len(rows))])
    outcome, weight = truth.to_numpy(float), rows.weight.to_numpy()
    centre = np.zeros(len(names) + 1)
    firmness = np.array([1.0] * len(names) + [0.0])
    if start:
        centre = np.array([*(start.weights[name] for name in names), start.bias])
        firmness = np.array([toward_start] * len(names) + [1.0])

    def cost(fit: np.ndarray) -> tuple[float, np.ndarray]:
        scores, pull = design @ fit, firmness * (fit - centre)
        loss = weight @ (np.logaddexp(0, scores) - outcome * scores) + pull @ (fit - centre) / 2
        return loss, design.T @ (weight * (sigmoid(scores) - outcome)) + pull

    bounds = [*[(0, None)] * len(names), (None, None)]
    *weights, bias = minimize(cost, centre, jac=True, bounds=bounds, tol=1e-12).x.tolist()
    return Logistic(dict(zip(names, weights, strict=True)), bias)


def fit_blend(
    blend: dict[str, float], rows: pd.DataFrame, truth: pd.Series, start: Logistic | None = None
) -> Logistic:
    """One slope for the scores' sum in those proportions, of which the first must be 1."""
    summed = rows.assign(blend=sum(share * rows[name] for name, share in blend.items()))
    earlier = Logistic({"blend": start.weights[next(iter(blend))]}, start.bias) if start else None
    fit = fit_rising(["blend"], summed, truth, earlier)
    return Logistic({name: share * fit.weights["blend"] for name, share in blend.items()}, fit.bias)


def per_patient(rated: pd.DataFrame) -> pd.DataFrame:
    """One row for each patient: the images' mean logit, and the worst category and label."""
    averaged = [name for name in ("malignant", "combined") if name in rated]
    patients = rated.assign(cancer=rated.label == "malignant").groupby("group")
    means = patients[averaged].agg(lambda column: float(sigmoid(logit(column).mean())))
    return means.join(patients[["cancer", "birads", "source", "fold"]].max()).reset_index()


def _mark_from(breasts: pd.DataFrame, found: pd.DataFrame, marked_share: float) -> float:
    """A CESM cancer counts as marked only by a mark that is on it."""
    found = found[found.name.isin(breasts.name[breasts.label == "malignant"])]
    best = (found.importance * found.hit.fillna(1)).groupby(found.name).max()
    wanted = metrics.threshold_for_sensitivity(best, marked_share)
    return wanted or float(best[best > 0].min())  # if too many are missed at any threshold


def _with_thresholds(rules: Rules, cases: pd.DataFrame, deferred_share: float) -> Rules:
    cancer, malignant = (cases.label == "malignant").to_numpy(), cases.malignant.to_numpy()
    points = {
        BALANCED: metrics.balanced_threshold(cancer, malignant),
        SPECIFIC: metrics.threshold_for_specificity(malignant[~cancer], 0.95),
    }
    if cancer.sum() >= CANCERS_FOR_98:
        # An unmarked cancer is never flagged, so it uses up some of the 2% that may be missed.
        flagged = (malignant * (cases.marks > 0))[cancer]
        least = max(metrics.threshold_for_sensitivity(flagged, 0.98), flagged[flagged > 0].min())
        points = {SENSITIVE: float(least)} | points
    rules = replace(rules, operating_points=points)
    distances = -rules.doubt(cases.abnormal, cases.malignant)
    return replace(rules, defer_within=float(np.quantile(distances, deferred_share)))


def _with_reader(rules: Rules, cases: pd.DataFrame) -> Rules:
    rated = cases[cases.birads.isin(COMBINABLE)]
    if rated.label.nunique() < 2:
        return rules
    patients = per_patient(rated.drop(columns="combined"))
    terms = reader_terms(patients.malignant, patients.birads.to_numpy(str))
    return replace(rules, with_reader=_in_order(Logistic.fit(terms, patients.cancer)))


def _in_order(fit: Logistic) -> Logistic:
    """A higher category must never lower the estimate, as it can when few patients have it."""
    weights = {k: max(w, 0.0) if k.startswith("at least") else w for k, w in fit.weights.items()}
    floor = -weights["at least 4"]
    for name in ("4a", "4b", "4c"):
        floor = weights[name] = min(max(weights[name], floor), weights["at least 5"])
    return Logistic(weights, fit.bias)

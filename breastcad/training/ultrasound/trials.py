"""From the candidates' out-of-fold scores to each image's calls, and to the card's figures.

A trial is one way of testing an image: as it is, altered, from a box, or by a model that saw none
of its set. A run and a refit both come here, so a refit needs no image.
"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from breastcad.calibration.decisions import BALANCED, Decisions
from breastcad.models.scores import CNN, SCORES
from breastcad.training.cards import decide
from breastcad.training.cards.calls import PASSES
from breastcad.training.features import CALIPERS, MIRRORED, MISSED_CALIPERS, TEST_DRAWN
from breastcad.training.ultrasound import ultrasound_figures

Parts = Sequence[tuple[pd.DataFrame, Decisions]]  # images, with the decisions that call them
FILE = "trials.csv"  # the candidates of every trial but the plain one
UNSEEN = "unseen"  # by a model that saw none of the image's set
BOXED = "boxed"  # from a loose box round the lesion
# The column for the probability in each trial of an altered image.
_ALTERED = {
    CALIPERS: "with_calipers",
    MISSED_CALIPERS: "with_missed_calipers",
    MIRRORED: "mirrored",
}
_OF_UNSEEN = (
    "malignant",
    "abnormal",
    "if_lesion",
    "marks",
    "category",
    "look_here",
    f"called at {BALANCED}",
)


def with_calls(
    images: pd.DataFrame, plain: pd.DataFrame, trials: pd.DataFrame, policy: decide.Policy
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each image's call and candidates, and its probability in each of the other trials.

    An image in a fold that was not tested has no call, and is there for its `unseen` probability.
    """
    of = {
        str(name): rows.drop(columns="trial").dropna(axis=1, how="all")
        for name, rows in trials.groupby("trial")
    }
    tested = images[images.name.isin(plain.name)]
    parts = decide.cross_fit(tested, plain, policy)
    called, candidates = decide.apply(parts, plain)
    for trial, column in _ALTERED.items():
        if trial in of:
            called[column] = _called_again(parts, of[trial]).malignant
    if TEST_DRAWN in of:
        drawn = _called_again(parts, of[TEST_DRAWN])
        called["drawn"], called["drawn_flagged"] = drawn.malignant, drawn[f"called at {BALANCED}"]
        called["drawing_named"] = called.name.map(of[TEST_DRAWN].groupby("name").drawn_on.max())
    if BOXED in of:
        called = called.join(_from_boxes(parts, of[BOXED]), on="name")

    def out_of_fold(found: pd.DataFrame) -> pd.DataFrame:
        return decide.apply(decide.cross_fit(tested, found, policy), found)[0]

    def left_out(found: pd.DataFrame) -> pd.DataFrame:
        sets = images[images.name.isin(of[UNSEEN].name)].groupby("source")
        fitted = [
            (rows, decide.fit_decisions(tested[tested.source != source], found, policy))
            for source, rows in sets
        ]
        return decide.apply(fitted, of[UNSEEN])[0]

    near = [name for name, score in SCORES.items() if score.reads != "whole image"]
    called["without_close_up"] = out_of_fold(_without_cnn(plain, near)).malignant
    if CNN in plain:
        called["without_cnn"] = out_of_fold(_without_cnn(plain)).if_lesion
    if UNSEEN in of:
        called = pd.concat([called, images.drop(called.index)]).sort_index()
        called = called.join(left_out(plain)[list(_OF_UNSEEN)].add_prefix(f"{UNSEEN}_"))
        if CNN in plain:
            called[f"{UNSEEN}_without_cnn"] = left_out(_without_cnn(plain)).if_lesion
    return called, candidates.drop(columns=PASSES, errors="ignore")


def fitted_details(
    table: pd.DataFrame, candidates: pd.DataFrame, policy: decide.Policy
) -> dict[str, Any]:
    """The parts of the card that follow from the policy."""
    called = table.dropna(subset="malignant")
    return {
        "decisions": asdict(decide.fit_decisions(called, candidates, policy)),
        "normal_share": policy.normal_share,
        "prevalence": decide.prevalence(called, policy),
        "metrics": ultrasound_figures.summarise(table, candidates, policy.normal_share),
    }


def _without_cnn(candidates: pd.DataFrame, scores: Sequence[str] = ()) -> pd.DataFrame:
    """Nor those other scores: one that is always 0 gets no weight in the calibration."""
    silenced = {name: 0.0 for name in scores if name in candidates}
    return candidates.assign(**silenced).drop(columns=[CNN, PASSES], errors="ignore")


def _called_again(parts: Parts, found: pd.DataFrame) -> pd.DataFrame:
    """The calls on the images that have those candidates, each by its own fold's decisions."""
    own = [(rows[rows.name.isin(found.name)], decisions) for rows, decisions in parts]
    return decide.apply([(rows, decisions) for rows, decisions in own if len(rows)], found)[0]


def _from_boxes(parts: Parts, boxed: pd.DataFrame) -> pd.DataFrame:
    """By name. A boxed place is a lesion, so the second calibration alone gives its probability."""
    own = ((boxed[boxed.name.isin(cases.name)], decisions) for cases, decisions in parts)
    judged = [rows.assign(boxed=fit.if_a_lesion(dict(rows))) for rows, fit in own]
    return pd.concat(judged).set_index("name")[["boxed", "box_dice", "click_dice"]]

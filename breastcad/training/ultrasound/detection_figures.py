"""The ultrasound card's figures on finding lesions: by the model, by a reader and by calipers."""

import pandas as pd

from breastcad.calibration.decisions import BALANCED
from breastcad.training.cards import figures
from breastcad.training.cards.figures import Section, share

_BIOPSIED = ("4a", "4b", "4c", "5")


def detection(rows: pd.DataFrame, suffix: str) -> Section:
    cancers, normal = rows[rows.label == "malignant"], rows[rows.label == "normal"]
    marked = rows.marks > 0
    section = {
        f"Cancers marked{suffix}": share(cancers, marked),
        f"Cancers with P(lesion) under a half{suffix}": share(cancers, rows.abnormal < 0.5),
        f"Lesions marked{suffix}": share(rows[rows.label != "normal"], marked),
    }
    if len(normal) < figures.FEWEST:
        return section
    return section | {
        f"Normal images marked{suffix}": share(normal, marked),
        f"Normal images flagged{suffix}": share(normal, rows[f"called at {BALANCED}"]),
        f"Normal images given a recommendation to biopsy{suffix}": share(
            normal, rows.category.isin(_BIOPSIED)
        ),
        f"Normal images deferred with 'look here'{suffix}": share(normal, rows.look_here),
    }


def left_out(rows: pd.DataFrame, suffix: str) -> Section:
    """The same, and the AUC, from the model that saw none of the rows' set."""
    own = rows.filter(regex="^unseen_").rename(columns=lambda name: name.removeprefix("unseen_"))
    own = own.join(rows[["group", "label"]])
    suffix += ", left out"
    judged = figures.cancer_auc(own[own.label != "normal"], "if_lesion")
    return detection(own, suffix) | {f"AUC if a lesion{suffix}": judged}


def pointing(lesions: pd.DataFrame, suffix: str) -> Section:
    if "boxed" not in lesions:  # no lesion had an outline
        return {}
    rows = lesions.dropna(subset="boxed")
    return {
        f"Dice from a loose box{suffix}": share(rows, rows.box_dice),
        f"AUC from a loose box{suffix}": figures.cancer_auc(rows, "boxed"),
        f"Dice from a click{suffix}": share(rows, rows.click_dice),
    }


def measuring(rows: pd.DataFrame, suffix: str) -> Section:
    lesions, normal = rows[rows.label != "normal"], rows[rows.label == "normal"]
    section = {
        f"Lesion images with a measured place{suffix}": share(lesions, rows.measured > 0),
        f"Of those, with one on a lesion{suffix}": share(lesions, rows.measured_hit),
    }
    if len(normal) >= figures.FEWEST:
        section[f"Normal images with a measured place{suffix}"] = share(normal, rows.measured > 0)
    return section


def marks(top: pd.DataFrame, suffix: str) -> Section:
    if "hit" not in top:
        return {}
    return {
        f"Top mark inside the mask, and shown{suffix}": share(top, top.hit * top.shown),
        f"Top candidate inside the mask, shown or not{suffix}": share(top, top.hit),
        f"Its outline's Dice{suffix}": share(top, top.dice),
    }


def false_marks(found: pd.DataFrame, suffix: str) -> Section:
    images = found.assign(false=found.shown & (found.real == 0)).groupby("name")
    counts = images.agg(group=("group", "first"), false=("false", "sum"))
    return {f"False marks per image that has a lesion{suffix}": share(counts, counts.false)}

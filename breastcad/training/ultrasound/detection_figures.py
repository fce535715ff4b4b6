"""The ultrasound card's figures on finding lesions: by the model, by a reader and by calipers."""

import numpy as np
import pandas as pd

from breastcad.calibration.decisions import BALANCED
from breastcad.evaluation.metrics import estimate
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
    falsely = normal[normal.marks > 0]
    return section | {
        f"Normal images marked{suffix}": share(normal, marked),
        f"Marks on a marked normal image{suffix}": estimate(np.mean, falsely.group, falsely.marks),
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
    return detection(own, suffix) | if_a_lesion(own[own.label != "normal"], suffix)


def if_a_lesion(rows: pd.DataFrame, suffix: str) -> Section:
    return {
        f"AUC if a lesion{suffix}": figures.cancer_auc(rows, "if_lesion"),
        f"The CNN's gain in that (paired){suffix}": figures.gain(rows, "if_lesion", "without_cnn"),
    }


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
        f"Dice of the outline that is judged{suffix}": share(top, top.dice),
        f"Dice of the outline that is shown{suffix}": share(top, top.get("redrawn_dice", top.dice)),
    }


def false_marks(found: pd.DataFrame, suffix: str) -> Section:
    images = found.assign(false=found.shown & (found.real == 0)).groupby("name")
    counts = images.agg(group=("group", "first"), false=("false", "sum"))
    return {f"False marks per image that has a lesion{suffix}": share(counts, counts.false)}


def drawings(rows: pd.DataFrame, suffix: str) -> Section:
    """What a random drawing does to an image's reading, beside its clean twin's."""
    section = {f"Clean images said to be drawn on{suffix}": share(rows, rows.said_drawn_on)}
    if "drawn" not in rows:
        return section
    rows = rows.dropna(subset="drawn")
    cancers, others = rows[rows.label == "malignant"], rows[rows.label != "malignant"]
    flag = rows.drawn_flagged - rows[f"called at {BALANCED}"]
    steady, named = (rows.drawn - rows.malignant).abs() <= 0.1, rows.drawing_named > 0
    return section | {
        f"Drawings that a warning names{suffix}": share(rows, named),
        f"Cancers that stay within 10 points{suffix}": share(cancers, steady),
        f"Cancers that lose their flag{suffix}": share(cancers, flag < 0),
        f"Cancers that lose it with no such warning{suffix}": share(cancers, (flag < 0) & ~named),
        f"Benign and normal images that gain a flag{suffix}": share(others, flag > 0),
        f"Benign and normal images that lose a flag{suffix}": share(others, flag < 0),
    }

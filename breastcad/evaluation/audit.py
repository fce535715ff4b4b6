"""How the models do on a hospital's own labelled cases, as a table of figures."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from breastcad.batch.manifest import print_note
from breastcad.birads import CATEGORY_ORDER
from breastcad.calibration.decisions import point_label
from breastcad.errors import ModelError
from breastcad.evaluation.labelled import (
    CALLED,
    SUBGROUP,
    Labelled,
    LeftOut,
    as_table,
    read_labelled,
)
from breastcad.evaluation.metrics import auc, auc_gain, calibration_slope, ece, estimate, mean
from breastcad.evaluation.outlines import MaskError, draw_outlines, listed_mask
from breastcad.imaging.load import PathLike, load_scan
from breastcad.models.bundles import bundle, catalogue
from breastcad.models.bundles.card import Estimate, Metrics
from breastcad.settings import Settings

Section = dict[str, Estimate | None]
COLUMNS = ("model", "section", "measure", "value", "low", "high", "n")
READINGS, LESIONS, CARD = "Each reading", "Without the normal cases", "On the model's card"
_MOST_SUBGROUPS, _MOST_NOTES = 12, 5
_CARD_AUC = {"Benign against malignant: AUC per image": "All sets", "AUC per breast": "malignant"}
_CARD_POINTS = ("Operating points, among lesions", "Operating points")


@dataclass(frozen=True, eq=False)
class Audit:
    figures: pd.DataFrame  # with COLUMNS
    labelled: Sequence[Labelled]
    readings: pd.DataFrame  # indexed by their places in `labelled`
    left_out: LeftOut


def run_audit(
    manifest: Path,
    models: Sequence[PathLike],
    encoding: str | None,
    folder: Path,
    settings: Settings,
) -> Audit:
    """Every case is read by each of the models that is for its modality, or else by the default."""
    cases: list[Labelled] = []
    left_out: dict[tuple[str, str], None] = {}
    cards: dict[str, Metrics] = {}
    for own in _rounds(models, settings):
        found, missing = read_labelled(manifest, encoding, folder, own, any_score=True)
        earlier = {each.reading.model for each in cases}  # a model may have been in the last round
        cases += [each for each in found if each.reading.model not in earlier]
        left_out |= dict.fromkeys(missing)
        cards |= {each.title: each.card.metrics for each in catalogue.in_use(own)}
    readings, sections = as_table(cases), {}
    for model, rows in (by_model := readings.groupby("model", sort=False)):
        outlines, unusable = _outlines([cases[place] for place in rows.index], manifest.parent)
        left_out |= dict.fromkeys(unusable)
        sections[model] = _sections(rows, cards[model]) | {"Against your masks": outlines}
    for (one, rows), (other, theirs) in itertools.combinations(by_model, 2):
        sections[f"{one} minus {other}"] = {"Paired, on the same readings": _paired(rows, theirs)}
    for case, why in itertools.islice(left_out, _MOST_NOTES):
        print_note(f"Left out {case}. {why}")
    if len(left_out) > _MOST_NOTES:
        print_note(f"{len(left_out) - _MOST_NOTES} more were left out; the result lists them.")
    for opened in (bundle.open_bundle(str(given), settings.weights) for given in models):
        if opened.title not in sections:
            print_note(f"{opened.name} scored no case. It reads {opened.kind} images.")
    figures = pd.DataFrame(_flat(sections), columns=list(COLUMNS))
    figures.attrs["left_out"] = list(left_out)
    return Audit(figures, cases, readings, list(left_out))


def _rounds(models: Sequence[PathLike], settings: Settings) -> Iterator[Settings]:
    """Settings that each choose at most one model of a modality, and between them all."""
    by_modality: dict[object, list[PathLike]] = {}
    titles: dict[str, PathLike] = {}
    for given in dict.fromkeys(models):
        opened = bundle.open_bundle(str(given), settings.weights)
        if (first := titles.setdefault(opened.title, given)) != given:
            raise ModelError(f"{first} and {given} are both {opened.title}, so can't be compared.")
        by_modality.setdefault(opened.kind and opened.kind.modality, []).append(given)
    for number in range(max(map(len, by_modality.values()), default=1)):
        yield settings.with_models(*(own[number % len(own)] for own in by_modality.values()))


def _flat(sections: Mapping[object, Mapping[str, Section]]) -> list[dict[str, object]]:
    return [
        {"model": model, "section": section, "measure": measure, **found}
        for model, own in sections.items()
        for section, measures in own.items()
        for measure, found in measures.items()
        if found
    ]


def _sections(rows: pd.DataFrame, card: Metrics) -> dict[str, Section]:
    normal = rows[rows.label == "normal"].dropna(subset="marked")
    sections = {
        READINGS: _discrimination(rows)
        | {
            "Normal cases marked": estimate(mean, normal.group, normal.marked.astype(float)),
            "Share deferred": estimate(mean, rows.group, rows.defer),
        },
        "Each patient, by her worst reading": _discrimination(_patients(rows)),
    }
    if rows.malignant.isna().any():
        return sections
    cancer = rows.label == "malignant"
    sections[READINGS] |= {
        "Calibration slope": estimate(calibration_slope, rows.group, cancer, rows.malignant),
        "Expected calibration error": estimate(ece, rows.group, cancer, rows.malignant),
    }
    if _CARD_POINTS[0] in card:  # an ultrasound card's figures are among lesions
        sections[LESIONS] = _discrimination(rows[rows.label != "normal"])
    return sections | {
        CARD: _stated(card, rows),
        "Beside the readers, on readings with a category from 1 to 5": _beside_the_readers(rows),
        "Subgroups": _subgroups(rows),
    }


def _discrimination(rows: pd.DataFrame) -> Section:
    found = {
        "Malignant AUC": _auc(rows, rows.malignant),
        "Abnormal AUC": estimate(auc, rows.group, rows.label != "normal", rows.abnormal),
    }
    for point, column in _points(rows).items():
        found |= _rates(rows, rows[column], f"{point_label(point)}: ")
    return found


def _patients(rows: pd.DataFrame) -> pd.DataFrame:
    order = pd.CategoricalDtype(["normal", "benign", "malignant"], ordered=True)
    columns = ["label", "abnormal", "malignant", "called", *_points(rows).values()]
    return rows.astype({"label": order}).groupby("group")[columns].max().reset_index()


def _stated(card: Metrics, rows: pd.DataFrame) -> Section:
    found = {
        "Malignant AUC": next((card[s].get(m) for s, m in _CARD_AUC.items() if s in card), None)
    }
    stated = next((card[section] for section in _CARD_POINTS if section in card), {})
    for point, rate in itertools.product(_points(rows), ("sensitivity", "specificity")):
        measure = f"{point_label(point)}: {rate}"
        # An earlier release's card has the point's stored name.
        found[measure] = stated.get(measure) or stated.get(f"{point}: {rate}")
    return found


def _beside_the_readers(rows: pd.DataFrame) -> Section:
    rated = rows[rows.birads.isin(CATEGORY_ORDER)]
    if rated.empty:
        return {}
    rank, cancer = rated.birads.map(CATEGORY_ORDER).astype(float), rated.label == "malignant"
    found = {"Readers: AUC": _auc(rated, rank)}
    found |= _rates(rated, rank >= 4, "Readers, at category 4 and above: ")
    found |= {f"Model: {name}": value for name, value in _discrimination(rated).items()}
    gain = estimate(auc_gain, rated.group, cancer, rated.malignant, rank)
    return found | {"The model's AUC minus the readers' (paired)": gain}


def _subgroups(rows: pd.DataFrame) -> Section:
    found: Section = {}
    for column in (name for name in rows if name.startswith(SUBGROUP)):
        if not 1 < rows[column].nunique() <= _MOST_SUBGROUPS:
            continue
        for value, part in rows.groupby(column):
            name = f"{column.removeprefix(SUBGROUP)}: {value}, "
            found |= {f"{name}malignant AUC": _auc(part, part.malignant)}
            found |= _rates(part, part.called, name)
            benign = part[part.label != "malignant"].dropna(subset="suggested")
            if benign.size:
                biopsied = benign.suggested.map(CATEGORY_ORDER).astype(float) >= 4
                measure = f"{name}benign lesions suggested for biopsy"
                found[measure] = estimate(mean, benign.group, biopsied)
    return found


def _outlines(cases: Sequence[Labelled], folder: Path) -> tuple[Section, LeftOut]:
    """An image with no mark has a Dice of 0. A mask that can't be used costs only its own."""
    rows, left_out = [], []
    for case in (each for each in cases if not each.reading.classification):
        reading = case.reading
        for image, source in zip(reading.images, case.sources, strict=True):
            if not (cell := case.masks.get(image.file)):
                continue
            shape = load_scan(source.path, image.file, image.frame).pixels.shape
            try:
                path = listed_mask(cell, folder, image.file, shape, case.label)
            except MaskError as error:
                left_out.append((f"the mask of {image.file}", str(error)))
                continue
            truth = draw_outlines(shape, [path], []) > 0
            if not truth.any():
                if case.label != "normal" and len(reading.images) == 1:  # else one view may miss it
                    left_out.append((f"the mask of {image.file}", "It is all black."))
                continue
            drawn, marks = reading.mask_on(image.file, shape), reading.numbered_marks(image.file)
            hits = [truth[min(m.y, shape[0] - 1), min(m.x, shape[1] - 1)] for _, m in marks]
            dice = 2 * (drawn & truth).sum() / (drawn.sum() + truth.sum())
            rows.append((case.patient, dice, any(hits[:1]), any(hits)))
    if not rows:
        return {}, left_out
    patients, *columns = zip(*rows, strict=True)
    names = ("Dice", "Top mark inside the mask", "Any mark inside the mask")
    figures = (estimate(mean, patients, each) for each in columns)
    return dict(zip(names, figures, strict=True)), left_out


def _paired(rows: pd.DataFrame, others: pd.DataFrame) -> Section:
    both = rows.merge(others, on=["case", "files", "group", "label"], suffixes=("", " other"))
    cancer, lesion = both.label == "malignant", both.label != "normal"
    flags = both.called.astype(float) - both["called other"].astype(float)
    return {
        f"{name.capitalize()} AUC": estimate(
            auc_gain, both.group, truth, both[name], both[f"{name} other"]
        )
        for name, truth in (("malignant", cancer), ("abnormal", lesion))
    } | {
        "Share of cancers flagged": estimate(mean, both.group[cancer], flags[cancer]),
        "Share of benign and normal cases flagged": estimate(
            mean, both.group[~cancer], flags[~cancer]
        ),
    }


def _points(rows: pd.DataFrame) -> dict[str, str]:
    """Each operating point of the model, and its column. A paper's model has only its call."""
    columns = [name for name in rows if name.startswith(CALLED) and rows[name].notna().all()]
    return {name.removeprefix(CALLED): name for name in columns} or {"predicted class": "called"}


def _auc(rows: pd.DataFrame, score: pd.Series) -> Estimate | None:
    return estimate(auc, rows.group, rows.label == "malignant", score.astype(float))


def _rates(rows: pd.DataFrame, called: pd.Series, prefix: str) -> Section:
    cancer = np.asarray(rows.label == "malignant")
    flags = called.to_numpy(bool)
    return {
        f"{prefix}sensitivity": estimate(mean, rows.group[cancer], flags[cancer]),
        f"{prefix}specificity": estimate(mean, rows.group[~cancer], ~flags[~cancer]),
    }

"""Read a hospital's labelled manifest into one table, for its audit or its calibration."""

from pathlib import Path

import pandas as pd
from tqdm import tqdm

from breastcad.batch.cases import read_case
from breastcad.batch.manifest import COLUMNS, LABELS, read_manifest
from breastcad.calibration.site import FEWEST_OF_EACH, Line, SiteCalibration
from breastcad.errors import BreastCADError

SUBGROUP = "by "  # the prefix of every column that the audit splits on


def read_labelled(
    manifest: Path, encoding: str | None = None
) -> tuple[pd.DataFrame, list[tuple[str, str]]]:
    """A row for each reading with a label and a probability; and the rest, with the reasons."""
    cases = read_manifest(manifest, encoding)
    if not any(cells["label"] for case in cases for cells in case.facts.values()):
        raise BreastCADError(f"{manifest.name} needs a 'label' column: {', '.join(LABELS)}.")
    rows, left_out = [], []
    for case in tqdm(cases, "Cases", disable=None):
        for reading in read_case(case):
            labels = case.told(reading, "label")
            if not reading.probabilities or not labels:
                lacks = "It has no label." if reading.probabilities else "It gives no probability."
                left_out.append((reading.case, reading.message or lacks))
                continue
            first = reading.pictures[0].scan
            cells = case.facts.get(first.name, {})
            own = {name: cell for name, cell in cells.items() if name not in COLUMNS}
            own |= {"side": reading.side or "", "BI-RADS": cells.get("birads", "")}
            rows.append(
                {
                    "case": reading.case,
                    "model": reading.model,
                    "group": cells.get("patient") or first.tags.patient or reading.case,
                    "label": max(labels, key=LABELS.index),
                    "called": reading.suspicious,
                    "defer": reading.defer,
                    **reading.probabilities,
                    **{SUBGROUP + name: str(cell) for name, cell in own.items() if cell},
                }
            )
    if not rows:
        raise BreastCADError(f"No case could be scored. The first: {': '.join(left_out[0])}")
    return pd.DataFrame(rows), left_out


def fit_site_calibration(table: pd.DataFrame) -> tuple[SiteCalibration, list[str]]:
    """A line for each probability that has enough patients, and the reasons for the rest."""
    calibration: SiteCalibration = {}
    skipped = []
    for model, rows in table.groupby("model"):
        truths = {"malignant": rows.label == "malignant", "abnormal": rows.label != "normal"}
        for name, truth in truths.items():
            has, lacks = rows.group[truth].nunique(), rows.group[~truth].nunique()
            try:
                if min(has, lacks) < FEWEST_OF_EACH:
                    raise BreastCADError(
                        f"too few cases: {has} {name} patients and {lacks} others, where "
                        f"{FEWEST_OF_EACH} of each are needed"
                    )
                line = Line.fit(rows[name], truth.to_numpy())
                calibration.setdefault(str(model), {})[name] = line
            except BreastCADError as error:
                skipped.append(f"{model}, {name}: {error}.")
    if not calibration:
        raise BreastCADError("\n".join(["No calibration was written.", *skipped]))
    return calibration, skipped

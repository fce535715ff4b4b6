"""Measure the models on labelled cases."""

import os
import tempfile
from pathlib import Path

import pandas as pd

from breastcad.api.arguments import Models, listed
from breastcad.evaluation.audit import run_audit
from breastcad.imaging.load import PathLike
from breastcad.settings import Settings


def audit(
    manifest: PathLike,
    *,
    model: Models = None,
    encoding: str | None = None,
    cache: PathLike | None = None,
) -> pd.DataFrame:
    """Measure the models on your own labelled cases, as `breastcad audit` does.

    Args:
        manifest: A CSV or XLSX manifest with a `label` column.
        model: A model's name or folder, or a list. Two of one modality are compared, case by case.
        encoding: Of a CSV manifest, such as "cp1250".
        cache: A folder in which to keep the scores, so that a second call reads no image again.

    Returns:
        A row for each figure: `model`, `section`, `measure`, `value`, its 95% interval from `low`
        to `high`, and `n`. `attrs["left_out"]` has each case that was not scored, and why.

    Raises:
        BreastCADError: The manifest, a model or a setting is missing or unfit.
    """
    if not isinstance(manifest, str | os.PathLike):
        raise TypeError("Give the manifest's path. Save a table with `to_csv(path, index=False)`.")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(cache or temporary)
        settings = Settings.from_environment()
        return run_audit(Path(*listed(manifest)), listed(model), encoding, folder, settings).figures

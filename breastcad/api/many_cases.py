"""Read many cases into a table."""

import os
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from breastcad.api.arguments import Images, Models, listed
from breastcad.batch.manifest import print_note, read_manifest
from breastcad.export.table import COLUMNS, table_row
from breastcad.imaging.gather.collect import collect
from breastcad.imaging.gather.in_memory import source_of
from breastcad.imaging.gather.unpacked import unpacking_folder
from breastcad.reading.case import cases_of_files, read_case
from breastcad.settings import Settings

_MANIFESTS = (".csv", ".tsv", ".txt", ".xlsx")


def read_many(
    images: Images, *, model: Models = None, encoding: str | None = None, progress: bool = True
) -> pd.DataFrame:
    """Read many patients' images, sorted into cases as `breastcad batch` sorts them.

    Args:
        images: A folder, a zip or a manifest; or a list of folders, zips and images, in any of the
            forms that `read_ultrasound` takes.
        model: A model's name or folder; or a list, with one for each modality.
        encoding: Of a CSV manifest, such as "cp1250".
        progress: Whether to show a progress bar.

    Returns:
        A row for each result, with the columns of a batch's CSV. A file that can't be read has a
        row whose `status` is "refused".

    Raises:
        BreastCADError: The manifest, a model or a setting is missing or unfit.
    """
    settings = Settings.from_environment().with_models(*listed(model))
    given = listed(images)
    if getattr(images, "ndim", 0) > 1:  # three grey images have the shape of one in colour
        raise TypeError("Give a list, and not an array: list(stack), or [image] for one.")
    paths = [each for each in given if isinstance(each, str | os.PathLike)]
    with unpacking_folder() as folder:
        if len(given) == len(paths) == 1 and Path(paths[0]).suffix.lower() in _MANIFESTS:
            cases = read_manifest(Path(paths[0]), encoding)
        else:
            held = [(n, x) for n, x in enumerate(given, 1) if not isinstance(x, str | os.PathLike)]
            sources = collect(paths, folder, note=print_note)
            cases = cases_of_files([*sources, *(source_of(x, n, folder) for n, x in held)])
        cases_read = (read_case(x, settings) for x in tqdm(cases, "Cases", disable=not progress))
        rows = [table_row(reading) for readings in cases_read for reading in readings]
    return pd.DataFrame(rows, columns=list(COLUMNS))

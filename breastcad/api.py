"""The Python calls. docs/python.md describes them."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm.auto import tqdm

from breastcad.errors import ModelError
from breastcad.imaging.gather.in_memory import GivenImage, is_one_image, source_of
from breastcad.imaging.kinds import Modality
from breastcad.imaging.load import PathLike
from breastcad.imaging.scan import Labels, View
from breastcad.models.bundles.catalogue import chosen
from breastcad.reading.pipeline import Boxes, read_together
from breastcad.reading.result.reading import Reading
from breastcad.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

Images = GivenImage | Iterable[GivenImage] | None
Models = PathLike | Sequence[PathLike] | None
_MANIFESTS = (".csv", ".tsv", ".txt", ".xlsx")


def read_ultrasound(
    *paths: GivenImage, frame: int | None = None, box: Boxes = None, model: PathLike | None = None
) -> Reading:
    """Read one lesion from the ultrasound images that show it.

    Args:
        *paths: One or more images or clips. Each is a path, a NumPy array, a PIL image, a pydicom
            data set, a file object or bytes.
        frame: The frame to read from a clip, counting from 1. The default is the one that shows a
            lesion most clearly.
        box: `(x0, y0, x1, y1)` round a lesion, in the upright original's pixels. That place is
            outlined and judged, whatever the model finds. With several images, give a list with a
            box or None for each.
        model: A name that `breastcad models` lists, or a bundle's folder. The default is our best.

    Returns:
        The reading. If any file can't be read, its `status` is "refused" and its `message` says
        why.

    Raises:
        BreastCADError: A model, the site calibration or a setting is missing or unfit.
    """
    given = [(image, Labels(Modality.ULTRASOUND)) for image in paths]
    return _read(given, Modality.ULTRASOUND, frame, box, model)


def read_cesm(
    cc: Images = None, mlo: Images = None, *, box: Boxes = None, model: PathLike | None = None
) -> Reading:
    """Read one breast from its contrast-enhanced mammograms.

    Args:
        cc: The craniocaudal view: one image, or a list with its low-energy and recombined images.
        mlo: The mediolateral oblique view, likewise. Either view may be left out.
        box: As for `read_ultrasound`, with the CC files first. That place is outlined and ranked.
        model: As for `read_ultrasound`.

    Returns:
        The reading. If any file can't be read, its `status` is "refused" and its `message` says
        why.

    Raises:
        BreastCADError: A model, the site calibration or a setting is missing or unfit.
    """
    views = ((View.CC, _listed(cc)), (View.MLO, _listed(mlo)))
    given = [(image, Labels(Modality.CESM, view=view)) for view, own in views for image in own]
    return _read(given, Modality.CESM, None, box, model)


def read_many(
    images: Images, *, model: Models = None, encoding: str | None = None, progress: bool = True
) -> "pd.DataFrame":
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
    import pandas as pd

    from breastcad.batch.manifest import print_note, read_manifest
    from breastcad.export.table import COLUMNS, table_row
    from breastcad.imaging.gather.collect import collect
    from breastcad.imaging.gather.unpacked import unpacking_folder
    from breastcad.reading.case import cases_of_files, read_case

    settings, given = Settings.from_environment().with_models(*_listed(model)), _listed(images)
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


def audit(
    manifest: PathLike,
    *,
    model: Models = None,
    encoding: str | None = None,
    cache: PathLike | None = None,
) -> "pd.DataFrame":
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
    from breastcad.evaluation.audit import run_audit

    with tempfile.TemporaryDirectory() as temporary:
        folder, settings = Path(cache or temporary), Settings.from_environment()
        return run_audit(Path(manifest), _listed(model), encoding, folder, settings).figures


def save_phantoms(folder: PathLike) -> list[Path]:
    """Draw the app's phantoms, to try the calls on where there is no real image.

    Args:
        folder: Where to write the PNG files. It is made if it is not there.

    Returns:
        Their paths: two ultrasound images, and both kinds and views of two breasts.
    """
    from breastcad.cases.examples import phantoms

    examples = (each for modality in Modality for each in phantoms(modality, Path(folder)))
    return list(dict.fromkeys(path for example in examples for path in example.paths))


def _read(
    given: Sequence[tuple[GivenImage, Labels]],
    modality: Modality,
    frame: int | None,
    box: Boxes,
    model: PathLike | None,
) -> Reading:
    settings = Settings.from_environment()
    if model and modality not in chosen(Settings(weights=settings.weights).with_models(model)):
        raise ModelError(f"The model {model} does not read {modality.traits.heading} images.")
    with tempfile.TemporaryDirectory(prefix="breastcad-") as folder:
        sources = [
            replace(source_of(image, number, Path(folder)), given=labels, frame=frame)
            for number, (image, labels) in enumerate(given, 1)
        ]
        return read_together(sources, modality, settings.with_models(model), box)


def _listed(given: object) -> list:
    if given is None:
        return []
    return [given] if is_one_image(given) else list(given)  # type: ignore[call-overload]

"""Files in, Readings out. The app, the commands and the Python calls all come through here.

Whatever needs torch is imported where it is first used, here and in the app, so that a bad file is
refused, and the page is up, without waiting for it.
"""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from breastcad.errors import RefusedError
from breastcad.imaging import limits
from breastcad.imaging.collect import Source
from breastcad.imaging.kinds import Modality
from breastcad.imaging.load import PathLike
from breastcad.imaging.scan import Labels, View
from breastcad.models.catalogue import model_for
from breastcad.reading.boxes import GivenBox, as_list, with_boxes
from breastcad.reading.failure import PassingFailure
from breastcad.reading.identify import Identified, identify
from breastcad.reading.result import Reading
from breastcad.reading.sorting import check_one_breast, sort_images, split_breasts
from breastcad.settings import Settings

Paths = PathLike | Sequence[PathLike] | None
Boxes = GivenBox | Sequence[GivenBox | None] | None


def cesm_sources(cc: Paths, mlo: Paths) -> list[Source]:
    views = ((View.CC, cc), (View.MLO, mlo))
    return [s for view, given in views for s in _sources(given, Labels(Modality.CESM, view=view))]


def read_together(
    sources: Sequence[Source], modality: Modality, settings: Settings, box: Boxes = None
) -> Reading:
    """One reading of files that the user says belong together; any bad file refuses it."""
    sources = _uniquely_named(sources)
    try:
        _check_count(sources)
        if box is not None:
            sources = with_boxes(sources, as_list(box))
        images = check_one_breast([identify(source, settings) for source in sources])
    except RefusedError as error:
        return Reading.refusal(case_name(sources), str(error), modality)
    return read_group(images, settings)


def read_breasts(sources: Sequence[Source], settings: Settings) -> list[Reading]:
    """One patient's mammograms, of either breast or both. A refused file gets its own result."""
    images, refusals = identify_all(sources, settings)
    try:
        breasts = split_breasts(images)
    except RefusedError as error:
        return [Reading.refusal(case_name(sources), str(error), Modality.CESM), *refusals]
    return [*(read_group(breast, settings) for breast in breasts), *refusals]


def read_study(
    sources: Sequence[Source], settings: Settings, same_lesion: bool = False, heatmaps: bool = True
) -> list[Reading]:
    """Sort one patient's files and read them. Each refused file gets a result of its own."""
    images, refusals = identify_all(sources, settings)
    groups = sort_images(images, same_lesion)
    return [*(read_group(group, settings, heatmaps) for group in groups), *refusals]


def identify_all(
    sources: Sequence[Source], settings: Settings
) -> tuple[list[Identified], list[Reading]]:
    try:
        _check_count(sources)
    except RefusedError as error:
        return [], [Reading.refusal(case_name(sources), str(error))]
    images, refusals = [], []
    for source in _uniquely_named(sources):
        try:
            images.append(identify(source, settings))
        except RefusedError as error:
            cause = error.__cause__
            passing = isinstance(cause, OSError) and not isinstance(cause, PermissionError)
            refusal = (PassingFailure if passing else Reading).refusal
            refusals.append(refusal(source.name, str(error), source.given.modality))
    return images, refusals


def read_group(images: Sequence[Identified], settings: Settings, heatmaps: bool = True) -> Reading:
    from breastcad.reading.cesm import read_breast
    from breastcad.reading.loaded import Model, load_any
    from breastcad.reading.pointer import with_boxes_on_breast
    from breastcad.reading.ultrasound import read_lesion

    sources, modality = [image.source for image in images], images[0].kind.modality
    case = case_name(sources)
    try:
        name, kind = model_for({image.kind for image in images}, settings)
        if kind.is_mammogram:
            images = sorted(images, key=lambda i: (i.kind is not kind, i.view is not View.CC))
        if not isinstance(model := load_any(name, settings), Model):
            from breastcad.reading.classes import read_classes

            return read_classes(case, images, model, settings, heatmaps)
        if modality is Modality.ULTRASOUND:
            return read_lesion(case, images, model, settings, heatmaps)
        return with_boxes_on_breast(read_breast(case, images, model, settings, heatmaps), sources)
    except RefusedError as error:  # of images or a box that the model does not read
        return Reading.refusal(case, str(error), modality)


def case_name(sources: Sequence[Source]) -> str:
    return common_name([source.name for source in sources])


def common_name(names: Sequence[str]) -> str:
    """A lone file's name, or the words that all the names begin with."""
    if len(names) < 2:
        return "".join(names)
    shared = os.path.commonprefix([str(PurePosixPath(name)) for name in names])
    cut = max(shared.rfind(separator) for separator in " _-/")
    return shared[:cut] if cut > 0 else " + ".join(names[:4])


def _sources(paths: Paths, given: Labels) -> list[Source]:
    listed: Iterable[PathLike] = [paths] if isinstance(paths, str | os.PathLike) else paths or ()
    return [Source(Path(path), Path(path).name, given) for path in listed]


def _check_count(sources: Sequence[Source]) -> None:
    if not sources:
        raise RefusedError("No image was given.")
    if len(sources) > limits.FILES_PER_CASE:
        raise RefusedError(
            f"There are {len(sources)} files, over the limit of {limits.FILES_PER_CASE} for one "
            "case. Use the worklist, or `breastcad batch`."
        )


def _uniquely_named(sources: Sequence[Source]) -> list[Source]:
    """Marks point at a file by its name, so two files called IM0001 must be told apart."""
    seen: Counter[str] = Counter()
    named = []
    for source in sources:
        seen[source.name] += 1
        again = seen[source.name] > 1
        named.append(
            replace(source, name=f"{source.name} ({seen[source.name]})") if again else source
        )
    return named

"""Files in, Readings out. The app, the commands and the Python calls all come through here."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from breastcad.errors import RefusedError
from breastcad.imaging import limits
from breastcad.imaging.gather.collect import Source
from breastcad.imaging.kinds import Modality
from breastcad.imaging.load import load_scan
from breastcad.reading import inference
from breastcad.reading.failure import PassingFailure
from breastcad.reading.result.reading import Reading
from breastcad.reading.sorting.boxes import GivenBox, as_list, with_boxes
from breastcad.reading.sorting.groups import check_one_breast, sort_images
from breastcad.reading.sorting.identified import Identified
from breastcad.reading.sorting.sources import in_examinations
from breastcad.settings import Settings

Boxes = GivenBox | Sequence[GivenBox | None] | None


def read_together(
    sources: Sequence[Source], modality: Modality, settings: Settings, box: Boxes = None
) -> Reading:
    """One reading of files that the user says belong together; any bad file refuses it."""
    sources = _uniquely_named(sources)
    try:
        _check_count(sources)
        if box is not None:
            sources = with_boxes(sources, as_list(box))
        sources = in_examinations(sources, stated=["one"] * len(sources))
        images = check_one_breast([identify(source, settings) for source in sources])
    except RefusedError as error:
        return Reading.refusal(case_name(sources), str(error), modality)
    return read_group(images, settings)


def read_study(
    sources: Sequence[Source], settings: Settings, same_lesion: bool = False, heatmaps: bool = True
) -> list[Reading]:
    """Sort one patient's files and read them. Each refused file gets a result of its own."""
    images, refusals = identify_all(sources, settings, same_lesion)
    groups = sort_images(images, same_lesion)
    return [*(read_group(group, settings, heatmaps) for group in groups), *refusals]


def identify_all(
    sources: Sequence[Source], settings: Settings, stated: bool = False
) -> tuple[list[Identified], list[Reading]]:
    """`stated` is whether the user has said that they belong together."""
    try:
        _check_count(sources)
    except RefusedError as error:
        return [], [Reading.refusal(case_name(sources), str(error))]
    if not all(source.examination for source in sources):
        sources = in_examinations(sources, True, ["one" * stated] * len(sources))
    images, refusals = [], []
    for source in _uniquely_named(sources):
        try:
            images.append(identify(source, settings))
        except RefusedError as error:
            cause = error.__cause__
            passing = isinstance(cause, OSError) and not isinstance(cause, PermissionError)
            refusal = (PassingFailure if passing else Reading).refusal
            refused = refusal(source.name, str(error), source.given.modality)
            refusals.append(replace(refused, examination=source.examination))
    return images, refusals


def identify(source: Source, settings: Settings) -> Identified:
    """A file that won't open is refused before any model is loaded."""
    if source.problem:
        raise RefusedError(source.problem)
    scan = load_scan(source.path, source.name, source.frame)
    if scan.frame_count > 1 and source.boxes and source.frame is None:
        raise RefusedError(f"{scan.name}: it is a clip, so say which frame the box is on.")
    return inference.identify_scan(source, scan, settings)


def read_group(images: Sequence[Identified], settings: Settings, heatmaps: bool = True) -> Reading:
    case = case_name([image.source for image in images])
    reading = inference.read_group(case, images, settings, heatmaps)
    return replace(reading, examination=images[0].source.examination)


def case_name(sources: Sequence[Source]) -> str:
    return common_name([source.name for source in sources])


def common_name(names: Sequence[str]) -> str:
    """A lone file's name, or the words that all the names begin with."""
    if len(names) < 2:
        return "".join(names)
    shared = os.path.commonprefix([str(PurePosixPath(name)) for name in names])
    cut = max(shared.rfind(separator) for separator in " _-/")
    return shared[:cut] if cut > 0 else " + ".join(names[:4])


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

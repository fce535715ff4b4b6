"""Files in, Examinations out. The commands, the node and the Python calls all come through here."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from breastcad.birads import most_pressing, parse_category
from breastcad.calibration.decisions import BALANCED
from breastcad.errors import RefusedError
from breastcad.imaging import limits
from breastcad.imaging.gather.collect import Source
from breastcad.imaging.kinds import Kind, Modality
from breastcad.imaging.load import load_scan
from breastcad.imaging.scan import Side
from breastcad.models.bundles import catalogue
from breastcad.reading import inference
from breastcad.reading.examination.examination import Examination, Facts, examine
from breastcad.reading.examination.opinions import FIRST, Recorded
from breastcad.reading.examination.pointing import point
from breastcad.reading.examination.work import SameLesion, Work
from breastcad.reading.failure import PassingFailure
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.record import READ
from breastcad.reading.result.renaming import common_name
from breastcad.reading.sorting.boxes import GivenBox, as_list, with_boxes
from breastcad.reading.sorting.groups import check_one_breast, sort_images
from breastcad.reading.sorting.identified import Identified, Progress
from breastcad.reading.sorting.sources import in_examinations
from breastcad.settings import Settings
from breastcad.two_at_once import two_at_once

Boxes = GivenBox | Sequence[GivenBox | None] | None


@dataclass(frozen=True)
class Request:
    """What a user says of their files, besides the boxes. It becomes the reader's work."""

    same_lesion: bool = False
    categories: Mapping[str, str] = field(default_factory=dict)  # the reader's, by file
    operating_point: str = BALANCED
    heatmaps: bool = False


def read_together(
    sources: Sequence[Source], modality: Modality, settings: Settings, box: Boxes = None
) -> Reading:
    """One reading of files that the user says belong together; any bad file refuses it."""
    sources = _uniquely_named(sources)
    try:
        check_count(sources)
        if box is not None:
            sources = with_boxes(sources, as_list(box))
        sources = in_examinations(sources, stated=["one"] * len(sources))
        images = check_one_breast(two_at_once(partial(identify, settings=settings), sources))
    except RefusedError as error:
        return Reading.refusal(case_name(sources), str(error), modality)
    return _examined(sources, [images], [], settings, Request(heatmaps=True)).results[-1]


def read_examinations(
    sources: Sequence[Source], settings: Settings, request: Request | None = None
) -> list[Examination]:
    """Sort one patient's files and read them. Each refused file gets a result of its own."""
    request = request or Request()
    sources = _placed(sources, request.same_lesion)
    images, refusals = identify_all(sources, settings)
    groups = sort_images(images, request.same_lesion)
    visits = defaultdict(list)
    for source in sources:
        visits[source.examination].append(source)
    return [
        _examined(
            own,
            [group for group in groups if group[0].source.examination == key],
            [refusal for refusal in refusals if refusal.examination == key],
            settings,
            request,
        )
        for key, own in visits.items()
    ]


def results_of(examinations: Iterable[Examination], sources: Sequence[Source]) -> list[Reading]:
    """In the order of their files. Refusals come last."""
    place = {source.name: number for number, source in enumerate(_uniquely_named(sources))}
    every = (result for examination in examinations for result in examination.results)
    return sorted(every, key=lambda x: min((place[i.file] for i in x.images), default=len(place)))


def identify_all(
    sources: Sequence[Source],
    settings: Settings,
    stated: bool = False,
    progress: Progress | None = None,
) -> tuple[list[Identified], list[Reading]]:
    """`stated` is whether the user has said that they belong together."""

    def identified(source: Source) -> Identified | Reading:
        try:
            return identify(source, settings, progress)
        except RefusedError as error:
            cause = error.__cause__
            passing = isinstance(cause, OSError) and not isinstance(cause, PermissionError)
            refusal = (PassingFailure if passing else Reading).refusal
            refused = refusal(source.name, str(error), source.given.modality)
            return replace(refused, examination=source.examination)

    every = two_at_once(identified, _placed(sources, stated))
    refusals = [each for each in every if isinstance(each, Reading)]
    return [each for each in every if isinstance(each, Identified)], refusals


def identify(source: Source, settings: Settings, progress: Progress | None = None) -> Identified:
    """A file that won't open is refused before any model is loaded."""
    if source.problem:
        raise RefusedError(source.problem)
    scan = load_scan(source.path, source.name, source.frame)
    if scan.frame_count > 1 and source.boxes and source.frame is None:
        raise RefusedError(f"{scan.name}: it is a clip, so say which frame the box is on.")
    return inference.identify_scan(source, scan, settings, progress)


def evidence_for(
    images: Sequence[Identified], settings: Settings, heatmaps: bool = True
) -> list[Reading]:
    """Of one breast. Ultrasound images are read one by one, except by a paper's model."""
    if images[0].kind is not Kind.ULTRASOUND or len(images) == 1:
        return [read_group(images, settings, heatmaps)]
    chosen = catalogue.chosen(settings).get(Modality.ULTRASOUND)
    if chosen and chosen[1].card.classifier:
        return [read_group(images, settings, heatmaps)]
    side = next((image.side for image in images if image.side), None)
    return [read_group([replace(image, side=side)], settings, heatmaps) for image in images]


def read_group(images: Sequence[Identified], settings: Settings, heatmaps: bool = True) -> Reading:
    case = case_name([image.source for image in images])
    reading = inference.read_group(case, images, settings, heatmaps)
    return replace(reading, examination=images[0].source.examination)


def case_name(sources: Sequence[Source]) -> str:
    return common_name([source.name for source in sources])


def check_count(sources: Sequence[Source]) -> None:
    if not sources:
        raise RefusedError("No image was given.")
    if len(sources) > limits.FILES_PER_CASE:
        raise RefusedError(
            f"There are {len(sources)} files, over the limit of {limits.FILES_PER_CASE} for one "
            "case. Use the worklist, or `breastcad batch`."
        )


def _examined(
    sources: Sequence[Source],
    groups: Sequence[Sequence[Identified]],
    refusals: Sequence[Reading],
    settings: Settings,
    request: Request,
) -> Examination:
    evidence, work = [], Work()
    for group in groups:
        own = evidence_for(group, settings, request.heatmaps)
        try:
            work = _with_boxes(work, own, [image.source for image in group])
        except RefusedError as error:
            name, key = case_name([image.source for image in group]), own[0].examination
            own = [replace(Reading.refusal(name, str(error), own[0].modality), examination=key)]
        if len(own) > 1:
            work = work.then(SameLesion(tuple(image.source.name for image in group)))
        evidence += [reading.at(request.operating_point) for reading in own]
    names = [x.name for x in sources]
    doubted = any(source.doubted for source in sources)
    facts = Facts(sources[0].examination, files=names, doubted=doubted)
    return examine([*evidence, *refusals], work, _opinions(evidence, request.categories), facts)


def _with_boxes(work: Work, evidence: Sequence[Reading], sources: Sequence[Source]) -> Work:
    """Each box is drawn as a reader would draw it in the app."""
    for file, box in ((source.name, box) for source in sources for box in source.boxes):
        for reading in (x for x in evidence if any(image.file == file for image in x.images)):
            judge = partial(inference.judge_place, reading, file, box)
            entries, judgements, _ = point(examine([reading], work), reading, file, box, judge)
            work = work.then(*entries, judgements=judgements)
    return work


def _opinions(evidence: Sequence[Reading], categories: Mapping[str, str]) -> list[Recorded]:
    """One for each breast whose files have any: the most pressing."""
    breasts: dict[Side | None, list[str]] = defaultdict(list)
    opinions = []
    for reading in (reading for reading in evidence if reading.status == READ):
        breasts[reading.side] += [image.file for image in reading.images]
    for files in breasts.values():
        if given := most_pressing(parse_category(categories[x]) for x in files if x in categories):
            opinions.append(Recorded(tuple(files), "", FIRST, given, "", "", None))
    return opinions


def _placed(sources: Sequence[Source], stated: bool) -> list[Source]:
    if not all(source.examination for source in sources):
        sources = in_examinations(sources, True, ["one" if stated else ""] * len(sources))
    return _uniquely_named(sources)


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

"""Sort a study's files by their headers, before any is decoded."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from breastcad.errors import RefusedError
from breastcad.export.dicom.source import patient_of
from breastcad.imaging.dicom import tags
from breastcad.imaging.gather.collect import Source
from breastcad.pacs.header import is_image, stored_header
from breastcad.pacs.refusals import Refusal, is_passing
from breastcad.pacs.spool import image_of
from breastcad.reading.case import Case
from breastcad.reading.sorting.sources import in_examinations


@dataclass
class Intake:
    cases: list[Case] = field(default_factory=list)  # each an examination with something new
    refusals: list[Refusal] = field(default_factory=list)
    settled: set[Path] = field(default_factory=set)  # images whose earlier results still stand


def take_in(images: list[Path], read: set[Path]) -> Intake:
    """`read` are the files that the study had when it was last read."""
    intake = Intake()
    patients = defaultdict(list)
    none_withdrawn = read <= set(images)
    for image in images:
        try:
            header = stored_header(image)
            if not is_image(header):
                continue
            tags.check_supported(header)  # now, or a CT would count against a case's limit
            patients[patient_of(header)].append(source_of(image))
            if image in read and none_withdrawn:
                intake.settled.add(image)
        except Exception as error:  # pydicom raises nearly any type on a broken header
            if is_passing(error):
                raise
            cause = str(error) if isinstance(error, RefusedError) else "its header is damaged"
            if image not in read:
                intake.refusals.append(Refusal(image, cause, of_its_series=True))
    for sources in patients.values():
        visits = defaultdict(list)
        # The files' names are the node's own, and say nothing of whose they are.
        for source in in_examinations([replace(each, nameless=True) for each in sources]):
            visits[source.examination].append(source)
        for own in visits.values():
            if not intake.settled.issuperset(source.path for source in own):
                intake.cases.append(Case(tuple(own)))
    return intake


def source_of(image: Path) -> Source:
    """Every version of an image has the same name, as names can sway how images are grouped."""
    return Source(image, image_of(image))

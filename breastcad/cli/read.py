"""`breastcad read`."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from breastcad import disk
from breastcad.batch.manifest import print_note
from breastcad.birads import parse_category
from breastcad.cli.common import POINTS, check_output, settings_for, show
from breastcad.errors import BreastCADError, RefusedError
from breastcad.export import text
from breastcad.export.appendix import image_labels
from breastcad.export.identity import identity_line
from breastcad.export.pdf import Document, write_pdf
from breastcad.export.signing import as_text, versions_of
from breastcad.imaging.gather.collect import Source, collect
from breastcad.imaging.gather.unpacked import unpacking_folder
from breastcad.imaging.kinds import Kind
from breastcad.imaging.scan import Labels, Side
from breastcad.reading.examination.examination import Examination, examine
from breastcad.reading.examination.signed import KeyImage
from breastcad.reading.pipeline import (
    Request,
    case_name,
    check_count,
    read_examinations,
    results_of,
)
from breastcad.reading.result.reading import Picture, Reading
from breastcad.reading.result.record import REFUSED
from breastcad.reading.sorting.boxes import with_boxes
from breastcad.reading.sorting.identifiers import identifiers_of
from breastcad.settings import Settings
from breastcad.signals import ending_tidily


def run(args: Namespace) -> int:
    settings = settings_for(args)
    category = args.birads and parse_category(args.birads)
    if args.pdf:
        check_output(args.pdf, args.files)
    if args.dicom:
        from breastcad.export.dicom import write_dicom  # of the optional 'pacs' extra

        disk.check_folder(args.dicom)
    given = Labels(kind=args.kind and Kind(args.kind), side=args.side and Side(args.side))
    with ending_tidily(), unpacking_folder() as scratch:
        found = collect(args.files, scratch, note=print_note)
        sources = [replace(source, given=given, frame=args.frame) for source in found]
        sources = with_boxes(sources, args.box)
        examinations, results = _read(sources, settings, args, category)
        texts = map(_as_json, results) if args.json else map(_as_words, examinations)
        exports: list[Callable[[], object]] = [partial(show, "\n".join(texts))]
        if args.pdf:
            exports.append(partial(_write_pdf, examinations, args.pdf, args.with_patient))
        if args.dicom:
            exports += [partial(write_dicom, x, args.dicom) for x in examinations if x.breasts]
        status = _export_each(exports)
    return status or (2 if any(result.status == REFUSED for result in results) else 0)


def _read(
    sources: list[Source], settings: Settings, args: Namespace, category: str | None
) -> tuple[list[Examination], list[Reading]]:
    try:
        check_count(sources)
    except RefusedError as error:
        refusal = Reading.refusal(case_name(sources), str(error))
        return [examine([refusal])], [refusal]
    categories = {source.name: category for source in sources} if category else {}
    request = Request(args.same_lesion, categories, POINTS[args.operating_point])
    examinations = read_examinations(sources, settings, request)
    return examinations, results_of(examinations, sources)


def _as_json(result: Reading) -> str:
    return json.dumps(result.to_dict())


def _as_words(examination: Examination) -> str:
    """Which file is which image, and then the report."""
    files = [f"{text.capital(label)}: {x}" for x, label in image_labels(examination).items()]
    files += [f"{x.case}: {x.summary}" for x in examination.results if x.status == REFUSED]
    blocks = ["\n".join(" ".join(line.splitlines()) for line in files)]
    if examination.breasts:
        blocks.append(as_text(versions_of(examination)))
    return "\n\n".join(blocks) + "\n"


def _write_pdf(examinations: list[Examination], out: Path, with_patient: bool) -> None:
    documents = []
    for examination in examinations:
        pictures = {p.scan.name: p for reading in examination.readings for p in reading.pictures}
        known = [
            identifiers_of(Source(p.scan.path, name), p.scan.tags) for name, p in pictures.items()
        ]
        versions = versions_of(examination, identity_line(known))
        picture_of = partial(_picture_of, pictures)
        documents.append(Document(versions, examination.id, picture_of, with_patient))
    with disk.writing(out), disk.replacing(out) as path:
        write_pdf(documents, path)


def _picture_of(pictures: dict[str, Picture], key: KeyImage) -> Picture:
    return pictures[key.image.file]


def _export_each(exports: Iterable[Callable[[], object]]) -> int:
    """One that fails never costs the others. Returns the exit status of the first that did."""
    status = 0
    for export in exports:
        try:
            export()
            continue
        except BreastCADError as error:
            message = str(error)
            failed = 1 if isinstance(error, disk.DiskError) else 2
        except Exception:
            message, failed = "BreastCAD failed to write one of the files asked for.", 1
        print(message, file=sys.stderr)
        status = status or failed
    return status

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
from breastcad.errors import BreastCADError
from breastcad.export.identity import identity_line
from breastcad.export.pdf import Document, write_pdf
from breastcad.export.signing import issued
from breastcad.export.text import report_text
from breastcad.imaging.gather.collect import Source, collect
from breastcad.imaging.gather.unpacked import unpacking_folder
from breastcad.imaging.kinds import Kind
from breastcad.imaging.scan import Labels, Side
from breastcad.reading.examination.examination import examine
from breastcad.reading.examination.work import KeyImage
from breastcad.reading.pipeline import read_study
from breastcad.reading.result.opinion import with_opinion
from breastcad.reading.result.reading import Picture, Reading
from breastcad.reading.result.record import READ, REFUSED
from breastcad.reading.sorting.boxes import with_boxes
from breastcad.reading.sorting.whose import whose
from breastcad.signals import ending_tidily


def run(args: Namespace) -> int:
    settings = settings_for(args)
    if args.birads:
        parse_category(args.birads)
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
        readings = read_study(sources, settings, args.same_lesion, heatmaps=False)
        readings = [reading.at(POINTS[args.operating_point]) for reading in readings]
        if args.birads:
            readings = [with_opinion(r, args.birads) if r.status == READ else r for r in readings]
        texts = [json.dumps(r.to_dict()) if args.json else report_text(r) + "\n" for r in readings]
        exports: list[Callable[[], object]] = [partial(show, "\n".join(texts))]
        if args.pdf:
            exports.append(partial(_write_pdf, readings, args.pdf, args.with_patient))
        if args.dicom:
            exports += [partial(write_dicom, r, args.dicom) for r in readings if r.status == READ]
        status = _export_each(exports)
    return status or (2 if any(reading.status == REFUSED for reading in readings) else 0)


def _write_pdf(readings: list[Reading], out: Path, with_patient: bool) -> None:
    """A report for each examination."""
    documents = []
    for key in dict.fromkeys(reading.examination for reading in readings):
        own = [reading for reading in readings if reading.examination == key]
        pictures = {p.scan.name: p for reading in own for p in reading.pictures}
        known = [whose(Source(p.scan.path, name), p.scan.tags) for name, p in pictures.items()]
        picture_of = partial(_picture_of, pictures)
        patient = identity_line(known) * with_patient
        documents.append(Document(issued(examine(own)), key, picture_of, patient))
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
            message, failed = str(error), 1 if isinstance(error, disk.DiskError) else 2
        except Exception:
            message, failed = "BreastCAD failed to write one of the files asked for.", 1
        print(message, file=sys.stderr)
        status = status or failed
    return status

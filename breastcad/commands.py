"""What each command does. Each imports what it alone needs, which keeps the others quick."""

import json
import logging
import os
import signal
import sys
import tempfile
import threading
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from breastcad.calibration.decisions import BALANCED, SENSITIVE, SPECIFIC, parse_category
from breastcad.calibration.site import (
    FILE_VARIABLE,
    active_site_calibration,
    write_site_calibration,
)
from breastcad.errors import BreastCADError
from breastcad.imaging.collect import collect
from breastcad.imaging.scan import Kind, Labels, Side
from breastcad.reading.record import READ, REFUSED

_POINTS = {"sensitive": SENSITIVE, "balanced": BALANCED, "specific": SPECIFIC}


def run(args: Namespace) -> int:
    if args.command == "calibrate":
        os.environ.pop(FILE_VARIABLE, None)  # a new calibration starts from the model's own scale
    elif getattr(args, "calibration", None):
        os.environ[FILE_VARIABLE] = args.calibration
    active_site_calibration()  # fails now, rather than at the first reading
    commands = (app, read, batch, audit, calibrate, examples, listen)
    return next(command for command in commands if command.__name__ == args.command)(args) or 0


def app(_: Namespace) -> None:
    from breastcad.ui.launch import launch

    launch()


def read(args: Namespace) -> int:
    from breastcad.export.text import report_text
    from breastcad.reading.opinion import with_opinion
    from breastcad.reading.pipeline import read_study

    if args.dicom:
        from breastcad.export.dicom import write_dicom
    if args.birads:
        parse_category(args.birads)
    given = Labels(kind=args.kind and Kind(args.kind), side=args.side and Side(args.side))
    with tempfile.TemporaryDirectory() as scratch:
        sources = [
            replace(s, given=given, frame=args.frame) for s in collect(args.files, Path(scratch))
        ]
        readings = read_study(sources, args.same_lesion, heatmaps=bool(args.pdf))
        readings = [reading.at(_POINTS[args.operating_point]) for reading in readings]
        if args.birads:
            readings = [with_opinion(r, args.birads) if r.status == READ else r for r in readings]
        for reading in readings:
            print(json.dumps(reading.to_dict()) if args.json else report_text(reading) + "\n")
        if args.pdf:
            from breastcad.export.pdf import write_pdf

            write_pdf(readings, args.pdf)
        for reading in (r for r in readings if args.dicom and r.status == READ):
            write_dicom(reading, args.dicom)
    return 2 if any(reading.status == REFUSED for reading in readings) else 0


def batch(args: Namespace) -> None:
    from breastcad.batch.cases import cases_of_files
    from breastcad.batch.manifest import read_manifest
    from breastcad.batch.runner import run_batch

    with tempfile.TemporaryDirectory() as scratch:
        if args.input.is_dir() or args.input.suffix.lower() == ".zip":
            cases = cases_of_files(collect([args.input], Path(scratch)))
        else:
            cases = read_manifest(args.input)
        if not cases:
            raise BreastCADError(f"{args.input.name} holds no images.")
        statuses = run_batch(cases, args.out)
    print(f"{statuses[READ]} read, {statuses[REFUSED]} refused.", file=sys.stderr)


def audit(args: Namespace) -> None:
    from breastcad.evaluation.audit import audit_html
    from breastcad.evaluation.labelled import read_labelled

    _prepare_output(args)
    args.out.write_text(audit_html(*read_labelled(args.manifest)), "utf-8", errors="replace")
    print(f"Wrote {args.out}")


def calibrate(args: Namespace) -> None:
    from breastcad.evaluation.labelled import fit_site_calibration, read_labelled

    _prepare_output(args)
    table, left_out = read_labelled(args.manifest)
    calibration, skipped = fit_site_calibration(table)
    write_site_calibration(calibration, args.out)
    for reason in skipped:
        print(f"Left as it was: {reason}")
    print(
        f"Wrote {args.out} from {len(table)} readings ({len(left_out)} left out). Use it with "
        f"--calibration, or set {FILE_VARIABLE}."
    )


def examples(args: Namespace) -> None:
    from breastcad.ui.examples import copy_examples

    print(f"Wrote {copy_examples(args.data, args.out)} examples and their credits to {args.out}")


def listen(args: Namespace) -> None:
    from breastcad.pacs.node import Node, Peer
    from breastcad.pacs.spool import Spool

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("breastcad").setLevel(logging.INFO)
    own, senders = Peer.parse(f"{args.title}@{args.host}:{args.port}"), map(Peer.parse, args.allow)
    node = Node(own, list(senders), Peer.parse(args.send_to), Spool(args.store), args.wait)
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    node.serve(stop)


def _prepare_output(args: Namespace) -> None:
    if args.out.resolve() == args.manifest.resolve():
        raise BreastCADError("--out would overwrite the manifest.")
    args.out.parent.mkdir(parents=True, exist_ok=True)

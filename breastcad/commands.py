"""What each command does. Each imports what it alone needs, which keeps the others quick."""

import contextlib
import json
import logging
import os
import signal
import sys
import threading
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from breastcad import disk
from breastcad.calibration.decisions import BALANCED, SENSITIVE, SPECIFIC, parse_category
from breastcad.calibration.site import (
    FILE_VARIABLE,
    active_site_calibration,
    write_site_calibration,
)
from breastcad.errors import BreastCADError
from breastcad.imaging.collect import collect
from breastcad.imaging.scan import Kind, Labels, Side
from breastcad.imaging.unpacked import unpacking_folder
from breastcad.reading.record import READ, REFUSED
from breastcad.reading.result import Reading

_POINTS = {"sensitive": SENSITIVE, "balanced": BALANCED, "specific": SPECIFIC}


def run(args: Namespace) -> int:
    if args.command == "calibrate":
        os.environ.pop(FILE_VARIABLE, None)  # a new calibration starts from the model's own scale
    elif getattr(args, "calibration", None):
        os.environ[FILE_VARIABLE] = args.calibration
    active_site_calibration()  # fails now, rather than at the first reading
    commands = (app, read, batch, audit, calibrate, study, examples, listen)
    return next(command for command in commands if command.__name__ == args.command)(args) or 0


def app(_: Namespace) -> None:
    from breastcad.ui.launch import launch

    launch()


def read(args: Namespace) -> int:
    from breastcad.batch.manifest import print_note
    from breastcad.export.text import report_text
    from breastcad.reading.opinion import with_opinion
    from breastcad.reading.pipeline import read_study

    if args.birads:
        parse_category(args.birads)
    if args.pdf:
        _check_output(args.pdf, args.files)
    if args.dicom:
        from breastcad.export.dicom import write_dicom

        disk.check_folder(args.dicom)
    given = Labels(kind=args.kind and Kind(args.kind), side=args.side and Side(args.side))
    with _ending_tidily(), unpacking_folder() as scratch:
        found = collect(args.files, scratch, note=print_note)
        sources = [replace(source, given=given, frame=args.frame) for source in found]
        readings = read_study(sources, args.same_lesion, heatmaps=bool(args.pdf))
        readings = [reading.at(_POINTS[args.operating_point]) for reading in readings]
        if args.birads:
            readings = [with_opinion(r, args.birads) if r.status == READ else r for r in readings]
        texts = [json.dumps(r.to_dict()) if args.json else report_text(r) + "\n" for r in readings]
        exports: list[Callable[[], object]] = [partial(_print, "\n".join(texts))]
        if args.pdf:
            exports.append(partial(_write_pdf, readings, args.pdf))
        if args.dicom:
            exports += [partial(write_dicom, r, args.dicom) for r in readings if r.status == READ]
        status = _export_each(exports)
    return status or (2 if any(reading.status == REFUSED for reading in readings) else 0)


def batch(args: Namespace) -> int:
    from breastcad.batch.manifest import print_note, read_manifest
    from breastcad.batch.runner import UNFINISHED, run_batch
    from breastcad.reading.case import cases_of_files

    with _ending_tidily(), unpacking_folder() as scratch:
        if args.input.is_dir() or args.input.suffix.lower() == ".zip":
            disk.check_file(args.out)  # before a large zip is unpacked
            cases = cases_of_files(collect([args.input], scratch, note=print_note))
            origin = args.input
        else:
            cases, origin = read_manifest(args.input, args.encoding), args.input.parent
        if not cases:
            raise BreastCADError(f"{args.input.name} holds no images.")
        statuses = run_batch(cases, args.out, _POINTS[args.operating_point], origin, print_note)
    print(f"{statuses[READ]} read, {statuses[REFUSED]} refused.", file=sys.stderr)
    if statuses[UNFINISHED]:
        print(f"{statuses[UNFINISHED]} left unread: run the batch again.", file=sys.stderr)
    return 1 if statuses[UNFINISHED] else 0


def audit(args: Namespace) -> None:
    from breastcad.evaluation.audit import audit_html
    from breastcad.evaluation.labelled import read_labelled

    _check_output(args.out, [args.manifest])
    html = audit_html(*read_labelled(args.manifest, args.encoding, args.out.parent))
    with disk.writing(args.out), disk.replacing(args.out) as path:
        path.write_text(html, "utf-8", errors="replace")
    _print(f"Wrote {args.out}")


def calibrate(args: Namespace) -> None:
    from breastcad.evaluation.labelled import as_table, read_labelled
    from breastcad.evaluation.recalibrate import fit_site_calibration

    _check_output(args.out, [args.manifest])
    labelled, left_out = read_labelled(args.manifest, args.encoding, args.out.parent)
    calibration, told = fit_site_calibration(as_table(labelled), args.sensitivity)
    with disk.writing(args.out), disk.replacing(args.out) as path:
        write_site_calibration(calibration, path)
    for line in told:
        _print(line)
    _print(
        f"Wrote {args.out} from {len(labelled)} readings ({len(left_out)} left out). Use it with "
        f"--calibration, or set {FILE_VARIABLE}."
    )


def study(args: Namespace) -> None:
    from breastcad import study_commands

    _print(getattr(study_commands, args.step)(args))


def examples(args: Namespace) -> None:
    from breastcad.ui.examples import copy_examples

    disk.check_folder(args.out)
    with disk.writing(args.out):
        count = copy_examples(args.data, args.out)
    _print(f"Wrote {count} examples and their credits to {args.out}")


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


def _check_output(out: Path, inputs: Iterable[str | Path]) -> None:
    if any(out.resolve() == Path(given).resolve() for given in inputs):
        raise BreastCADError(f"Writing {out} would overwrite the manifest or image given.")
    disk.check_file(out)


def _print(text: str) -> None:
    with disk.writing("The output"):
        try:
            print(text, flush=True)
        except OSError:
            # Python would try the unwritten text again as it exits, and print a traceback.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise


def _write_pdf(readings: list[Reading], out: Path) -> None:
    from breastcad.export.pdf import write_pdf

    with disk.writing(out), disk.replacing(out) as path:
        write_pdf(readings, path)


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


@contextlib.contextmanager
def _ending_tidily() -> Iterator[None]:
    """A request to terminate unwinds as Ctrl-C does, and so removes what was unpacked."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)

"""What each command does. Each imports what it alone needs, which keeps the others quick."""

import json
import logging
import os
import signal
import sys
import threading
from argparse import Namespace
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from breastcad import disk
from breastcad.calibration.decisions import BALANCED, SENSITIVE, SPECIFIC, parse_category
from breastcad.calibration.site import (
    read_site_calibration,
    write_site_calibration,
)
from breastcad.errors import BreastCADError
from breastcad.imaging.collect import collect
from breastcad.imaging.kinds import Kind
from breastcad.imaging.scan import Labels, Side
from breastcad.imaging.unpacked import unpacking_folder
from breastcad.models.catalogue import available, chosen, default_for
from breastcad.models.headline import headline_figures
from breastcad.models.specs import fetch_shared
from breastcad.reading.record import READ, REFUSED
from breastcad.reading.result import Reading
from breastcad.settings import Settings
from breastcad.signals import ending_tidily

_POINTS = {"sensitive": SENSITIVE, "balanced": BALANCED, "specific": SPECIFIC}


def run(args: Namespace) -> int:
    given = () if args.command == "audit" else getattr(args, "model", ())  # it compares them
    settings = Settings.from_environment().with_models(*given)
    if len(chosen(Settings(model=given, weights=settings.weights))) < len(given):
        raise BreastCADError("Give --model at most once for ultrasound, and once for CESM.")
    if args.command == "calibrate":  # a new calibration starts from the model's own scale
        settings = settings.model_copy(update={"calibration": None})
    elif getattr(args, "calibration", None):
        settings = settings.model_copy(update={"calibration": Path(args.calibration)})
    read_site_calibration(settings.calibration)  # fails now, rather than at the first reading
    if args.command in ("read", "batch", "listen"):
        fetch_shared(settings)
    commands = (app, models, read, batch, audit, calibrate, study, lists, examples, space, listen)
    return {each.__name__: each for each in commands}[args.command](args, settings) or 0


def app(_: Namespace, settings: Settings) -> None:
    from breastcad.ui.launch import launch

    launch(settings)


def models(_: Namespace, settings: Settings) -> None:
    defaults = {default_for(kind, settings) for kind in Kind}
    for each in available(settings):
        _print(f"{each.name}: {each.kind} images{', the default' * (each.name in defaults)}")
        _print("".join(f"    {figure}\n" for figure in headline_figures(each.card)))
    _print("The figures are out of fold, with 95% intervals. Choose a model with --model NAME.")


def read(args: Namespace, settings: Settings) -> int:
    from breastcad.batch.manifest import print_note
    from breastcad.export.text import report_text
    from breastcad.reading.boxes import with_boxes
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
    with ending_tidily(), unpacking_folder() as scratch:
        found = collect(args.files, scratch, note=print_note)
        sources = [replace(source, given=given, frame=args.frame) for source in found]
        sources = with_boxes(sources, args.box)
        readings = read_study(sources, settings, args.same_lesion, heatmaps=bool(args.pdf))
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


def batch(args: Namespace, settings: Settings) -> int:
    from breastcad.batch.manifest import print_note, read_manifest
    from breastcad.batch.runner import UNFINISHED, run_batch
    from breastcad.reading.case import cases_of_files

    with ending_tidily(), unpacking_folder() as scratch:
        if args.input.is_dir() or args.input.suffix.lower() == ".zip":
            disk.check_file(args.out)  # before a large zip is unpacked
            cases = cases_of_files(collect([args.input], scratch, note=print_note))
            origin = args.input
        else:
            cases, origin = read_manifest(args.input, args.encoding), args.input.parent
        if not cases:
            raise BreastCADError(f"{args.input.name} holds no images.")
        point = _POINTS[args.operating_point]
        statuses = run_batch(cases, args.out, settings, point, origin, print_note)
    print(f"{statuses[READ]} read, {statuses[REFUSED]} refused.", file=sys.stderr)
    if statuses[UNFINISHED]:
        print(f"{statuses[UNFINISHED]} left unread: run the batch again.", file=sys.stderr)
    return 1 if statuses[UNFINISHED] else 0


def audit(args: Namespace, settings: Settings) -> None:
    from breastcad.evaluation.audit import run_audit
    from breastcad.evaluation.audit_report import audit_html
    from breastcad.export.table import frame_csv

    figures = args.out.with_name(f"{args.out.stem}.figures.csv")
    for out in (args.out, figures):
        _check_output(out, [args.manifest])
    found = run_audit(args.manifest, args.model, args.encoding, args.out.parent, settings)
    written = (
        (args.out, audit_html(found), "utf-8"),
        (figures, frame_csv(found.figures), "utf-8-sig"),
    )
    for out, text, encoding in written:
        with disk.writing(out), disk.replacing(out) as path:
            path.write_text(text, encoding, errors="replace")
    _print(f"Wrote {args.out} and {figures}")


def calibrate(args: Namespace, settings: Settings) -> None:
    from breastcad.evaluation.labelled import as_table, read_labelled
    from breastcad.evaluation.recalibrate import fit_site_calibration

    _check_output(args.out, [args.manifest])
    labelled, left_out = read_labelled(args.manifest, args.encoding, args.out.parent, settings)
    calibration, told = fit_site_calibration(as_table(labelled), args.sensitivity)
    with disk.writing(args.out), disk.replacing(args.out) as path:
        write_site_calibration(calibration, path)
    for line in told:
        _print(line)
    _print(
        f"Wrote {args.out} from {len(labelled)} readings ({len(left_out)} left out). Use it with "
        "--calibration, or set BREASTCAD_CALIBRATION."
    )


def study(args: Namespace, settings: Settings) -> None:
    from breastcad import study_commands

    _print(getattr(study_commands, args.step)(args, settings))


def lists(args: Namespace, settings: Settings) -> None:
    from breastcad import list_commands

    _print(getattr(list_commands, args.step or "show")(args, settings))


def examples(args: Namespace, settings: Settings) -> None:
    from breastcad.cases.example_download import download_with_a_bar, what_is_fetched
    from breastcad.cases.examples import copy_examples
    from breastcad.imaging.data_folder import images_under

    if args.download:
        print(f"Downloading {what_is_fetched(settings)}", file=sys.stderr)
        with ending_tidily():
            count = download_with_a_bar(args.out, settings)
    else:
        disk.check_folder(args.out)
        with disk.writing(args.out):
            count = copy_examples(images_under(args.data), args.out, settings)
    _print(f"Wrote {count} examples and their credits to {args.out}")


def space(args: Namespace, _: Settings) -> None:
    from breastcad import hosting

    hosting.check_name(args.name)
    if args.dry_run:
        hosting.stage(args.dry_run, args.hardware)
        return _print(f"Staged the Space in {args.dry_run}. Nothing was sent.")
    with ending_tidily(), unpacking_folder() as folder:
        hosting.stage(folder, args.hardware)
        return _print(f"Pushed. It is building at {hosting.push(folder, args.name, args.hardware)}")


def listen(args: Namespace, settings: Settings) -> None:
    from breastcad.pacs.node import Node, Peer
    from breastcad.pacs.spool import Spool

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("breastcad").setLevel(logging.INFO)
    own, senders = Peer.parse(f"{args.title}@{args.host}:{args.port}"), map(Peer.parse, args.allow)
    node = Node(
        own, list(senders), Peer.parse(args.send_to), Spool(args.store), args.wait, settings
    )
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

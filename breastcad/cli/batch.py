"""`breastcad batch`."""

import sys
from argparse import Namespace

from breastcad import disk
from breastcad.batch.manifest import print_note, read_manifest
from breastcad.batch.runner import UNFINISHED, run_batch
from breastcad.cli.common import POINTS, settings_for
from breastcad.errors import BreastCADError
from breastcad.imaging.gather.collect import collect
from breastcad.imaging.gather.unpacked import unpacking_folder
from breastcad.reading.case import cases_of_files
from breastcad.reading.result.record import READ, REFUSED
from breastcad.signals import ending_tidily


def run(args: Namespace) -> int:
    settings = settings_for(args)
    with ending_tidily(), unpacking_folder() as scratch:
        if args.input.is_dir() or args.input.suffix.lower() == ".zip":
            disk.check_file(args.out)  # before a large zip is unpacked
            cases = cases_of_files(collect([args.input], scratch, note=print_note))
            origin = args.input
        else:
            cases, origin = read_manifest(args.input, args.encoding), args.input.parent
        if not cases:
            raise BreastCADError(f"{args.input.name} holds no images.")
        point = POINTS[args.operating_point]
        statuses = run_batch(cases, args.out, settings, point, origin, print_note)
    print(f"{statuses[READ]} read, {statuses[REFUSED]} refused.", file=sys.stderr)
    if statuses[UNFINISHED]:
        print(f"{statuses[UNFINISHED]} left unread: run the batch again.", file=sys.stderr)
    return 1 if statuses[UNFINISHED] else 0

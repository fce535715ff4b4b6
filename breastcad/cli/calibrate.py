"""`breastcad calibrate`."""

from argparse import Namespace

from breastcad import disk
from breastcad.calibration.site import (
    write_site_calibration,
)
from breastcad.cli.common import check_output, settings_for, show
from breastcad.evaluation.labelled import as_table, read_labelled
from breastcad.evaluation.recalibrate import fit_site_calibration


def run(args: Namespace) -> None:
    settings = settings_for(args)
    check_output(args.out, [args.manifest])
    labelled, left_out = read_labelled(args.manifest, args.encoding, args.out.parent, settings)
    calibration, outcomes = fit_site_calibration(as_table(labelled), args.sensitivity)
    with disk.writing(args.out), disk.replacing(args.out) as path:
        write_site_calibration(calibration, path)
    for line in outcomes:
        show(line)
    show(
        f"Wrote {args.out} from {len(labelled)} readings ({len(left_out)} left out). Use it with "
        "--calibration, or set BREASTCAD_CALIBRATION."
    )

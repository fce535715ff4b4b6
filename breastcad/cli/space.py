"""`breastcad space`."""

from argparse import Namespace

from breastcad import hosting
from breastcad.cli.common import show
from breastcad.imaging.gather.unpacked import unpacking_folder
from breastcad.signals import ending_tidily


def run(args: Namespace) -> None:
    hosting.check_name(args.name)
    if args.dry_run:
        hosting.stage(args.dry_run, args.hardware)
        return show(f"Staged the Space in {args.dry_run}. Nothing was sent.")
    with ending_tidily(), unpacking_folder() as folder:
        hosting.stage(folder, args.hardware)
        return show(f"Pushed. It is building at {hosting.push(folder, args.name, args.hardware)}")

"""`breastcad examples`."""

import sys
from argparse import Namespace

from breastcad import disk
from breastcad.cases.example_download import download_with_a_bar, what_is_fetched
from breastcad.cases.examples import copy_examples
from breastcad.cli.common import settings_for, show
from breastcad.imaging.gather.data_folder import images_under
from breastcad.signals import ending_tidily


def run(args: Namespace) -> None:
    settings = settings_for(args)
    if args.download:
        print(f"Downloading {what_is_fetched(settings)}", file=sys.stderr)
        with ending_tidily():
            count = download_with_a_bar(args.out, settings)
    else:
        disk.check_folder(args.out)
        with disk.writing(args.out):
            count = copy_examples(images_under(args.data), args.out, settings)
    show(f"Wrote {count} examples and their credits to {args.out}")

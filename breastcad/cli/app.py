"""`breastcad app`."""

from argparse import Namespace

from breastcad.cli.common import settings_for
from breastcad.ui.launch import launch


def run(args: Namespace) -> None:
    settings = settings_for(args)
    launch(settings)

"""What the subcommands share."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from breastcad import disk
from breastcad.calibration.decisions import BALANCED, SENSITIVE, SPECIFIC
from breastcad.calibration.site import (
    read_site_calibration,
)
from breastcad.errors import BreastCADError
from breastcad.models.bundles.catalogue import chosen
from breastcad.models.encoders.specs import fetch_shared
from breastcad.settings import Settings

POINTS = {"sensitive": SENSITIVE, "balanced": BALANCED, "specific": SPECIFIC}


def settings_for(args: Namespace) -> Settings:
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
    return settings


def check_output(out: Path, inputs: Iterable[str | Path]) -> None:
    if any(out.resolve() == Path(given).resolve() for given in inputs):
        raise BreastCADError(f"Writing {out} would overwrite the manifest or image given.")
    disk.check_file(out)


def show(text: str) -> None:
    with disk.writing("The output"):
        try:
            print(text, flush=True)
        except OSError:
            # Python would try the unwritten text again as it exits, and print a traceback.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise

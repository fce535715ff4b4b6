"""python -m benchmarks.detail: what shrinking a cancer's image does to its reading.

It sets `appearance.FEWEST_PIXELS`. The served models have seen most of these images, so new ones
may suffer sooner. It needs BREASTCAD_DATA.
"""

import sys

import cv2
import numpy as np

from breastcad.imaging.kinds import Kind
from breastcad.imaging.scan import Pixels, View
from breastcad.models import scoring
from breastcad.models.bundles import bundle
from breastcad.preprocessing.prepare import prepare
from breastcad.reading.inference.assemble import weigh
from breastcad.reading.inference.loaded import Model, load_model
from breastcad.settings import Settings
from breastcad.training.datasets.cesm import load_cesm
from breastcad.training.datasets.ultrasound import BREAST, BUS_UCLM, BUSI, load_ultrasound

SIDES = (320, 256, 192, 128, 96)  # the longer side of the field, or of the breast
_CANCERS = {Kind.ULTRASOUND: 40, Kind.RECOMBINED: 20}


def malignant(model: Model, pixels: Pixels, kind: Kind) -> float:
    """The probability, without the guard, which would stop the smallest copies."""
    prepared, ensemble = prepare(pixels, kind.modality), model.ensemble
    (located,) = model.locate([model.square(pixels, prepared)])
    regions = located.candidates
    if kind.is_mammogram:
        (view,) = ensemble.examine_views([(located, regions[0])])
        return weigh(model, scoring.score_breast(ensemble.heads, {View.CC: view})[0])[0].malignant
    places = ensemble.examine_lesions(located, regions, prepared.framing)
    return max(weigh(model, scoring.score_lesion(ensemble.heads, x))[0].malignant for x in places)


def shrunk(pixels: Pixels, kind: Kind, side: int) -> Pixels:
    box = prepare(pixels, kind.modality).framing.box
    scale = min(1, side / max(box.width, box.height))
    return np.asarray(
        cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8
    )


def main(settings: Settings) -> None:
    if settings.data is None:
        sys.exit("Set BREASTCAD_DATA to the folder that holds the public sets.")
    scans = [s for s in load_ultrasound(settings.data) if s.source in (BUSI, BREAST, BUS_UCLM)]
    for name, samples in (
        (bundle.ULTRASOUND, scans),
        (bundle.RECOMBINED, load_cesm(settings.data, Kind.RECOMBINED)),
    ):
        model, kind = load_model(name, settings), samples[0].kind
        cancers = [sample for sample in samples if sample.label == "malignant"]
        images = [each.pixels() for each in cancers[:: len(cancers) // _CANCERS[kind]]]
        whole = np.array([malignant(model, pixels, kind) for pixels in images])
        for side in SIDES:
            moved = [
                malignant(model, shrunk(pixels, kind, side), kind) for pixels in images
            ] - whole
            print(
                f"{name}, {len(images)} cancers at {side} px: the probability moves by "
                f"{abs(moved).mean():.3f}, and falls by over 0.25 in {(moved < -0.25).sum()}"
            )


if __name__ == "__main__":
    main(Settings.from_environment())

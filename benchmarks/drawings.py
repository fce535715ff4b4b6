"""python -m benchmarks.drawings: what a viewer's drawing does to a mammogram's reading.

It needs BREASTCAD_DATA. The shipped models were trained on most of these images, though never with
such a drawing, so it measures steadiness and not accuracy.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import breastcad
from breastcad.evaluation.card import metrics_markdown
from breastcad.evaluation.metrics import defined
from breastcad.imaging.kinds import Kind
from breastcad.preprocessing.drawings import undrawn
from breastcad.preprocessing.prepare import prepare
from breastcad.settings import Settings
from breastcad.training import annotate, augment
from breastcad.training.cards.figures import Section, share
from breastcad.training.datasets.cesm import load_cesm
from breastcad.training.datasets.dmid import load_dmid
from breastcad.training.datasets.sample import Sample
from breastcad.training.ultrasound.detection_figures import drawings

_NAMES = {
    Kind.RECOMBINED: "P1_L_CM_CC.png",
    Kind.LOW_ENERGY: "P1_L_DM_CC.png",
}
_CLEAN = 400  # images of each kind that are left as they are


def main() -> None:
    if (data := Settings.from_environment().data) is None:
        raise SystemExit("Set BREASTCAD_DATA.")
    sections = {
        "Recombined CESM": _section(load_cesm(data, Kind.RECOMBINED), 30),
        "DMID": _section(load_dmid(data), 20),
    }
    print(metrics_markdown(defined(sections)))


def _section(samples: Sequence[Sample], count: int) -> Section:
    """It draws on so many cancers, and as many other images."""
    dealt = sorted(samples, key=lambda sample: augment.generator(sample.name).random())
    cancers = [sample for sample in dealt if sample.label == "malignant"][:count]
    others = [sample for sample in dealt if sample.label != "malignant"][:count]
    clean = pd.DataFrame({"group": s.group, "said": _is_drawn_on(s)} for s in dealt[:_CLEAN])
    twins = pd.DataFrame(map(_twins, cancers + others))
    return drawings(twins, "") | {"Clean images said to be drawn on": share(clean, clean.said)}


def _is_drawn_on(sample: Sample) -> bool:
    scan, modality = sample.scan(), sample.kind.modality
    prepared = prepare(scan.pixels, modality)
    return bool(undrawn(scan.pixels, scan.colour, prepared, modality).drawings)


def _twins(sample: Sample) -> dict[str, object]:
    scan, rng = sample.scan(), augment.generator(sample.name, "drawn on")
    mask = sample.mask(scan.pixels.shape)
    mask = np.zeros_like(scan.pixels) if mask is None else mask
    readings = []
    with tempfile.TemporaryDirectory() as folder:
        for shown in (
            scan.shown,
            annotate.annotated(scan.shown, mask, annotate.draw_pen(rng), rng),
        ):
            Image.fromarray(shown).save(path := Path(folder, _NAMES[sample.kind]))
            readings.append(breastcad.read_cesm(path))
    clean, drawn = ((each.probabilities or {}).get("malignant", 0) for each in readings)
    named = [bool({"drawn_on", "drawn_over"} & set(each.warning_kinds)) for each in readings]
    return {
        "group": sample.group,
        "label": sample.label,
        "malignant": clean,
        "called at balanced": float(bool(readings[0].suspicious)),
        "said_drawn_on": named[0],
        "drawn": drawn,
        "drawn_flagged": float(bool(readings[1].suspicious)),
        "drawing_named": float(named[1]),
    }


if __name__ == "__main__":
    main()

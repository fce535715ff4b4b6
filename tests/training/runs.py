"""Small runs of the recipes, on phantoms."""

import json

import cv2
import pandas as pd
import pytest
from PIL import Image

from breastcad.imaging.kinds import Kind
from breastcad.imaging.phantoms import cesm_phantom
from breastcad.imaging.scan import View
from breastcad.training.cli import main

LABELS = ("Normal", "Benign", "Malignant")


@pytest.fixture(scope="module", autouse=True)
def few_resamples():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("breastcad.evaluation.metrics.RESAMPLES", 50)
        yield


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    """Phantoms, laid out as the publisher's CDD-CESM unpacks."""
    root, rows, outlines = tmp_path_factory.mktemp("download"), [], []
    folders = {"DM": "Low energy images of CDD-CESM", "CM": "Subtracted images of CDD-CESM"}
    for patient in range(10, 28):
        label = LABELS[patient % 3]
        for view in list(View)[: 1 + patient % 2]:
            for tag, kind in (("DM", Kind.LOW_ENERGY), ("CM", Kind.RECOMBINED)):
                name, folder = f"P{patient}_L_{tag}_{view}", root / "PKG - CDD-CESM" / folders[tag]
                folder.mkdir(parents=True, exist_ok=True)
                pixels = cv2.resize(
                    cesm_phantom(kind, view, label != "Normal", patient), None, fx=2.5, fy=2.5
                )
                Image.fromarray(pixels).save(folder / f"{name}.jpg")
                rows.append([f"{name} ", "4$2", 1, "mass", label])
                if label != "Normal":
                    outlines.append(
                        [
                            f"{name}.jpg",
                            json.dumps({"name": "circle", "cx": 625, "cy": 900, "r": 110}),
                        ]
                    )
    columns = ["Image_name", "BIRADS", "Machine", "Tags", "Pathology Classification/ Follow up"]
    pd.DataFrame(rows, columns=columns).to_excel(
        root / "Radiology manual annotations.xlsx", sheet_name="all", index=False
    )
    table = pd.DataFrame(outlines, columns=["#filename", "region_shape_attributes"])
    table.to_csv(root / "Radiology_hand_drawn_segmentations_v2.csv", index=False)
    return root


def run(recipe, data, out, *options):
    return main(["run", recipe, "--data", str(data), "--out", str(out), *options])


def settings(*changes):
    return [word for change in changes for word in ("--set", change)]


def stored(out, name="metrics.json"):
    return json.loads((out / name).read_text("utf-8"))

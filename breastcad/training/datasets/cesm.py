"""CDD-CESM: the publisher's download, or a resized copy with mask images."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from breastcad.batch.tables import read_table
from breastcad.birads import DENSITIES
from breastcad.imaging.kinds import Kind
from breastcad.imaging.scan import View
from breastcad.training.datasets.sample import (
    IMAGE_SUFFIXES,
    LABELS,
    DataError,
    Sample,
    files_under,
    find,
    label_of,
)

CDD_CESM = "CDD-CESM"
_LABEL = "Pathology Classification/ Follow up"
_TABLE = "Radiology*annotations*.xlsx"
_DENSITY = "Breast density (ACR)"
_NAME = re.compile(r"P(\d+)_([LR])_(DM|CM)_(CC|MLO)_?\d?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Breast:
    name: str
    group: str
    label: str  # the worst of its views' labels
    views: dict[View, Sample]

    @property
    def classed(self) -> bool:
        """Whether it is known to be normal, benign or malignant."""
        return any(s.classed and s.label == self.label for s in self.views.values())

    @property
    def teaches_label(self) -> bool:
        return all(sample.teaches_label for sample in self.views.values())

    def fact(self, name: str) -> Any:
        """From the first view that has it."""
        return next(filter(None, (sample.facts.get(name) for sample in self.views.values())), None)

    @property
    def category(self) -> str:
        return max(sample.facts["birads"] or "" for sample in self.views.values())


def has_cesm(folder: Path) -> bool:
    return find(folder, _TABLE) is not None


def load_cesm(folder: Path, kind: Kind) -> list[Sample]:
    table = find(folder, _TABLE)
    if table is None:
        raise DataError(f"Found no 'Radiology manual annotations.xlsx' (CDD-CESM) under {folder}.")
    images: dict[str, Path] = {}
    masks: dict[str, Path] = {}
    # Images beside the table are the data set; look further afield only if there are none.
    beside = any(_NAME.fullmatch(path.stem) for path in files_under(table.parent))
    for path in files_under(table.parent if beside else folder):
        if path.suffix.lower() in IMAGE_SUFFIXES:
            found = masks if "mask" in path.parent.name.lower() else images
            found.setdefault(_tidy(path.stem), path)
    shapes = _shapes(folder)
    rows = read_table(table, ["Image_name", _LABEL])
    samples = []
    for row in rows:
        name = _tidy(row["Image_name"])
        match = _NAME.fullmatch(name)
        if not match or name not in images or (match[3] == "DM") != (kind is Kind.LOW_ENERGY):
            continue
        facts = {
            "breast": f"P{match[1]}_{match[2]}",
            "side": match[2],
            "view": match[4],
            "birads": max(row["BIRADS"].split("$")),
            "scanner": f"machine {row['Machine']}",
            "type": row["Tags"] or "none",
            "density": row[_DENSITY] if row[_DENSITY] in DENSITIES else None,
        }
        samples.append(
            Sample(
                CDD_CESM,
                name,
                images[name],
                kind,
                label_of(row, _LABEL),
                f"{CDD_CESM}/{match[1]}",
                (masks[name],) if name in masks else (),
                () if name in masks or _is_resized(images[name]) else tuple(shapes[name]),
                facts=facts,
            )
        )
    print(f"{CDD_CESM}: found {len(samples)} {kind} images; the table lists {len(rows)} in all")
    if not samples:
        raise DataError(f"Found no {kind} images (named like P1_L_DM_MLO.jpg) under {folder}.")
    return samples


def breasts_of(samples: list[Sample]) -> list[Breast]:
    """Pair the views. Of repeated acquisitions the first in the table is kept, as in the paper."""
    views: dict[tuple[str, str], dict[View, Sample]] = defaultdict(dict)
    for sample in samples:
        views[sample.group, sample.facts["breast"]].setdefault(View(sample.facts["view"]), sample)
    return [
        Breast(
            name,
            group,
            max((sample.label for sample in pair.values()), key=LABELS.index),
            pair,
        )
        for (group, name), pair in views.items()
    ]


def require_outlines(samples: list[Sample]) -> None:
    if not any(sample.masks or sample.shapes for sample in samples):
        raise DataError(
            "The localiser needs outlines: put Radiology_hand_drawn_segmentations_v2.csv beside "
            "the full-size images."
        )


def require_labels(samples: list[Sample], labels: tuple[str, ...], advice: str = "") -> None:
    if missing := [label for label in labels if all(s.label != label for s in samples)]:
        raise DataError(
            f"This data has no {' and no '.join(missing)} {samples[0].kind} images, and a model "
            "can't learn a class that it never sees. Use the publisher's full CDD-CESM download "
            f"(TCIA, doi:10.7937/29kw-ae92). {advice}"
        )


def _tidy(name: str) -> str:
    return name.replace(" ", "").upper()


def _is_resized(path: Path) -> bool:
    """The outline table's coordinates fit only the originals, which are never square."""
    with Image.open(path) as image:
        return image.width == image.height


def _shapes(folder: Path) -> dict[str, list[dict[str, Any]]]:
    shapes = defaultdict(list)
    if table := find(folder, "Radiology*segmentations*.csv"):
        for row in read_table(table, ["#filename", "region_shape_attributes"]):
            shape = json.loads(row["region_shape_attributes"] or "{}")
            shapes[_tidy(Path(row["#filename"]).stem)].append(shape)
    return shapes

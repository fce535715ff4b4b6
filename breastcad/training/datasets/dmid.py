"""DMID's ordinary digital mammograms, found anywhere under a folder.

It names no patient, but one woman's views have neighbouring numbers. So blocks of numbers stand in
for patients, and which CC and MLO are one breast's is inferred.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import openpyxl

from breastcad.imaging.kinds import Kind
from breastcad.training.datasets.sample import (
    IMAGE_SUFFIXES,
    DataError,
    Sample,
    files_under,
    find,
)

DMID = "DMID"
UNLABELLED = "unlabelled"
_BLOCK = 34
_NEIGHBOURS = 3  # the most that the numbers of one breast's two views differ by
# Nearly all of these have a grey background and are abnormal, which a model would learn.
_GREY = {*range(448, 479), *range(483, 503)}
_REPEATS = {19, 172, 318, 319}  # copies of images in other blocks; 19 and 318 differ in their label


def dmid_images(folder: Path) -> list[Sample]:
    """Every image, with no label. Empty where the set is absent."""
    return [
        Sample(
            DMID,
            path.stem,
            path,
            Kind.LOW_ENERGY,
            UNLABELLED,
            f"{DMID}/{number // _BLOCK}",
            ordinary_mammogram=True,
        )
        for number, path in _numbered(folder, "images", IMAGE_SUFFIXES).items()
    ]


def load_dmid(folder: Path) -> list[Sample]:
    """Those that are fit to learn from, with their labels. Empty where the set is absent."""
    if not (images := dmid_images(folder)):
        return []
    root = images[0].path.parents[1]
    if (table := find(root, "Metadata*.xlsx")) is None:
        raise DataError(f"Found DMID's images, but not its Metadata.xlsx, under {root}.")
    lesions = _rows(table)
    masks, reports = _numbered(root, "mask", IMAGE_SUFFIXES), _numbered(root, "report", {".txt"})
    samples = []
    for image in images:
        number = int(image.name[3:])
        if number in _GREY | _REPEATS or not (rows := lesions.get(number)):
            continue
        (place, tissue, *_), classes = rows[0], {row[3] for row in rows}
        normal = all(row[2] == "NORM" for row in rows)
        report = reports[number].read_text("latin-1") if number in reports else ""
        density = re.search(r"ACR[ -]([A-D])", report)
        stated = re.search(r"BIRADS:(.*)", report)
        facts = {
            "view": "CC" if place.startswith("CC") else "MLO",
            "side": place[-2],
            "tissue": tissue,
            "birads": max(re.findall(r"\d[abc]?", stated[1] if stated else ""), default=None),
            "density": density and density[1],
            "type": "calcification" if all(row[2] == "CALC" for row in rows) else "other",
        }
        worst = "malignant" if "M" in classes else "benign"
        samples.append(
            replace(
                image,
                label="normal" if normal else worst,
                masks=(masks[number],) if number in masks else (),
                facts=facts,
                classed=normal or not classes.isdisjoint("BM"),
            )
        )
    print(f"{DMID}: using {len(samples)} of {len(images)} images")
    return _paired(samples)


def _paired(samples: list[Sample]) -> list[Sample]:
    """Give a CC and an MLO one breast if their side and tissue agree. No label has a say."""
    breasts: dict[Sample, str] = {}
    numbered = {int(sample.name[3:]): sample for sample in samples}
    for apart in range(1, _NEIGHBOURS + 1):
        for number, one in numbered.items():
            other = numbered.get(number + apart)
            if other and not {one, other} & breasts.keys() and _are_one_breast(one, other):
                breasts[one] = breasts[other] = one.name
    return [replace(s, facts=s.facts | {"breast": breasts.get(s, s.name)}) for s in samples]


def _are_one_breast(one: Sample, other: Sample) -> bool:
    alike = all(one.facts[key] == other.facts[key] for key in ("side", "tissue"))
    return alike and one.group == other.group and one.facts["view"] != other.facts["view"]


def _rows(table: Path) -> dict[int, list[list[str]]]:
    """For each image, each lesion's view, tissue, type and class. A legend comes before them."""
    lesions = defaultdict(list)
    for row in openpyxl.load_workbook(table).worksheets[0].iter_rows(max_col=5, values_only=True):
        name, *cells = (str(cell or "").strip().upper() for cell in row)
        if re.fullmatch(r"IMG\d{3}", name):
            lesions[int(name[3:])].append(cells)
    return lesions


def _numbered(folder: Path, parent: str, suffixes: Iterable[str]) -> dict[int, Path]:
    return {
        int(path.stem[3:]): path
        for path in files_under(folder)
        if re.fullmatch(r"IMG\d{3}", path.stem, re.IGNORECASE)
        and path.suffix.lower() in suffixes
        and parent in path.parent.name.lower()
    }

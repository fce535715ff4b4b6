"""BUS-BRA, BUSI, BrEaST and BUS-UCLM, found anywhere under a folder."""

import re
from pathlib import Path

from breastcad.batch.tables import read_table
from breastcad.imaging.kinds import Kind
from breastcad.training.datasets.sample import (
    LABELS,
    DataError,
    Sample,
    files_under,
    find,
    images_by_stem,
    label_of,
)

BUS_BRA, BUSI, BREAST, BUS_UCLM = "BUS-BRA", "BUSI", "BrEaST", "BUS-UCLM"
_MISFIT_MASKS = "HESN"  # the BUS-UCLM patient whose masks are not of the images' size


def load_ultrasound(folder: Path) -> list[Sample]:
    samples = [*load_bus_bra(folder), *load_busi(folder), *load_breast(folder)]
    samples += load_bus_uclm(folder)
    if not samples:
        raise DataError(f"Found none of BUS-BRA, BUSI, BrEaST and BUS-UCLM under {folder}.")
    return samples


def load_bus_bra(folder: Path) -> list[Sample]:
    table = find(folder, "bus_data.csv")
    if table is None:
        return []
    listed = read_table(table, ["ID", "Case", "Pathology"])
    images = _images_of(table, folder, {row["ID"] for row in listed})
    official = find(table.parent, "5-fold-cv.csv")
    rows = read_table(official, ["ID", "kFold"]) if official else []
    folds = {row["ID"]: int(row["kFold"]) for row in rows}
    return [
        Sample(
            BUS_BRA,
            row["ID"],
            images[row["ID"]],
            Kind.ULTRASOUND,
            label_of(row, "Pathology"),
            f"{BUS_BRA}/{row['Case']}",
            _present(images, row["ID"].replace("bus", "mask")),
            fold=folds[row["ID"]] - 1 if row["ID"] in folds else None,
            facts={
                "birads": row["BIRADS"].lower(),
                "scanner": row["Device"],
                "type": row["Histology"],
            },
        )
        for row in listed
        if row["ID"] in images
    ]


def load_busi(folder: Path, as_published: bool = False) -> list[Sample]:
    """Duplicates share a group, groups whose labels conflict are dropped, Curated BUSI is scored.

    `as_published` keeps the conflicting groups, for the ultrasound paper's own protocol.
    """
    first = next((p for p in files_under(folder) if _busi_label(p.stem)), None)
    if first is None:
        return []
    images = images_by_stem(first.parent.parent)
    comments = find(folder, "dataset_comment_list.csv")
    if comments is None:
        raise DataError(
            "BUSI has no patient ids, so it can't be split without its list of duplicates. Put "
            f"dataset_comment_list.csv (Pawłowska et al., Data in Brief 48, 2023) under {folder}."
        )
    groups, remarks = _busi_duplicates(comments)
    curated = None
    if mapping := find(folder, "mapping_curated_BUSI.csv"):
        curated = {
            f"{label_of(row, 'class')} ({row['id']})"
            for row in read_table(mapping, ["class", "id"])
        }
    samples = []
    for name, path in images.items():
        group = groups.get(name, {name})
        label = _busi_label(name)
        if label and (as_published or len({_busi_label(other) for other in group}) == 1):
            samples.append(
                Sample(
                    BUSI,
                    name,
                    path,
                    Kind.ULTRASOUND,
                    label,
                    f"{BUSI}/{min(group)}",
                    _present(images, *(f"{name}_mask{n}" for n in ("", "_1", "_2"))),
                    scored=curated is None or name in curated,
                    facts={"remarks": remarks.get(name, "")},
                )
            )
    return samples


def load_breast(folder: Path) -> list[Sample]:
    table = find(folder, "BrEaST-Lesions-USG-clinical-data*.xlsx")
    if table is None:
        return []
    rows = read_table(table, ["CaseID", "Image_filename", "Classification"])
    images = _images_of(table, folder, {Path(row["Image_filename"]).stem for row in rows})
    samples = []
    for row in rows:
        name = Path(row["Image_filename"]).stem
        if name not in images:
            continue
        facts = {
            "birads": row["BIRADS"].lower(),
            "type": row["Diagnosis"],
            "spacing": float(row["Pixel_size"].replace(",", ".") or 0) * 10,  # published in cm
            "shape": row["Shape"],
            "margin": row["Margin"].split(" - ")[0],
            "echo pattern": row["Echogenicity"],
            "posterior features": row["Posterior_features"],
        }
        masks = tuple(path for stem, path in images.items() if stem.startswith(f"{name}_"))
        label, group = label_of(row, "Classification"), f"{BREAST}/{row['CaseID']}"
        samples.append(
            Sample(BREAST, name, images[name], Kind.ULTRASOUND, label, group, masks, facts=facts)
        )
    return samples


def load_bus_uclm(folder: Path, flagged: bool = False) -> list[Sample]:
    """Plain B-mode images; or, with `flagged`, the Doppler images and split screens instead."""
    table = find(folder, "INFO.csv")
    if table is None:
        return []
    if not all((table.parent / part).is_dir() for part in ("images", "masks")):
        raise DataError(f"{table} needs BUS-UCLM's folders 'images' and 'masks' beside it.")
    images, masks = (images_by_stem(table.parent / part) for part in ("images", "masks"))
    if not images:
        raise DataError(f"Found the table {table}, but no image in 'images' beside it.")
    samples = []
    for row in read_table(table, ["Image", "Label", "Doppler", "Marks", "Combined"]):
        name = Path(row["Image"]).stem
        columns = {"doppler": "Doppler", "split screen": "Combined", "calipers": "Marks"}
        facts = {fact: row[column].lower().startswith("y") for fact, column in columns.items()}
        wanted = (facts["doppler"] or facts["split screen"]) == flagged
        if wanted and name in images and not name.startswith(_MISFIT_MASKS):
            samples.append(
                Sample(
                    BUS_UCLM,
                    name,
                    images[name],
                    Kind.ULTRASOUND,
                    label_of(row, "Label"),
                    f"{BUS_UCLM}/{name[:4]}",
                    _present(masks, name),
                    facts=facts,
                )
            )
    return samples


def _images_of(table: Path, folder: Path, stems: set[str]) -> dict[str, Path]:
    """Those under the nearest folder, from the table's own up to `folder`, that has any of them."""
    for above in (each for each in table.parents if each.is_relative_to(folder)):
        images = images_by_stem(above)
        if not stems.isdisjoint(images):
            return images
    raise DataError(
        f"Found the table {table}, but none of its images, such as {min(stems, default='any')}, "
        f"under {folder}. Unpack them there, or move the table away to train without that set."
    )


def _busi_label(stem: str) -> str | None:
    match = re.fullmatch(rf"({'|'.join(LABELS)}) \(\d+\)", stem)
    return match[1] if match else None


def _busi_duplicates(table: Path) -> tuple[dict[str, set[str]], dict[str, str]]:
    groups: dict[str, set[str]] = {}
    remarks = {}
    for row in read_table(table, ["Filename"]):
        names = {name.strip() for name in row["Filename"].strip("{}").split("&")}
        merged = names.union(*(groups.get(name, ()) for name in names))
        groups.update(dict.fromkeys(merged, merged))
        remarks.update(dict.fromkeys(names, f"{row['Objection']} {row['Annotation']}".strip()))
    return groups, remarks


def _present(images: dict[str, Path], *stems: str) -> tuple[Path, ...]:
    return tuple(images[stem] for stem in stems if stem in images)

"""A manifest that is uploaded to a worklist. It can name only files of that upload or list."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import cv2

from breastcad.batch.labels import choice, parse_labels
from breastcad.batch.manifest import LABELS
from breastcad.batch.tables import Row, read_table
from breastcad.cases.store import files, truths
from breastcad.cases.store.connection import Store
from breastcad.cases.store.truths import Truth
from breastcad.errors import BreastCADError
from breastcad.evaluation.outlines import check_mask, draw_outlines
from breastcad.imaging.gather.collect import Source
from breastcad.imaging.load import load_scan
from breastcad.reading.result.record import Point

_TABLE = re.compile(r"(?!.*(^|/)(\.|~\$|__MACOSX/)).*\.(csv|tsv|xlsx)", re.IGNORECASE)
_MOST_NOTES = 5


def is_table(name: str) -> bool:
    return bool(_TABLE.fullmatch(name))


class _Names:
    """Finds the file that a cell means: beside its manifest, or else the one of that name."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_ending: dict[str, set[str]] = defaultdict(set)
        for name in names:
            self._by_ending[posixpath.basename(_plain(name))].add(name)

    def find(self, cell: str, manifest: str) -> str | None:
        path = _plain(cell.strip('"').replace("\\", "/"))
        alike = self._by_ending[posixpath.basename(path)]
        beside = _plain(posixpath.join(posixpath.dirname(manifest), path))
        fitting = [name for name in alike if _plain(name) == beside] or [
            name
            for name in alike
            if f"/{_plain(name)}".endswith(f"/{path}") or path.endswith(f"/{_plain(name)}")
        ]
        return fitting[0] if len(fitting) == 1 else None


@dataclass
class Upload:
    """Its images, with what its manifests say of them. Tables and masks are set apart."""

    images: list[Source]
    rows: list[tuple[str, Row]] = field(default_factory=list)  # each with its manifest's name
    masks: dict[str, Source] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        more = len(self.problems) - _MOST_NOTES
        return self.problems[:_MOST_NOTES] + ([f"So were {more} more rows."] if more > 0 else [])


def read_upload(sources: Sequence[Source]) -> Upload:
    images = {source.name: source for source in sources if not is_table(source.name)}
    upload = Upload([])
    names = _Names(images)
    for table in (source for source in sources if is_table(source.name)):
        try:
            upload.rows += [(table.name, row) for row in read_table(table.path, ["file"])]
        except BreastCADError as error:
            upload.problems.append(
                f"Left out: {str(error).replace(table.path.name, table.name, 1)}"
            )
    for manifest, row in list(upload.rows):
        if row["mask"] and (mask := names.find(row["mask"], manifest)) and mask in images:
            upload.masks[mask] = images.pop(mask)
        try:
            given = replace(parse_labels(row), patient=row["patient"] or row["case"] or None)
        except BreastCADError as error:
            upload.problems.append(_about(manifest, row, error))
            upload.rows.remove((manifest, row))
            continue
        if (name := names.find(row["file"], manifest)) and name in images:
            images[name] = replace(images[name], given=given)
    upload.images = list(images.values())
    return upload


def save_truths(store: Store, list_id: str, upload: Upload) -> None:
    """Of two files with one name, the later is meant."""
    if not (labelled := [(manifest, row) for manifest, row in upload.rows if row["label"]]):
        return
    with store.reading() as database:
        listed = {
            file.identifiers.file or file.name: file for file in files.of_list(database, list_id)
        }
    names = _Names(listed)
    masks = _Names(upload.masks)
    found: dict[int, Truth] = {}
    for manifest, row in labelled:
        try:
            if (name := names.find(row["file"], manifest)) is None:
                raise BreastCADError(f"no one file of this list is called {row['file']}")
            if label := choice(row, "label", dict(zip(LABELS, LABELS, strict=True))):
                known = found.setdefault(listed[name].position, Truth(label, row["note"]))
                if known.label != label:
                    del found[listed[name].position]
                    raise BreastCADError(f"another row gives {row['file']} another label")
                if row["mask"]:
                    mask = upload.masks.get(masks.find(row["mask"], manifest) or "")
                    drawn = _outlines(store.source(listed[name]), mask, row["mask"], label)
                    found[listed[name].position] = replace(known, outlines=known.outlines + drawn)
        except BreastCADError as error:
            upload.problems.append(_about(manifest, row, error))
    with store.writing() as database:
        for position, truth in found.items():
            truths.save(database, position, truth)


def _outlines(
    image: Source, mask: Source | None, cell: str, label: str
) -> tuple[tuple[Point, ...], ...]:
    if mask is None:
        raise BreastCADError(f"its mask, {cell}, was not uploaded")
    shape = load_scan(image.path, image.name, image.frame).pixels.shape
    check_mask(mask.path, f"The mask {cell}", shape, label)
    drawn = draw_outlines(shape, [mask.path], [])
    contours, _ = cv2.findContours(drawn, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    simple = (cv2.approxPolyDP(each, 0.8, closed=True)[:, 0].tolist() for each in contours)
    return tuple(tuple((x, y) for x, y in points) for points in simple if len(points) > 2)


def _about(manifest: str, row: Row, error: BreastCADError) -> str:
    return f"Row {row.number} of {manifest} was not used in full: {str(error).removesuffix('.')}."


def _plain(name: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", name).casefold())

"""A site's own cases, from the manifest that `breastcad audit` takes, with an optional `mask`."""

import hashlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet
from tqdm import tqdm

from breastcad.batch.manifest import read_manifest
from breastcad.errors import RefusedError
from breastcad.evaluation.outlines import listed_mask
from breastcad.imaging.kinds import Kind
from breastcad.reading.case import Case
from breastcad.reading.pipeline import identify
from breastcad.reading.sorting.identified import Identified
from breastcad.reading.sorting.identifiers import identifiers_of
from breastcad.settings import Settings
from breastcad.training.datasets.sample import LABELS, DataError, Sample

FEWEST_PATIENTS = 10  # with cancer, and without: two of each in a fold


def load_site(manifest: Path, kind: Kind, settings: Settings) -> list[Sample]:
    """The manifest's images of that kind. Every one that is left out is named, with the reason."""
    if manifest.is_dir():
        raise DataError(f"--data must be a manifest with a 'label' column; {manifest} is a folder.")
    samples, same = [], DisjointSet()
    for case in tqdm(read_manifest(manifest), "Cases", mininterval=2):
        if case.problem:
            raise DataError(f"{manifest.name}: {case.problem}")
        for source in case.sources:
            try:
                image = identify(source, settings)
                sample = _sample(manifest, case, image, kind)
            except RefusedError as error:
                tqdm.write(f"Left out: {error}")
                continue
            samples.append(sample)
            # Nothing that ties two images together may be parted by a fold.
            picture = hashlib.sha1(image.scan.pixels.tobytes()).hexdigest()
            patient = source.given.patient
            tagged = identifiers_of(source, image.scan.tags).tagged_patient
            same.add(sample.name)
            for link in enumerate((picture, patient, tagged, case.name)):
                if link[1]:
                    same.add(link)
                    same.merge(sample.name, link)
    numbers: dict[object, int] = {}  # a bundle stores each image's group, so it names no patient
    samples = [
        replace(s, group=f"patient {numbers.setdefault(same[s.name], len(numbers) + 1)}")
        for s in samples
    ]
    _check(manifest, samples, kind)
    return samples


def _sample(manifest: Path, case: Case, image: Identified, kind: Kind) -> Sample:
    name, cells = image.source.name, case.facts[image.source.name]
    labels = [facts["label"] for facts in case.facts.values() if facts["label"]]
    if image.kind is not kind:
        raise RefusedError(f"{name}: it is {image.kind}, and this recipe trains on {kind}.")
    if image.scan.restored:
        raise RefusedError(f"{name}: it is a negative or in false colours; give its true greys.")
    if not cells["label"] and len(set(labels)) != 1:
        raise RefusedError(f"{name}: it has no label.")
    label = cells["label"] or labels[0]
    facts = {"birads": cells["birads"] or None, "scanner": cells.get("scanner") or None}
    if kind.is_mammogram:
        facts |= {"breast": f"{case.name} {image.side}", "view": image.view}
    shape, cell = image.scan.pixels.shape, cells.get("mask")
    masks = (listed_mask(cell, manifest.parent, name, shape, label),) if cell else ()
    path, region = image.source.path, image.scan.region
    return Sample(manifest.stem, name, path, kind, label, "", masks, facts=facts, region=region)


def _check(manifest: Path, samples: list[Sample], kind: Kind) -> None:
    if twice := [name for name, count in Counter(s.name for s in samples).items() if count > 1]:
        raise DataError(f"{manifest.name} lists {twice[0]} in more than one case.")
    with_cancer = {sample.group for sample in samples if sample.label == "malignant"}
    without = {sample.group for sample in samples if sample.label != "malignant"}
    if min(len(with_cancer), len(without)) < FEWEST_PATIENTS:
        raise DataError(
            f"{manifest.name} has {kind} images of {len(with_cancer)} patients labelled malignant "
            f"and of {len(without)} labelled {' or '.join(LABELS[:2])}; training needs "
            f"{FEWEST_PATIENTS} of each."
        )

"""Prepared training images and their backbone tokens, cached on disk so that a run resumes."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from breastcad.imaging.scan import Box, Kind, Pixels
from breastcad.models.backbones import BackboneSpec, load_backbone
from breastcad.preprocessing.framing import Framing, resize
from breastcad.preprocessing.prepare import Prepared, level_gain, prepare, square_for
from training import augment, burn_in
from training.datasets.sample import Sample

CACHE_VARIABLE = "BREASTCAD_CACHE"
PLAIN, ALTERED, LESION_FREE = "plain", "altered", "lesion-free"
MEASURED = "measured"  # the plain picture with calipers of a random style, to train on
CALIPERS = "calipers"  # the plain picture with the commonest style, to test on
_MASK_SIDE = 224
_CATEGORY_RISK = {"1": 0, "2": 0, "3": 0.1, "4": 0.55, "4a": 0.3, "4b": 0.55, "4c": 0.8, "5": 1}


@dataclass(frozen=True, eq=False)
class Item:
    """One version of a sample, as the models see it."""

    sample: Sample
    version: str
    square: Pixels
    mask: Pixels | None  # over the square; None where a lesion has no outline
    framing: Framing
    shape: tuple[int, ...]  # of the original
    tokens: list[torch.Tensor]  # one half-precision grid for each backbone

    @property
    def label(self) -> str:
        return "normal" if self.version == LESION_FREE else self.sample.label

    @property
    def suspicion(self) -> float:
        return (
            0.0
            if self.version == LESION_FREE
            else suspicion(self.label, self.sample.facts.get("birads"))
        )


def suspicion(label: str, category: str | None) -> float:
    """What the heads learn for malignancy: mostly the pathology, partly the radiologist's category.

    The category tells an obvious cancer from a subtle one, which a bare label can't.
    """
    malignant = float(label == "malignant")
    return 0.65 * malignant + 0.35 * _CATEGORY_RISK.get(category or "", malignant)


def load_items(
    wanted: dict[Sample, list[str]],
    specs: Sequence[BackboneSpec],
    preprocessing: str,
    dtype: torch.dtype,
) -> list[Item]:
    """`wanted` lists each sample's versions. One that is listed twice is drawn twice."""
    return [
        Item(sample, version, *made, [cached_tokens(made[0], spec, dtype) for spec in specs])
        for sample in tqdm(wanted, "Features", mininterval=2)
        for version, made in _versions(sample, wanted[sample], preprocessing)
    ]


def cached_tokens(
    square: Pixels, spec: BackboneSpec, dtype: torch.dtype = torch.float32
) -> torch.Tensor:
    # Keyed by content: a change of preprocessing or of backbone can never meet stale tokens.
    key = hashlib.sha1(square.tobytes() + repr(spec.to_dict()).encode()).hexdigest()
    folder = spec.name if dtype is torch.float32 else f"{spec.name}-{dtype}"
    return torch.from_numpy(
        cached_array(folder, key, lambda: load_backbone(spec, dtype)(square).half().numpy())
    )


def cached_array(folder: str, key: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    path = cache_folder() / folder / f"{key}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.npy")
        np.save(partial, compute())
        partial.replace(path)
    return np.load(path)


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or Path.home() / ".cache" / "breastcad")


def _versions(
    sample: Sample, versions: Sequence[str], preprocessing: str
) -> Iterator[tuple[str, tuple[Pixels, Pixels | None, Framing, tuple[int, ...]]]]:
    pixels = sample.pixels()
    prepared, truth = prepare(pixels, sample.kind.modality), sample.mask(pixels.shape)
    mask = np.zeros_like(pixels) if truth is None else truth
    side = len(square_for(preprocessing, pixels, prepared))
    for number, version in enumerate(versions):
        rng = augment.generator(sample.name, version, versions[:number].count(version))
        if version in (ALTERED, LESION_FREE):
            if (copy := _altered(sample, pixels, mask, prepared, version, rng)) is None:
                continue
            framing = Framing(Box(0, 0, copy[0].shape[1], copy[0].shape[0]))
            square, outline = resize(copy[0], side), resize(copy[1], _MASK_SIDE)
            square = level_gain(square) if sample.kind is Kind.ULTRASOUND else square
        else:
            drawn, found = pixels, prepared
            if version != PLAIN:
                style = burn_in.draw_calipers(rng) if version == MEASURED else burn_in.Calipers()
                drawn = burn_in.burn(pixels, mask, burn_in.BurnIn(style))
                found = prepare(drawn, sample.kind.modality)
            square, framing = square_for(preprocessing, drawn, found), found.framing
            outline = framing.to_square(mask, _MASK_SIDE)
        yield version, (square, None if truth is None else outline, framing, pixels.shape)


def _altered(
    sample: Sample,
    pixels: Pixels,
    mask: Pixels,
    prepared: Prepared,
    version: str,
    rng: np.random.Generator,
) -> tuple[Pixels, Pixels] | None:
    framing, ultrasound = prepared.framing, sample.kind is Kind.ULTRASOUND
    how = augment.draw_alteration(rng, ultrasound)
    if not ultrasound:
        square = prepared.square
        return augment.alter(square, framing.to_square(mask, len(square)), how, ultrasound)
    pixels, mask = pixels[framing.box.slices], mask[framing.box.slices]
    if version == ALTERED:
        pixels, mask = augment.alter(pixels, mask, how, ultrasound)
    elif box := augment.lesion_free_crop(mask):
        pixels, mask = pixels[box.slices], mask[box.slices]
    else:
        return None
    return burn_in.burn(pixels, mask, burn_in.draw_burn_in(rng, bool(mask.any()))), mask

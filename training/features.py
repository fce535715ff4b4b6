"""Prepared training images and their backbone tokens, cached on disk so that a run resumes."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from breastcad.imaging.scan import Box, Modality, Pixels
from breastcad.models.backbones import BackboneSpec, load_backbone
from breastcad.preprocessing.framing import Framing, resize
from breastcad.preprocessing.prepare import SIDE, level_gain, prepare
from training import augment
from training.datasets.sample import Sample

CACHE_VARIABLE = "BREASTCAD_CACHE"
PLAIN, ALTERED, LESION_FREE, CALIPERS = "plain", "altered", "lesion-free", "calipers"
_CATEGORY_RISK = {"1": 0, "2": 0, "3": 0.1, "4": 0.55, "4a": 0.3, "4b": 0.55, "4c": 0.8, "5": 1}


@dataclass(frozen=True, eq=False)
class Item:
    """One version of a sample, as the models see it."""

    sample: Sample
    version: str
    square: Pixels
    mask: Pixels | None  # over the square; None where a lesion has no outline
    framing: Framing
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
    samples: Sequence[Sample], specs: Sequence[BackboneSpec], version: str = PLAIN
) -> list[Item]:
    items = []
    for sample in tqdm(samples, f"Features, {version}", mininterval=2):
        if made := _make(sample, version):
            square, mask, framing = made
            tokens = [cached_tokens(square, spec) for spec in specs]
            items.append(Item(sample, version, square, mask, framing, tokens))
    return items


def cached_tokens(square: Pixels, spec: BackboneSpec) -> torch.Tensor:
    # Keyed by content: a change of preprocessing or of backbone can never meet stale tokens.
    key = hashlib.sha1(square.tobytes() + repr(spec.to_dict()).encode()).hexdigest()
    return torch.from_numpy(
        cached_array(spec.name, key, lambda: load_backbone(spec)(square).half().numpy())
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


def _make(sample: Sample, version: str) -> tuple[Pixels, Pixels | None, Framing] | None:
    modality, pixels = sample.kind.modality, sample.pixels()
    ultrasound, side = modality is Modality.ULTRASOUND, SIDE[modality]
    truth = sample.mask(pixels.shape)
    mask = np.zeros_like(pixels) if truth is None else truth
    if version == CALIPERS:
        pixels = augment.draw_calipers(pixels, mask)
    prepared = prepare(pixels, modality)
    square, framing = prepared.square, prepared.framing
    if version in (PLAIN, CALIPERS):
        return square, None if truth is None else framing.to_square(mask, side), framing

    if ultrasound:
        pixels, mask = pixels[framing.box.slices], mask[framing.box.slices]
    else:
        pixels, mask = square, framing.to_square(mask, side)
    if version == LESION_FREE:
        if (box := augment.lesion_free_crop(mask)) is None:
            return None
        pixels, mask = pixels[box.slices], mask[box.slices]
    else:
        how = augment.draw_alteration(augment.generator(sample.name, version), ultrasound)
        # Ultrasound keeps the skin on top, and a mammogram its chest wall on the left.
        pixels, mask = augment.alter(pixels, mask, how, mirror_axis=1 if ultrasound else 0)
    square = level_gain(resize(pixels, side)) if ultrasound else resize(pixels, side)
    framing = Framing(Box(0, 0, pixels.shape[1], pixels.shape[0]))
    return square, None if truth is None else resize(mask, side), framing

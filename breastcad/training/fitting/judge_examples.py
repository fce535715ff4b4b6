"""What a judge learns from: the localiser's own marks on the training images, true and false."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from tqdm import tqdm

from breastcad.explainability.regions import Region
from breastcad.imaging.scan import Floats
from breastcad.models import scoring
from breastcad.models.close_up import Window
from breastcad.models.heads import Heads
from breastcad.preprocessing.framing import resize
from breastcad.training.features import DRAWN, MEASURED, PLAIN, Item

TRUE_SHARE = 0.7  # of what a judge learns from, within each source
_ON_THE_LESION = 0.25  # the share of a region that must lie inside the radiologist's outline
_FAINT = 0.3  # a false mark that scores less teaches nothing, unless it is on a real normal image


@dataclass(frozen=True, eq=False)
class JudgeExample:
    item: Item
    located: scoring.Located  # without its tokens, which the item holds in half the memory
    region: Region
    weights: Floats  # the region as a soft mask
    window: Window  # of its close-up
    real: bool

    @property
    def place(self) -> scoring.Place:
        located = replace(self.located, tokens=[grid.float() for grid in self.item.tokens])
        return scoring.Place(located, self.region, self.item.framing.aspect)


def is_real(region: Region, item: Item) -> bool | None:
    """Whether a region is on a lesion; None where there is a lesion that nobody outlined."""
    if item.mask is None:
        return None
    inside = resize(item.mask, len(region.relief)) > 127
    column, row = (int(fraction * len(inside)) for fraction in region.peak)
    return bool(inside[row, column] or inside[region.relief > 0].mean() >= _ON_THE_LESION)


def examples_from(heads: Heads, items: Sequence[Item], title: str) -> list[JudgeExample]:
    examples = []
    for item in tqdm(items, f"{title}: marks", mininterval=2):
        located = scoring.locate(heads, item.tokens, item.square)
        verdicts = [(region, is_real(region, item)) for region in located.candidates]
        # One lesion an image, as the label is of the worst. Unoutlined, it is the strongest mark.
        chosen = [(region, True) for region, real in verdicts if real is not False][:1]
        always = item.label == "normal" and item.version == PLAIN
        chosen += [
            (region, False)
            for region, real in verdicts
            if real is False and (always or region.score >= _FAINT)
        ]
        for region, real in chosen:
            place = scoring.Place(located, region)
            bare = replace(located, tokens=[])
            examples.append(
                JudgeExample(item, bare, region, place.weights.numpy(), place.window, real)
            )
    return examples


def overlay_pairs(examples: Sequence[JudgeExample]) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows of the lesions that have calipers or a drawing, and of the same ones without."""
    row_of = {(x.item.sample, x.item.version): row for row, x in enumerate(examples) if x.real}
    pairs = [
        (row, row_of[sample, PLAIN])
        for (sample, version), row in row_of.items()
        if version in (MEASURED, DRAWN) and (sample, PLAIN) in row_of
    ]
    overlaid, without = torch.tensor(pairs, dtype=torch.long).view(-1, 2).T
    return overlaid, without

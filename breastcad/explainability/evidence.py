"""Where the evidence for and against malignancy lies.

The judge's logit moves from the average training lesion's by a slope times the pooled tokens, so
that move is a sum over the tokens. A token's share is positive if it is more like a cancer's.

For the likeness judge that slope is an integrated gradient. The map leaves out the shape features,
the localiser's vote, the CNN's judge and the fusion's correction.
"""

from dataclasses import replace

import cv2
import numpy as np
import torch

from breastcad.imaging.scan import Floats
from breastcad.models.heads import Heads
from breastcad.models.pooling import POOLS, pool_masks
from breastcad.models.scoring import Examined

SIDE = 168  # of the map, which covers the model's square
_REMOVED = 0.25  # of the lesion's tokens, in the deletion check


def evidence_map(heads: Heads, examined: Examined) -> Floats:
    """From -1 (against malignancy) to 1 (for it), in and round the finding."""
    total = np.zeros((SIDE, SIDE), np.float32)
    for seen, shares in zip(examined.members, token_shares(heads, examined), strict=True):
        smooth = cv2.resize(shares.numpy() * shares.numel(), (SIDE, SIDE))
        window = seen.window  # a share is spread over its token's area, so the members add up
        total += window.paste(smooth, SIDE) / (window.width * window.height) if window else smooth
    return total / max(float(abs(total).max()), 1e-9)


def token_shares(heads: Heads, examined: Examined) -> list[torch.Tensor]:
    """For each member, a grid of what each token adds to the logit.

    The pool of the whole image is left out, as it says nothing about any one place.
    """
    grids, line = [], heads.line_at(examined.vector)
    for member, seen in enumerate(examined.members):
        side = len(seen.tokens)
        pools = POOLS if seen.window else POOLS - 1
        slope, average = (_of_member(heads, member, each) for each in line)
        # What each token would add if it were a whole pool.
        votes = slope @ seen.tokens.flatten(0, 1).T - average.sum(1, keepdim=True)
        grids.append((pool_masks(seen.weights, side) * votes)[:pools].sum(0).view(side, side))
    return grids


def deletion_check(heads: Heads, examined: Examined) -> dict[str, float]:
    """How far the logit falls when tokens inside the lesion are swapped for average ones.

    The quarter that the map shows most in favour of malignancy, against as many of the others.
    """
    shown = evidence_map(heads, examined)
    rng = torch.Generator().manual_seed(0)
    removed: dict[str, list[torch.Tensor]] = {"fall_strongest": [], "fall_others": []}
    for seen in examined.members:
        side = len(seen.tokens)
        in_view = seen.window.cut(shown, side) if seen.window else cv2.resize(shown, (side, side))
        inside = pool_masks(seen.weights, side)[0]
        lesion = (inside >= inside.max() / 2).nonzero()[:, 0]
        ranked = lesion[torch.from_numpy(in_view).flatten()[lesion].argsort(descending=True)]
        count = round(_REMOVED * len(ranked))
        others = ranked[count:][torch.randperm(len(ranked) - count, generator=rng)]
        removed["fall_strongest"].append(ranked[:count])
        removed["fall_others"].append(others[:count])
    before = _logit(heads, examined)
    return {k: before - _logit(heads, _without(heads, examined, v)) for k, v in removed.items()}


def _of_member(heads: Heads, member: int, vector: torch.Tensor) -> torch.Tensor:
    pooled = heads.architecture.pooled
    return vector[: sum(pooled)].split(pooled)[member].view(POOLS, -1)


def _without(heads: Heads, examined: Examined, places: list[torch.Tensor]) -> Examined:
    members = []
    for member, (seen, own) in enumerate(zip(examined.members, places, strict=True)):
        tokens = seen.tokens.flatten(0, 1).clone()
        tokens[own] = _of_member(heads, member, heads.standardise.mean)[0]
        members.append(replace(seen, tokens=tokens.view(seen.tokens.shape)))
    return replace(examined, members=members)


@torch.no_grad()
def _logit(heads: Heads, examined: Examined) -> float:
    logits = heads.judge(heads.standardise(examined.vector[None]))
    return float(logits[:, heads.architecture.main_judge])

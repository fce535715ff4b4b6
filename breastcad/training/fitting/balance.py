"""How much each training image counts, so that its source says nothing about its label.

Two thirds of BUS-UCLM's images are normal, and none of BUS-BRA's. A model that is shown them as
they come learns to clear whatever looks like BUS-UCLM, cancers included.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from breastcad.training.datasets.sample import Sample

GROWTH = 0.4  # a source's share grows as its number of images to this power


def fair_shares(samples: Sequence[Sample]) -> np.ndarray:
    """Small sets count for more, and a patient with many images for less. The mean is 1."""
    sets = Counter(sample.source for sample in samples)
    patients = Counter(sample.group for sample in samples)
    shares = np.array([sets[s.source] ** -0.3 * max(patients[s.group], 2) ** -0.5 for s in samples])
    return shares / shares.mean()


def balanced_shares(
    samples: Sequence[Sample], is_lesion: ArrayLike, lesion_share: float, emphasis: ArrayLike = 1
) -> np.ndarray:
    """Shares of which lesions hold `lesion_share` within every source. The mean is 1.

    `emphasis` weighs a row against the others of its source and class.
    """
    sources = np.array([s.source for s in samples])
    is_lesion = np.asarray(is_lesion, bool)
    rows = list(zip((sample.group for sample in samples), is_lesion, strict=True))
    patients = Counter(rows)
    shares = np.array([max(patients[row], 2) ** -0.5 for row in rows]) * emphasis
    for source, size in Counter(sample.source for sample in set(samples)).items():
        for part, share in ((is_lesion, lesion_share), (~is_lesion, 1 - lesion_share)):
            own = part & (sources == source)
            if own.any():
                shares[own] *= size**GROWTH * share / shares[own].sum()
    return np.asarray(shares / shares.mean())

"""A source must not predict a label."""

from pathlib import Path

import numpy as np
import pytest
import torch

from breastcad.imaging.kinds import Kind
from breastcad.training.datasets.sample import Sample
from breastcad.training.fitting.balance import balanced_shares
from breastcad.training.fitting.fit_localiser import restyled


def test_every_source_has_the_same_share_of_lesions_and_a_small_one_counts_for_more():
    counts = {("large", "benign"): 300, ("large", "normal"): 20}
    counts |= {("small", "benign"): 2, ("small", "malignant"): 1, ("small", "normal"): 7}
    samples = [
        Sample(source, f"{n}", Path(), Kind.ULTRASOUND, label, f"{source} {label} {n}")
        for (source, label), count in counts.items()
        for n in range(count)
    ]
    labels, small = np.array([s.label for s in samples]), np.arange(330) >= 320
    shares = balanced_shares(samples, labels != "normal", 0.7, 1 + (labels == "malignant"))
    for own in (small, ~small):
        assert np.average(labels[own] != "normal", weights=shares[own]) == pytest.approx(0.7)
    assert shares[~small].sum() / shares[small].sum() == pytest.approx(32**0.4)
    assert shares[322] == pytest.approx(2 * shares[321])


def test_restyling_swaps_the_mean_token_and_keeps_the_rest():
    tokens = torch.rand(4, 3, 3, 5) + torch.arange(4)[:, None, None, None]
    changed = restyled(tokens, 1)
    assert torch.allclose(changed.mean((1, 2)), tokens.mean((1, 2)).roll(1, 0), atol=1e-5)
    assert torch.allclose(changed.diff(dim=1), tokens.diff(dim=1), atol=1e-5)

import pytest
import torch

from breastcad.evaluation.metrics import auc
from breastcad.models.likeness import Likeness
from breastcad.training.fitting.fit_likeness import choose_landmarks, fit_likeness

# Two scanners, on which one feature means opposite things: no linear rule serves both.
VECTORS = torch.randn(600, 6, generator=torch.Generator().manual_seed(0))
TRUTH = (VECTORS[:, 0] * VECTORS[:, 1] > 0).float()
SEEN, UNSEEN = slice(400), slice(400, None)


def fit(likeness, row, rows=SEEN, ridge=1.0):
    lesions, no_twins = VECTORS[rows], (VECTORS[:0], VECTORS[:0])
    shares = torch.ones(len(lesions))
    return fit_likeness(likeness, row, lesions, TRUTH[rows], shares, no_twins, ridge, 0)


@pytest.fixture(params=[100, 1000], ids=["fewer landmarks than lesions", "more"])
def fitted(request):
    choose_landmarks(likeness := Likeness(6, request.param), VECTORS[SEEN], 0)
    return likeness, fit(likeness, torch.zeros(7))


def test_it_learns_what_no_linear_rule_can_and_survives_half_precision(fitted):
    likeness, row = fitted
    scores = likeness(VECTORS[UNSEEN]) + VECTORS[UNSEEN] @ row[:-1]
    assert auc(TRUTH[UNSEEN].numpy() > 0, scores.numpy()) > 0.9
    before = likeness(VECTORS)
    assert torch.allclose(likeness.half().float()(VECTORS), before, atol=0.05)


def test_its_slope_accounts_for_the_whole_move_from_the_average(fitted):
    likeness, _ = fitted
    moves = likeness(VECTORS[:20]) - likeness(torch.zeros(1, 6))
    explained = torch.stack([likeness.slope(vector) @ vector for vector in VECTORS[:20]])
    assert moves.abs().max() > 1 and torch.allclose(explained, moves, atol=0.02)


def test_a_few_more_cases_under_a_strong_ridge_leave_it_as_it_was(fitted):
    likeness, row = fitted
    before = likeness(VECTORS)
    continued = fit(likeness, row, slice(400, 410), ridge=1e4)
    assert torch.allclose(likeness(VECTORS), before, atol=0.02)
    assert torch.allclose(continued[:-1], row[:-1], atol=0.02)
